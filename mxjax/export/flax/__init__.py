"""Export as the source of a Flax module.

`translating` turns the graph into steps, by the `rules`. `ordering` and `folding` find the classes and loops
among those, and `source` writes them. `files` has the entry point, which runs the result before it keeps it.
"""
