"""Operators with the symbolic sizes of `jax.export`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops
from mxjax._core.operator.registry import operator_of

WEIGHT = np.cos(np.arange(4 * 2 * 3 * 3, dtype="float32")).reshape(4, 2, 3, 3)


def free(dims, dtype="float32"):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(dims), dtype)


def convolve(x, **attrs):
    return ops.convolution(x, WEIGHT, kernel=(3, 3), num_filter=4, num_group=2, no_bias=True, **attrs)


def pool(pool_type, convention, **attrs):
    window = dict(kernel=(3, 2), stride=(2, 3), pooling_convention=convention)
    return functools.partial(ops.pooling, pool_type=pool_type, **window, **attrs)


WINDOWS = {
    "convolution": [
        convolve,
        functools.partial(convolve, stride=(2, 3), pad=(1, 0), dilate=(1, 2)),
        lambda x: ops.deconvolution(
            convolve(x), WEIGHT, kernel=(3, 3), stride=(2, 2), pad=(1, 2), num_filter=2
        ),
    ],
    "pooling": [
        pool("max", "valid", pad=(1, 1)),
        pool("max", "same"),
        pool("avg", "full", pad=(1, 0)),
        pool("avg", "valid", pad=(1, 1), count_include_pad=False),
        lambda x: ops.pooling(x, global_pool=True),
        lambda x: ops.pooling(x, global_pool=True, pool_type="avg"),
    ],
    "resizing": [
        lambda x: ops.bilinear_resize_2d(x, height=5, width=1, align_corners=False),
        lambda x: ops.bilinear_resize_2d(x, scale_height=0.7, scale_width=2.0),
        lambda x: ops.bilinear_resize_2d(x, mode="to_even_up"),
        lambda x: ops.bilinear_resize_2d(x[:, :, ::2], x, mode="like", align_corners=False),
        lambda x: ops.adaptive_avg_pooling_2d(x, output_size=(3, 1)),
        lambda x: ops.up_sampling(x, scale=2, sample_type="nearest"),
    ],
}


@pytest.mark.parametrize("family", WINDOWS)
def test_an_export_with_free_height_and_width_gives_the_values_and_gradients_of_fixed_ones(family):
    def outputs_and_gradient(x):
        if family == "convolution":  # JAX cannot transpose a strided convolution of a free size
            return [function(x) for function in WINDOWS[family]]
        outputs, pullback = jax.vjp(lambda x: [function(x) for function in WINDOWS[family]], x)
        return *outputs, *pullback(outputs)

    exported = jax.export.export(jax.jit(outputs_and_gradient))(free("b, 4, h, w"))
    x = np.random.RandomState(0).normal(size=(2, 4, 10, 7)).astype("float32")
    for got, want in zip(exported.call(x), jax.jit(outputs_and_gradient)(x), strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


def test_a_convolution_and_its_rule_give_the_free_shape_that_lax_gives():
    x, weight = free("b, 2, h, w"), jnp.asarray(WEIGHT)
    attrs = dict(kernel=(3, 3), stride=(2, 1), pad=(1, 0), num_filter=4, no_bias=True)
    want = jax.eval_shape(
        lambda x: jax.lax.conv_general_dilated(x, weight, (2, 1), [(1, 1), (0, 0)]), x
    ).shape
    assert jax.eval_shape(lambda x: ops.convolution(x, weight, **attrs), x).shape == want
    operator = operator_of(ops.convolution)
    assert operator.check_types([x, weight], operator.parse(attrs)) == [want]


def test_a_scale_that_is_no_simple_fraction_is_refused_for_a_free_size():
    with pytest.raises(MXNetError, match="simple fraction"):
        jax.eval_shape(lambda x: ops.bilinear_resize_2d(x, scale_height=np.pi), free("b, 4, h, w"))
