"""The compatibility suite: operator calls, and the answers that MXNet 1.9.1 gave to them.

The tests and `mxjax check` both replay it. Only `functional` and `own` may import JAX. The rest also runs
beside MXNet itself, where there is only NumPy 1.23.
"""
