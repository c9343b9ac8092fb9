import numpy as np
import pytest

import mxjax as mx
from mxjax._core.runtime.program import Program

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
def test_gradients_pass_through_integers(symbol, dtype, expected, back_end):
    arrays = [mx.nd.array([1, 2], dtype=dtype) for _ in expected]
    executor = symbol.bind(mx.cpu(), arrays, [mx.nd.zeros(2, dtype=dtype) for _ in expected])
    (output,) = executor.forward(is_train=True)
    executor.backward(mx.nd.full(2, 3, dtype=output.dtype))
    assert [x.asnumpy().tolist() for x in executor.grad_arrays] == expected


def test_integer_results_stay_exact_while_differentiating(back_end):
    executor = (A + 1).bind(mx.cpu(), [mx.nd.full(1, 2**30, dtype="int32")], [mx.nd.zeros(1, dtype="int32")])
    assert executor.forward(is_train=True)[0].asscalar() == 2**30 + 1


def test_integer_indices_do_not_stop_a_graph_from_being_one_program():
    executable = Program(mx.sym.take(A, B).handle).in_mode(True)
    plan = executable._variant([np.ones(2, "float32"), np.ones(2, "int32")], (True, True)).plan
    assert not plan.has_integer_gradients


def test_an_eager_integer_remainder_has_a_zero_gradient():
    data = mx.nd.array([5, 7], dtype="int32")
    data.attach_grad()
    with mx.autograd.record():
        result = data % 3 + data
    result.backward()
    assert data.grad.asnumpy().tolist() == [1, 1]
