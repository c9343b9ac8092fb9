"""`mx.npx`: what `mx.np` needs beyond NumPy. It has the layers, the contexts, files and the modes."""

from mxjax._core.aliases import lazy_submodules as _lazy_submodules
from mxjax.context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from mxjax.ndarray import numpy_extension as _operators
from mxjax.ndarray import waitall
from mxjax.ndarray.numpy_extension import *  # noqa: F403
from mxjax.numpy_extension.utils import load, save
from mxjax.util import (
    get_cuda_compute_capability,
    is_np_array,
    is_np_shape,
    reset_np,
    set_np,
    use_np,
    use_np_array,
    use_np_shape,
)

__all__ = [
    "Context",
    "cpu",
    "cpu_pinned",
    "gpu",
    "num_gpus",
    "current_context",
    "gpu_memory_info",
    "get_cuda_compute_capability",
    "is_np_array",
    "is_np_shape",
    "set_np",
    "reset_np",
    "use_np",
    "use_np_array",
    "use_np_shape",
    "save",
    "load",
    "waitall",
]
__all__ += _operators.__all__

__getattr__ = _lazy_submodules(__name__, image="image", random="random")
