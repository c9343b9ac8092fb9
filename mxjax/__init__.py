"""MXNet's operators as pure JAX functions, with MXNet's API on top.

Names load on first use, so that `import mxjax` does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mxjax.errors import MXNetError

if TYPE_CHECKING:
    from mxjax import demo, ops
    from mxjax.loader import Model, load

__version__ = "0.1.0"

# Public name -> "module" or "module:attribute", relative to this package.
_PUBLIC = {
    "load": "loader:load",
    "Model": "loader:Model",
    "demo": "demo",
    "ops": "ops",
}

__all__ = ["MXNetError", "load", "Model", "demo", "ops"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'mxjax' has no attribute {name!r}")
    module, _, attribute = _PUBLIC[name].partition(":")
    value = importlib.import_module(f"mxjax.{module}")
    globals()[name] = getattr(value, attribute) if attribute else value
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})
