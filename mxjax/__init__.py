"""MXNet's operators as pure JAX functions, with MXNet's API on top.

Names load on first use, so that `import mxjax` does not import JAX.
"""

import os
import sys
from typing import TYPE_CHECKING, Any

from mxjax import error as errors
from mxjax._core import absent as _absent
from mxjax._core import determinism as _determinism
from mxjax._core.aliases import import_quickly
from mxjax._core.errors import MXNetError

if TYPE_CHECKING:
    from mxjax import (
        amp,
        attribute,
        autograd,
        base,
        callback,
        context,
        contrib,
        demo,
        engine,
        error,
        executor,
        executor_manager,
        export,
        gluon,
        image,
        initializer,
        io,
        kvstore,
        log,
        lr_scheduler,
        metric,
        model,
        module,
        monitor,
        name,
        ndarray,
        numpy,
        numpy_extension,
        operator,
        ops,
        optimizer,
        profiler,
        random,
        recordio,
        registry,
        rnn,
        runtime,
        symbol,
        test_utils,
        util,
        visualization,
    )
    from mxjax import image as img
    from mxjax import initializer as init
    from mxjax import kvstore as kv
    from mxjax import module as mod
    from mxjax import monitor as mon
    from mxjax import ndarray as nd
    from mxjax import nnx as nnx
    from mxjax import numpy as np
    from mxjax import numpy_extension as npx
    from mxjax import onnx as onnx
    from mxjax import optax as optax
    from mxjax import random as rnd
    from mxjax import symbol as sym
    from mxjax import visualization as viz
    from mxjax._core.runtime.backends import execution
    from mxjax.attribute import AttrScope
    from mxjax.compatibility import install_as_mxnet
    from mxjax.compilation_cache import enable_compilation_cache
    from mxjax.context import Context, cpu, cpu_pinned, current_context, gpu
    from mxjax.gluon.block.pure import functional
    from mxjax.loader import Model, initialize, load
    from mxjax.util import (
        is_np_array,
        is_np_shape,
        np_array,
        np_shape,
        set_np_shape,
        use_np,
        use_np_array,
        use_np_shape,
    )

__version__ = "0.2.0"
sys.modules["mxjax.errors"] = errors  # its name in 0.1.0
_absent.install()
_determinism.extend_to_users_programs()

if "DMLC_ROLE" in os.environ or "DMLC_PS_ROOT_URI" in os.environ:  # MXNet's launcher has started this process
    import_quickly("mxjax._core.cluster.meeting").take_role()

# Public name -> "module" or "module:attribute", relative to this package.
_PUBLIC = {
    "enable_compilation_cache": "compilation_cache:enable_compilation_cache",
    "execution": "_core.runtime.backends:execution",
    "load": "loader:load",
    "Model": "loader:Model",
    "initialize": "loader:initialize",
    "functional": "gluon.block.pure:functional",
    "amp": "amp",
    "nnx": "nnx",
    "optax": "optax",
    "demo": "demo",
    "img": "image",
    "image": "image",
    "recordio": "recordio",
    "export": "export",
    "onnx": "onnx",
    "visualization": "visualization",
    "viz": "visualization",
    "io": "io",
    "ops": "ops",
    "symbol": "symbol",
    "executor": "executor",
    "name": "name",
    "attribute": "attribute",
    "operator": "operator",
    "test_utils": "test_utils",
    "sym": "symbol",
    "AttrScope": "attribute:AttrScope",
    "gluon": "gluon",
    "initializer": "initializer",
    "init": "initializer",
    "registry": "registry",
    "install_as_mxnet": "compatibility:install_as_mxnet",
    "np": "numpy",
    "npx": "numpy_extension",
    "numpy": "numpy",
    "numpy_extension": "numpy_extension",
    "autograd": "autograd",
    "base": "base",
    "context": "context",
    "contrib": "contrib",
    "engine": "engine",
    "error": "error",
    "runtime": "runtime",
    "log": "log",
    "executor_manager": "executor_manager",
    "mod": "module",
    "module": "module",
    "model": "model",
    "profiler": "profiler",
    "mon": "monitor",
    "monitor": "monitor",
    "callback": "callback",
    "metric": "metric",
    "kv": "kvstore",
    "kvstore": "kvstore",
    "lr_scheduler": "lr_scheduler",
    "optimizer": "optimizer",
    "ndarray": "ndarray",
    "random": "random",
    "rnn": "rnn",
    "util": "util",
    "nd": "ndarray",
    "rnd": "random",
    "Context": "context:Context",
    "cpu": "context:cpu",
    "cpu_pinned": "context:cpu_pinned",
    "gpu": "context:gpu",
    "current_context": "context:current_context",
    "is_np_array": "util:is_np_array",
    "is_np_shape": "util:is_np_shape",
    "np_array": "util:np_array",
    "np_shape": "util:np_shape",
    "set_np_shape": "util:set_np_shape",
    "use_np": "util:use_np",
    "use_np_array": "util:use_np_array",
    "use_np_shape": "util:use_np_shape",
    "symbol_doc": "symbol_doc",
    "th": "torch",
    **{path: path for path in _absent.MODULES if "." not in path},
}

# Without the modules that need an extra, so that `import *` always works.
__all__ = [
    "MXNetError",
    "enable_compilation_cache",
    "execution",
    "load",
    "Model",
    "initialize",
    "functional",
    "amp",
    "demo",
    "img",
    "image",
    "recordio",
    "export",
    "visualization",
    "viz",
    "io",
    "ops",
    "symbol",
    "executor",
    "name",
    "attribute",
    "operator",
    "test_utils",
    "sym",
    "AttrScope",
    "gluon",
    "initializer",
    "init",
    "registry",
    "install_as_mxnet",
    "np",
    "npx",
    "numpy",
    "numpy_extension",
    "autograd",
    "base",
    "context",
    "contrib",
    "engine",
    "error",
    "runtime",
    "log",
    "executor_manager",
    "mod",
    "module",
    "model",
    "profiler",
    "mon",
    "monitor",
    "callback",
    "metric",
    "kv",
    "kvstore",
    "lr_scheduler",
    "optimizer",
    "ndarray",
    "random",
    "rnn",
    "util",
    "nd",
    "rnd",
    "Context",
    "cpu",
    "cpu_pinned",
    "gpu",
    "current_context",
    "is_np_array",
    "is_np_shape",
    "np_array",
    "np_shape",
    "set_np_shape",
    "use_np",
    "use_np_array",
    "use_np_shape",
]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'mxjax' has no attribute {name!r}")
    _determinism.extend_to_users_programs()  # programs often set the variable after their imports
    module, _, attribute = _PUBLIC[name].partition(":")
    value = import_quickly(f"mxjax.{module}")
    globals()[name] = getattr(value, attribute) if attribute else value
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})
