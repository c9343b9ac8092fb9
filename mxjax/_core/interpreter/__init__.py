"""The NumPy back end: it runs any function that JAX can trace, and compiles nothing with XLA.

`specialization` traces, with symbolic `sizes` once shapes vary. `equations` flattens the jaxpr, and
`printer` writes it as a Python function that calls the NumPy kernels in `primitives`.
"""

from mxjax._core.interpreter.specialization import Interpreter

__all__ = ["Interpreter"]
