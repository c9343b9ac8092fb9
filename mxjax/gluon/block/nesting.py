"""Nested inputs and outputs, and MXNet's description of their nesting, which libraries store in files.

In a format, 0 is one array or symbol, -1 is None, and n is a symbol with n outputs.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from mxjax.base import BadTypeError, BadValueError
from mxjax.ndarray import NDArray
from mxjax.symbol import Group, Symbol


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """The arrays, symbols and Nones in order, and their format."""
    if isinstance(args, NDArray):
        return [args], 0
    if isinstance(args, Symbol):
        count = len(args.handle.outputs)
        return [args], count if count > 1 else 0
    if args is None:
        return [None], -1
    if not isinstance(args, list | tuple):
        raise BadValueError(
            f"the {inout_str} of a hybridized block must be NDArrays, Symbols, None or nested lists of them, "
            f"not {args!r:.60} of type {type(args).__name__}"
        )
    parts = [_flatten(item, inout_str) for item in args]
    return [leaf for leaves, _ in parts for leaf in leaves], [fmt for _, fmt in parts]


def _regroup(args: Sequence[Any], fmt: Any) -> Any:
    """Items nested in a format, with lists for its tuples and groups."""
    return _nested(iter(args), fmt)


def _nested(items: Iterator[Any], fmt: Any) -> Any:
    if isinstance(fmt, int):
        return list(islice(items, fmt)) if fmt > 0 else next(items)
    return [_nested(items, inner) for inner in fmt]


def group(symbols: Sequence[Symbol]) -> Symbol:
    """One symbol with all the outputs, of the class that they share."""
    if len({symbol._is_numpy for symbol in symbols}) > 1:
        raise BadTypeError(
            "the outputs of a block cannot mix classic and mx.np symbols; "
            "convert with as_np_ndarray() or as_nd_ndarray()"
        )
    whole = Group([symbol.as_nd_ndarray() for symbol in symbols])
    return whole.as_np_ndarray() if symbols and symbols[0]._is_numpy else whole


def tensors(args: Any) -> list[Any]:
    """The arrays and symbols among nested arguments of any kind."""
    found = []
    for item in args:
        if isinstance(item, (NDArray, Symbol)):
            found.append(item)
        elif isinstance(item, list | tuple):
            found += tensors(item)
    return found


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """`value`, with `function` applied to each item of its nested lists, tuples and dicts."""
    if isinstance(value, list | tuple):
        items = [map_nested(function, item) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if type(value) is dict:
        return {key: map_nested(function, item) for key, item in value.items()}
    return function(value)
