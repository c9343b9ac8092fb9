"""The storage and stored rows of gradients. Each expected value is MXNet 1.9.1's."""

import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, nd, sym

INF, NAN = np.inf, np.nan


def gradient(function, data, cotangent):
    data.attach_grad()
    with autograd.record():
        output = function(data)
    output.backward(cotangent)
    return data.grad


def rows(values, indices):
    return nd.sparse.row_sparse_array((values, indices), (4, len(values[0])))


def test_a_weight_with_two_readers_moves_only_in_the_rows_of_the_batch():
    x, v = sym.var("data", stype="csr"), sym.var("v", shape=(4, 2), stype="row_sparse")
    pairs = sym.sum(sym.square(sym.dot(x, v)), axis=1, keepdims=True)
    own = sym.dot(sym.square(x), sym._internal._square_sum(v, axis=1, keepdims=True))
    weight = nd.array([[1, 2], [3, -4], [5, 6], [-7, 8]]).tostype("row_sparse")
    grad = nd.sparse.zeros("row_sparse", (4, 2))
    executor = (pairs - own).bind(
        mx.cpu(), {"data": nd.array([[0, 1, 0, 2]]).tostype("csr"), "v": weight}, {"v": grad}
    )
    executor.forward(True)
    executor.backward(nd.ones((1, 1)))
    assert grad.indices.asnumpy().tolist() == [1, 3]
    assert grad.data.asnumpy().tolist() == [[-28, 32], [12, -16]]


@pytest.mark.parametrize(("name", "slope"), [("sqrt", 1 / 2), ("cbrt", 1 / 3)])
def test_an_infinite_slope_reaches_the_rows_that_are_not_stored(name, slope):
    grad = gradient(getattr(nd, name), rows([[1], [1]], [0, 2]), rows([[1], [1]], [0, 1]))
    np.testing.assert_allclose(grad.asnumpy().ravel(), [slope, INF, 0, NAN], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "stored"), [("square", [0, 1, 2]), ("abs", [0, 1, 2]), ("negative", [0, 1]), ("ceil", [])]
)
def test_the_rows_that_the_gradient_of_a_unary_operator_stores(name, stored):
    grad = gradient(getattr(nd, name), rows([[1], [1]], [0, 2]), rows([[1], [1]], [0, 1]))
    assert grad.indices.asnumpy().tolist() == stored


@pytest.mark.parametrize(
    ("outputs", "stype", "expected"),
    [
        (lambda x, w: [sym.dot(x, 1 - 2 * w)], "default", "row_sparse"),
        (lambda x, w: [sym.dot(x, w + w)], "default", "row_sparse"),
        (lambda x, w: [sym.dot(x, sym.relu(w))], "default", "default"),
        (lambda x, w: [sym.dot(x, sym.relu(w))], "row_sparse", "row_sparse"),
        (lambda x, w: [sym.dot(x, sym.sin(w))], "row_sparse", "default"),
        (lambda x, w: [sym.dot(x, w * w)], "row_sparse", "default"),
        (lambda x, w: [sym.dot(x, w), sym.BlockGrad(sym.sin(w))], "default", "row_sparse"),
        (lambda x, w: [sym.dot(x, w), w > 2], "default", "row_sparse"),
        (lambda x, w: [sym.dot(x, w), sym.sign(w)], "default", "default"),
        (lambda x, w: [w * 2], "csr", "csr"),
        (lambda x, w: [w * 2, w * 3], "csr", "default"),
    ],
)
def test_the_storage_type_that_binding_gives_a_gradient(outputs, stype, expected):
    graph = sym.Group(outputs(sym.var("x", stype="csr"), sym.var("w", stype=stype)))
    shapes = dict.fromkeys(graph.list_arguments(), (4, 4))
    assert graph.simple_bind(mx.cpu(), {"w": "write"}, **shapes).grad_dict["w"].stype == expected
