"""Making `import mxnet` work, for programs that must not change."""

import importlib
import os
import sys
from pathlib import Path

from mxjax._core.errors import require

__all__ = ["install_as_mxnet"]

_STAND_IN = Path(__file__).parent / "stand_in"


def install_as_mxnet() -> None:
    """From now on, `import mxnet` and its submodules give mxjax's, with `mxnet.__version__` "1.9.1".

    It also gives NumPy back the names that programs of MXNet's time use, such as `np.float`,
    unless the environment has `MXJAX_OLD_NUMPY=0`.
    """
    earlier = sys.modules.get("mxnet")
    require(
        earlier is None or getattr(earlier, "__file__", None) == str(_STAND_IN / "mxnet.py"),
        "another mxnet has already been imported; call install_as_mxnet() before that",
    )
    if earlier is None:
        sys.path.insert(0, str(_STAND_IN))
        importlib.import_module("mxnet")


def restore_numpy_names() -> None:
    """Add the plain synonyms that NumPy has dropped since 1.19. No name that it has is changed."""
    import numpy as np

    if os.environ.get("MXJAX_OLD_NUMPY") == "0":
        return
    synonyms = {
        **{kind.__name__: kind for kind in (int, float, complex, object, str)},
        **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), np.inf),
        **dict.fromkeys(("NaN", "NAN"), np.nan),
        "NINF": -np.inf,
        "unicode": str,
        "float_": np.float64,
        "complex_": np.complex128,
        "string_": np.bytes_,
        "unicode_": np.str_,
        "product": np.prod,
        "cumproduct": np.cumprod,
        "alltrue": np.all,
        "sometrue": np.any,
        "round_": np.round,
        "row_stack": np.vstack,
        "trapz": np.trapezoid,
        "mat": np.asmatrix,
        "asscalar": lambda a: a.item(),
    }
    for name, value in synonyms.items():
        vars(np).setdefault(name, value)
