"""MXNet's modules that mxjax does not implement. They import, and each function or class in them raises."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, ClassVar, NoReturn

from mxjax._core.errors import MXNetError

_ONNX = "it writes ONNX, but does not read it; run the file with ONNX Runtime"
_NATIVE = "it has no C library; write a CustomOp or a JAX function"

# Each module's advice and names. Those without names only set up MXNet's own machinery.
MODULES = {
    "contrib.onnx.onnx2mx": (_ONNX, ""),
    "contrib.onnx.onnx2mx.import_model": (_ONNX, "import_model get_model_metadata"),
    "contrib.onnx.onnx2mx.import_onnx": (_ONNX, "GraphProto"),
    "contrib.onnx.onnx2mx.import_to_gluon": (_ONNX, "import_to_gluon"),
    "kvstore.kvstore_server": ("it has no parameter servers; use dist_sync, an all-reduce", "KVStoreServer"),
    "libinfo": (_NATIVE, "find_lib_path find_include_path find_conf_path"),
    "library": (_NATIVE, "load"),
    "rtc": (_NATIVE, "CudaModule CudaKernel"),
    "space": (_NATIVE, "OtherOptionSpace OtherOptionEntity ConfigSpace ConfigSpaces"),
    "notebook": ("", ""),
    "notebook.callback": (
        "collect the metrics in a batch_end_callback, and plot those",
        "PandasLogger LiveBokehChart LiveTimeSeries LiveLearningCurve args_wrapper",
    ),
    **dict.fromkeys(("api", "cython", "torch", "tvmop", "ndarray_doc"), ("", "")),
    **dict.fromkeys(("ndarray.register", "symbol.register"), ("", "")),
    "numpy_op_fallback": ("", ""),
    "contrib.svrg_optimization.svrg_optimizer": ("", ""),
}


class Absent:
    """A function or class that is not implemented. Programs may import it and inherit from it."""

    _message: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise MXNetError(self._message)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "mxjax" or inner not in MODULES:
            return None
        return ModuleSpec(name, self, loader_state=inner, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        path = module.__spec__.loader_state
        advice, names = MODULES[path]
        vars(module)["__all__"] = names.split()
        for name in names.split():
            facts = {"_message": f"mxjax lacks mx.{path}.{name}: {advice}", "__module__": module.__name__}
            setattr(module, name, type(name, (Absent,), facts))
        if path == "libinfo":  # programs read MXNet's version here too
            vars(module)["__version__"] = "1.9.1"
        for other in MODULES:
            if other.rpartition(".")[0] == path:
                import_module(f"mxjax.{other}")


def install() -> None:
    """Make the modules importable. A real file of the same name comes first."""
    sys.meta_path.append(_Finder())
