"""Naming the arrays that an iterator is given."""

from collections.abc import Mapping
from typing import Any

from mxjax import ndarray as nd
from mxjax.base import BadTypeError, FailedValueCheckError
from mxjax.ndarray import NDArray

__all__: list[str] = []


def _init_data(data: Any, allow_empty: bool, default_name: str) -> list[tuple[str, NDArray]]:
    """(name, array) pairs in the order of their names, from one array, a list of them or a dict."""
    if data is None or hasattr(data, "shape"):
        data = [] if data is None else [data]
    if isinstance(data, list):
        names = [default_name] if len(data) == 1 else [f"_{i}_{default_name}" for i in range(len(data))]
        data = dict(zip(names, data))
    if not isinstance(data, Mapping):
        raise BadTypeError(f"{default_name} must be an array, or a list or dict of arrays, not {data!r:.60}")
    if not data and not allow_empty:
        raise FailedValueCheckError(f"{default_name} must hold at least one array")
    return [(name, x if isinstance(x, NDArray) else nd.array(x)) for name, x in sorted(data.items())]
