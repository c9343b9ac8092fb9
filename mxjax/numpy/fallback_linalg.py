"""The functions of `np.linalg` that NumPy computes. They have no gradient, and do not run under `jit`."""

from numpy import linalg

from mxjax.ndarray.numpy.protocols import fallback

__all__ = ["cond", "lstsq", "matrix_power", "matrix_rank", "multi_dot", "qr"]

cond, lstsq, matrix_power = map(fallback, (linalg.cond, linalg.lstsq, linalg.matrix_power))
matrix_rank, multi_dot, qr = map(fallback, (linalg.matrix_rank, linalg.multi_dot, linalg.qr))
