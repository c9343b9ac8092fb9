"""The layers and other operators that NumPy lacks, on `mx.sym.np` symbols. This is `F.npx`."""

from mxjax._core.aliases import lazy_submodules as _lazy_submodules
from mxjax.symbol.numpy_extension import _op
from mxjax.symbol.numpy_extension._op import *  # noqa: F403

__all__ = list(_op.__all__)

__getattr__ = _lazy_submodules(__name__, image="image", random="random")
