"""Optimizer steps. Each returns the new weight, and then the new value of any state.

A rule's mathematics is written once, for one weight. Its `mp_` form runs it on a float32 copy of
the weight, and its `multi_` forms run it on several weights. Except for LAMB's norms, every row of
a weight is updated on its own, so a rule may be applied to some rows only.
"""
