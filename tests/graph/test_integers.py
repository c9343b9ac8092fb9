import pytest

import mxjax as mx
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.runtime.integers import has_integer_gradients

A, B = mx.sym.var("a"), mx.sym.var("b")


@pytest.mark.parametrize(
    ("symbol", "dtype", "expected"),
    [
        (A * B, "int64", [[3, 6], [3, 6]]),
        (mx.sym.take(A, B), "int32", [[0, 6], [0, 0]]),
        (A.astype("float32"), "uint8", [[3, 3]]),
        ((A * 0.5).astype("int32"), "float32", [[1.5, 1.5]]),
        (A.astype("int32").astype("float32") * 0.5, "float32", [[1, 1]]),
        (A % B, "int32", [[0, 0], [0, 0]]),
        (A, "int32", [[3, 3]]),
    ],
)
def test_gradients_pass_through_integers(symbol, dtype, expected):
    arrays = [mx.nd.array([1, 2], dtype=dtype) for _ in expected]
    executor = symbol.bind(mx.cpu(), arrays, [mx.nd.zeros(2, dtype=dtype) for _ in expected])
    (output,) = executor.forward(is_train=True)
    executor.backward(mx.nd.full(2, 3, dtype=output.dtype))
    assert [x.asnumpy().tolist() for x in executor.grad_arrays] == expected


def test_integer_results_stay_exact_while_differentiating():
    executor = (A + 1).bind(mx.cpu(), [mx.nd.full(1, 2**30, dtype="int32")], [mx.nd.zeros(1, dtype="int32")])
    assert executor.forward(is_train=True)[0].asscalar() == 2**30 + 1


def test_integer_indices_need_no_stand_ins():
    graph = mx.sym.take(A, B).handle
    dtypes = infer_dtypes(graph, dict(zip(graph.variables, ["float32", "int32"])))
    assert not has_integer_gradients(graph, dtypes, graph.variables)


def test_an_eager_integer_remainder_has_a_zero_gradient():
    data = mx.nd.array([5, 7], dtype="int32")
    data.attach_grad()
    with mx.autograd.record():
        result = data % 3 + data
    result.backward()
    assert data.grad.asnumpy().tolist() == [1, 1]
