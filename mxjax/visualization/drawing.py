"""The class of a drawing. Importing this needs the `viz` extra."""

from typing import Any

import graphviz

_NO_DOT = (
    "This graph cannot be drawn, because Graphviz's `dot` program is not on the PATH. Install it with "
    "`apt install graphviz`, `brew install graphviz` or `conda install graphviz`. "
    "`.source` holds the DOT text."
)


class Drawing(graphviz.Digraph):
    """A `Digraph` that in Jupyter says how to install `dot`, in place of a traceback."""

    def __repr__(self) -> str:
        return f"<Drawing {self.name}>"

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super()._repr_mimebundle_(*args, **kwargs)
        except graphviz.ExecutableNotFound:
            return {"text/plain": _NO_DOT}
