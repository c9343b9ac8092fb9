"""What a call of `mxjax.ops` may leave out or abbreviate, and that `nd` may not."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, nd, ops
from mxjax._core.operator.registry import OPERATORS
from mxjax._core.scopes import numpy_shapes
from tests.ops.calls import CALLS

REPEATED = {
    "num_hidden",
    "num_filter",
    "input_dim",
    "output_dim",
    "num_args",
    "num_arrays",
    "num_weights",
    "num_tensors",
}


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def shape_of(function, *inputs, **attrs):
    return jax.eval_shape(lambda: function(*inputs, **attrs)).shape


def test_no_operator_requires_a_size_or_a_flag_that_its_inputs_give():
    for operator in set(OPERATORS.values()):
        repeated = (REPEATED | {"no_bias"}) & set(operator.attributes)
        assert repeated <= operator.optional_attributes or operator.name == "UpSampling", operator


@pytest.mark.parametrize(
    "name", [name for name in CALLS if OPERATORS[name].optional_attributes or OPERATORS[name].variadic]
)
def test_operator_is_called_alike_with_a_list_and_without_what_its_inputs_say(name, monkeypatch):
    operator = OPERATORS[name]
    monkeypatch.setattr(type(operator), "_run", lambda self, inputs, settings, *_: (inputs, settings))
    for call in CALLS[name]:
        settings = {key: value for key, value in call.settings.items() if key != "key"}
        attrs = {key: value for key, value in settings.items() if key not in operator.optional_attributes}
        with numpy_shapes(call.numpy_mode):
            if operator.variadic:
                inputs, parsed = operator(call.arrays, **attrs)
            else:
                inputs, parsed = operator(**dict(zip(operator.input_names(settings), call.arrays)), **attrs)
        assert [x.shape for x in inputs] == [x.shape for x in call.arrays]
        # MXNet's default of None for a flag means False.
        assert {key: parsed[key] or None for key in settings} == {
            key: x or None for key, x in settings.items()
        }


def test_inferred_attributes_are_optional_in_the_signature_and_checked_when_given():
    assert inspect.signature(ops.convolution).parameters["kernel"].default is None
    assert shape_of(ops.fully_connected, ones(2, 3), ones(4, 3), num_hidden=None) == (2, 4)
    with pytest.raises(MXNetError, match=r"weight has shape \(4, 3\), but \(5, 3\) is needed"):
        ops.fully_connected(ones(2, 3), ones(4, 3), num_hidden=5)
    with pytest.raises(MXNetError, match="input bias is missing"):
        ops.fully_connected(ones(2, 3), ones(4, 3), no_bias=False)
    with pytest.raises(MXNetError, match="Embedding: cannot infer output_dim"):
        ops.embedding(ones(2), ones(4))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_one_number_serves_every_spatial_axis(rank):
    data, weight = ones(1, 2, *[8] * rank), ones(2, 2, *[3] * rank)
    assert shape_of(ops.convolution, data, weight, stride=2, pad=2, dilate=2) == (1, 2, *[4] * rank)
    assert shape_of(ops.deconvolution, data, weight, stride=np.int64(2), adj=1) == (1, 2, *[18] * rank)
    assert shape_of(ops.pooling, data, kernel=2, stride=2) == (1, 2, *[4] * rank)
    assert shape_of(ops.im2col, data, kernel=2, stride=2) == (1, 2 * 2**rank, 4**rank)
    columns = ones(1, 2**rank, 4**rank)
    assert shape_of(ops.col2im, columns, output_size=(8,) * rank, kernel=2, stride=2) == (1, 1, *[8] * rank)


def test_nd_keeps_mxnets_stricter_rules():
    data, weight = nd.ones((1, 2, 8, 8)), nd.ones((2, 2, 3, 3))
    with pytest.raises(MXNetError, match="kernel, num_filter is required"):
        nd.Convolution(data, weight, no_bias=True)
    with pytest.raises(MXNetError, match="stride"):
        nd.Convolution(data, weight, kernel=(3, 3), num_filter=2, stride=2, no_bias=True)
    with pytest.raises(MXNetError, match="unknown attribute 'axis_name'"):
        nd.BatchNorm(data, *[nd.ones(2)] * 4, axis_name="b")


def test_a_list_holds_the_inputs_of_a_variadic_operator():
    a, b = jnp.array([[1.0, 2.0]]), np.float32([[3, 4]])
    assert ops.concat([a, b]).tolist() == [[1, 2, 3, 4]]
    assert ops.add_n((a, b)).tolist() == [[4, 6]]
    assert ops.stack([[1, 2], [3, 4]], axis=1).tolist() == [[1, 3], [2, 4]]
    assert ops.multi_sum_sq([a, b]).tolist() == [5, 25]
    assert ops.multi_sum_sq([1.0, 2.0]).tolist() == [5]
    with pytest.raises(MXNetError, match="attributes go by keyword"):
        ops.stack([a, b], 0)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "int32", "uint8", "bool"])
@pytest.mark.parametrize("number", [2, 2.5])
def test_a_python_number_is_promoted_as_in_jax(dtype, number):
    x = jnp.ones(2, dtype)
    want = jax.eval_shape(lambda: x * number)
    for function in (ops.broadcast_mul, ops.elemwise_mul, ops.maximum, ops.np_multiply):
        assert jax.eval_shape(lambda: function(x, number)).dtype == want.dtype  # noqa: B023
        assert jax.eval_shape(function, number, x).dtype == want.dtype  # traced, and so a weakly typed array


def test_python_numbers_keep_their_values():
    x = jnp.array([-1, 2], "bfloat16")
    assert ops.maximum(x, 0).tolist() == [0, 2]
    assert ops.broadcast_mul(jnp.array([1, 3]), 0.5).tolist() == [0.5, 1.5]
    assert ops.where(x > 0, x, -8).dtype == "bfloat16"
    assert ops.where(x > 0, 0, -8.5).tolist() == [-8.5, 0]
    assert ops.concat(x, jnp.full(1, 3.0), dim=0).dtype == "bfloat16"
    with jax.enable_x64(True):
        assert ops.broadcast_add(np.zeros(1), 0.1).tolist() == [0.1]


def test_a_number_is_never_truncated_nor_taken_for_a_whole_input():
    for call in (
        lambda: ops.broadcast_add(ones(2, dtype="uint8"), 300),
        lambda: ops.concat(ones(2, dtype="int32"), jnp.full(1, 0.5), dim=0),
        lambda: ops.softmax(ones(2, 3), -1),
        lambda: ops.stack(ones(2), ones(2), 0),
        lambda: ops.elemwise_add(ops.CSR.zeros((2, 2)), 1),
        lambda: ops.broadcast_add(ones(2, dtype="float16"), ones(2)),
    ):
        with pytest.raises(MXNetError):
            call()
