"""Small things that programs written for MXNet rely on. The expected values are MXNet's."""

import numpy as np
import pytest

import mxjax as mx

A, B, C = map(mx.sym.var, "abc")


def test_star_imports_give_the_names_that_programs_use():
    names = {}
    exec("from mxjax.autograd import *\nfrom mxjax.test_utils import *", names)
    assert (names["NDArray"], names["array"], names["use_np"]) == (mx.nd.NDArray, mx.nd.array, mx.use_np)
    assert mx.nd.ndarray.py_slice is slice


def test_an_index_out_of_range_is_also_an_index_error():
    with pytest.raises(IndexError, match=r"gather_nd.*index 5") as caught:
        mx.nd.gather_nd(mx.nd.ones((2, 3)), mx.nd.array([[5], [0]]))
    assert isinstance(caught.value, mx.MXNetError)


@pytest.mark.parametrize(
    ("symbol", "shapes", "expected"),
    [
        (mx.sym.repeat(A, repeats=2, axis=1), [(0, 3)], (0, 6)),
        (mx.sym.UpSampling(A, scale=2, sample_type="nearest"), [(0, 2, 3, 3)], (0, 2, 6, 6)),
        (mx.sym.ROIPooling(A, B, pooled_size=(2, 2), spatial_scale=1), [(0, 2, 4, 4), (3, 5)], (3, 2, 2, 2)),
        (mx.sym.batch_dot(A, B), [(0, 3, 4), (0, 4, 5)], (0, 3, 5)),
        (mx.sym.batch_dot(A, B), [(0, 3, 4), (0, 0, 5)], ()),
        (mx.sym.where(A, B, C), [(0,), (2, 2), (2, 2)], ()),
    ],
)
def test_partial_shapes(symbol, shapes, expected):
    assert symbol.infer_shape_partial(*shapes)[1] == [expected]


def test_a_reshape_is_the_same_once_it_is_compiled():
    array = mx.nd.array([1, 2, 3, 2**40 + 1], mx.cpu(1), "int64")
    results = [array.reshape(2, 2).asjax() for _ in range(40)]
    assert all(x.tolist() == results[0].tolist() and x.sharding == array.asjax().sharding for x in results)


def test_a_head_gradient_of_another_dtype_is_cast():
    data, head = mx.nd.ones(2, dtype="float16"), mx.nd.array([1, 2])
    data.attach_grad()
    with mx.autograd.record():
        result = data * 2
    result.backward(head)
    column = mx.nd.zeros((2, 1), dtype="float16")
    executor = (A * 2).bind(mx.cpu(), [data], [column])
    executor.forward(is_train=True)
    executor.backward(head)
    assert (data.grad.asnumpy().tolist(), column.asnumpy().tolist()) == ([2, 4], [[2], [4]])


def test_assigning_the_default_context_changes_it():
    with mx.cpu(1):
        mx.Context.default_ctx = mx.cpu(2)
        assert (mx.current_context(), mx.Context.default_ctx) == (mx.cpu(2), mx.cpu(2))
    assert mx.current_context() == mx.cpu(0)


def test_a_numpy_float_attribute_is_spelled_as_it_prints():
    assert mx.sym.hard_sigmoid(A, alpha=np.float32(0.2)).attr("alpha") == "0.2"


def test_moving_blocks_of_an_empty_array_raises():
    with pytest.raises(mx.MXNetError, match="empty"):
        mx.nd.depth_to_space(mx.nd.array(np.zeros((1, 4, 0, 2))), 2)


def test_a_reshaped_executor_writes_into_the_first_ones_outputs():
    executor = (A + 1).simple_bind(mx.cpu(), a=(3,))
    executor.reshape(a=(2,)).forward()
    assert executor.outputs[0].asnumpy().tolist() == [1, 1, 0]


def test_adding_to_a_read_only_array_is_a_value_error():
    array = mx.nd.NDArray(mx.nd.ones(1).handle, writable=False)
    with pytest.raises(ValueError, match="read-only"):
        array += 1
