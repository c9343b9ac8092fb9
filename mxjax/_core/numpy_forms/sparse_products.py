"""NumPy forms of `dot`, `FullyConnected` and `Embedding` on sparse arrays, with row-sparse gradients."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.numpy_forms.common import Array, Result, as_index, floats, numbers_or_bools, unbroadcast
from mxjax._core.numpy_forms.registry import find_form, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import find
from mxjax._core.sparse import host
from mxjax._core.sparse.arrays import CSR, RowSparse, as_storage, dense_of


def _as_matrix(x: Any) -> Array:
    return np.reshape(dense_of(x), (x.shape[0], -1))


def _has_floats(settings: Settings, inputs: Sequence[Any]) -> bool:
    return floats(settings, inputs) and all(0 not in x.shape for x in inputs)


@numpy_form(
    ops.dot, storage="c[dr]", when=lambda s, xs: _has_floats(s, xs) and not s["transpose_b"], beats_xla=True
)
def _dot(lhs: CSR, rhs: Any, *, transpose_a: bool, transpose_b: bool, forward_stype: str | None) -> Result:
    forward, backward = (host.product, host.transposed_product)[:: -1 if transpose_a else 1]

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        left, right = (rhs, g) if transpose_a else (g, rhs)
        return (
            _as_matrix(left).dot(_as_matrix(right).T) if needed[0] else None,
            backward(lhs, g) if needed[1] else None,
        )

    return (as_storage(forward(lhs, rhs), forward_stype),), pullback


def _is_plain_matrix(settings: Settings, inputs: Sequence[Any]) -> bool:
    return _has_floats(settings, inputs) and not settings["transpose_a"] and len(inputs[0].shape) == 2


@numpy_form(ops.dot, storage="dc", when=_is_plain_matrix)
def _dot_csr(
    lhs: Array, rhs: CSR, *, transpose_a: bool, transpose_b: bool, forward_stype: str | None
) -> Result:
    forward, backward = (host.transposed_product, host.product)[:: -1 if transpose_b else 1]

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        g = dense_of(g)
        return (
            dense_of(backward(rhs, g.T)).T if needed[0] else None,
            (g.T.dot(lhs) if transpose_b else lhs.T.dot(g)) if needed[1] else None,
        )

    turned = forward(rhs, lhs.T)
    if not isinstance(turned, RowSparse) or forward_stype not in (None, "csr"):
        return (as_storage(dense_of(turned).T, forward_stype or "csr"),), pullback
    # As in MXNet, every row stores each column in which `rhs` has an element.
    data, columns = turned._unpadded()
    positions = np.arange(len(lhs)).repeat(len(columns)), np.tile(columns, len(lhs))
    return (CSR._packed(data.T.reshape(-1), positions, (len(lhs), rhs.shape[1])),), pullback


@numpy_form(ops.dot, storage="dd", when=_has_floats)
def _dense_dot(lhs: Array, rhs: Array, *, forward_stype: str, **settings: Any) -> Result:
    settings["forward_stype"] = None
    dense = find_form(find("dot"), settings, [lhs, rhs])
    assert dense
    (output,), pullback = dense(lhs, rhs, **settings)
    return (as_storage(output, forward_stype),), pullback and (
        lambda needed, g: pullback(needed, dense_of(g))
    )


@numpy_form(ops.fully_connected, storage="c[dr][dr]?", when=_has_floats, beats_xla=True)
def _fully_connected(data: CSR, weight: Any, bias: Any = None, **_: Any) -> Result:
    output = host.product(data, dense_of(weight).T)
    if bias is not None:
        output += dense_of(bias).reshape(1, -1)
    return (output,), lambda needed, g: (
        _as_matrix(g).dot(dense_of(weight)) if needed[0] else None,
        host.transposed_product(data, g).todense().T if needed[1] else None,
        unbroadcast(_as_matrix(g), output.shape[1:]).reshape(bias.shape) if any(needed[2:]) else None,
    )[: len(needed)]


def _is_table(settings: Settings, inputs: Sequence[Any]) -> bool:
    return numbers_or_bools(settings, inputs) and _has_floats(settings, inputs[1:])


@numpy_form(ops.embedding, storage="d[dr]", when=_is_table)
def _embedding(data: Array, weight: Any, *, sparse_grad: bool, **_: Any) -> Result:
    length, width = weight.shape
    rows = np.minimum(np.maximum(as_index(data).reshape(-1), 0), length - 1)

    def pullback(needed: Sequence[bool], g: Any) -> Sequence[Any]:
        if not needed[1]:
            return None, None
        gradient = host.summed_rows(np.reshape(dense_of(g), (-1, width)), rows, length)
        return None, gradient if sparse_grad else gradient.todense()

    return (host.rows_of(weight, rows).reshape(*data.shape, width),), pullback


@numpy_form(ops.sparse_embedding, storage="d[dr]", when=_is_table)
def _sparse_embedding(data: Array, weight: Any, **_: Any) -> Result:
    return _embedding(data, weight, sparse_grad=True)
