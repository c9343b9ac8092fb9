"""MXNet's symbolic API: `Symbol`, and every operator as a function that builds a graph."""

from mxjax._core.aliases import lazy_submodules as _lazy_submodules
from mxjax.symbol import _internal, contrib, functions, image, linalg, op, random, sparse, symbol  # noqa: F401
from mxjax.symbol.functions import *  # noqa: F403
from mxjax.symbol.op import *  # noqa: F403
from mxjax.symbol.symbol import *  # noqa: F403

__all__ = ["contrib", "image", "linalg", "op", "random", "sparse"]
__all__ += symbol.__all__
__all__ += functions.__all__
__all__ += op.__all__

__getattr__ = _lazy_submodules(
    __name__, np="numpy", numpy="numpy", npx="numpy_extension", numpy_extension="numpy_extension"
)
