"""MXNet's operators as pure JAX functions, each under its snake_case name."""

import importlib
import pkgutil

from mxjax.ops.sparse import CSR, RowSparse, Sparse, StorageFallbackWarning

__all__ = ["CSR", "RowSparse", "Sparse", "StorageFallbackWarning"]
for _module in pkgutil.walk_packages(__path__, "mxjax.ops."):
    for _name, _value in vars(importlib.import_module(_module.name)).items():
        if hasattr(_value, "operator") and callable(_value) and not _name.startswith("_"):
            globals()[_name] = _value
            __all__.append(_name)
