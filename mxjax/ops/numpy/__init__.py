"""The operators of MXNet's NumPy mode, one file for each family.

In `mxjax.ops`, `_np_x` and `_npi_x` are `np_x`, and `_npx_x` is `npx_x`. Arrays may be 0-d or empty, whatever
the thread's shape mode is. The default dtype is float32.
"""

from mxjax.ops.numpy import fallbacks  # noqa: F401
