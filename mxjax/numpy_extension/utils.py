"""Saving and loading `mx.np` arrays in MXNet's `.params` format."""

from collections.abc import Mapping, Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import as_classic, as_numpy, is_numpy
from mxjax.base import BadTypeError, BadValueError
from mxjax.util import is_np_array, is_np_shape

__all__ = ["save", "load"]


def _require_numpy_mode(function: str) -> None:
    if not (is_np_shape() and is_np_array()):
        raise BadValueError(f"npx.{function} needs NumPy mode; call npx.set_np() first, or use nd.{function}")


def save(file: PathLike, arr: nd.NDArray | Sequence[nd.NDArray] | Mapping[str, nd.NDArray]) -> None:
    """Write an array, a list of arrays or a dict of named ones. A failure leaves an earlier file whole."""
    _require_numpy_mode("save")
    arrays: Any = [arr] if is_numpy(arr) else arr
    if not isinstance(arrays, Mapping | list | tuple):
        raise BadValueError(
            f"npx.save takes an mx.np array, or a list or dict of them, not {type(arr).__name__}"
        )
    for array in arrays.values() if isinstance(arrays, Mapping) else arrays:
        if not is_numpy(array):
            raise BadTypeError(
                f"npx.save takes mx.np arrays, not {type(array).__name__}; nd.save takes NDArrays"
            )
    nd.save(file, as_classic(dict(arrays) if isinstance(arrays, Mapping) else arrays))


def load(file: PathLike) -> Any:
    """The arrays in a file, placed as by `nd.load`: a dict if they are named, or else a list."""
    _require_numpy_mode("load")
    return as_numpy(nd.load(file))
