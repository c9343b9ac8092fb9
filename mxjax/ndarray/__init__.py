"""MXNet's imperative API: `NDArray`, and every operator as a function of arrays."""

from mxjax._core.aliases import lazy_submodules as _lazy_submodules
from mxjax.ndarray import (  # noqa: F401
    _internal,
    contrib,
    creation,
    functions,
    image,
    linalg,
    op,
    random,
    sparse,
    utils,
)
from mxjax.ndarray.cached_op import CachedOp
from mxjax.ndarray.creation import *  # noqa: F403
from mxjax.ndarray.functions import *  # noqa: F403
from mxjax.ndarray.ndarray import NDArray
from mxjax.ndarray.op import *  # noqa: F403
from mxjax.ndarray.utils import load, load_frombuffer, save

__all__ = [
    "NDArray",
    "CachedOp",
    "save",
    "load",
    "load_frombuffer",
    "contrib",
    "image",
    "linalg",
    "op",
    "random",
    "sparse",
    "utils",
]
__all__ += creation.__all__
__all__ += functions.__all__
__all__ += op.__all__

__getattr__ = _lazy_submodules(
    __name__, np="numpy", numpy="numpy", npx="numpy_extension", numpy_extension="numpy_extension"
)
