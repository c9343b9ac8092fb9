"""Operators with the symbolic sizes of `jax.export`."""

import contextlib
import functools
import itertools
import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops
from mxjax._core.operator.registry import operator_of
from tests.compat.replay import assert_same
from tests.ops.calls import parametrize_calls

SIZE_ATTRIBUTES = """
    shape newshape target_shape size output_size h_w reps height width end N M depth num dimensions
    num_hidden num_filter input_dim output_dim
"""
FIXED = {
    "a table is computed in float64 on the host": {"_image_resize", "_npi_logspace"},
    "the result's size is no polynomial of the input's": {
        "_linalg_maketrian",
        "_npi_insert_slice",
        "_npi_delete",
    },
    "XLA needs a transform of fixed length": {"_contrib_fft", "_contrib_ifft"},
    "XLA needs a fixed number of groups": {"UpSampling"},
    "the number of steps depends on the size": {"_npi_pad", "_sample_unique_zipfian"},
}
"""The operators of which some size cannot be symbolic, by the reason."""
BOUNDED = {
    *("slice_axis", "slice_like", "Crop", "_image_crop", "_split_v2", "_npi_dsplit", "topk"),
    *("_contrib_box_nms", "_contrib_MultiBoxTarget", "_contrib_MultiBoxDetection"),  # on fields or classes
    *("Correlation", "im2col", "_linalg_extracttrian", "_linalg_trsm", "_linalg_gelqf", "_npi_svd"),
}
"""The operators that compare some size with an attribute or another size, and so need a bound on it."""
WEIGHT = np.cos(np.arange(4 * 2 * 3 * 3, dtype="float32")).reshape(4, 2, 3, 3)


def pytest_generate_tests(metafunc):
    parametrize_calls(
        metafunc, ["Convolution", "Reshape", "slice_like", "topk", *set().union(*FIXED.values())]
    )


def free(dims, dtype="float32"):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(dims), dtype)


def resized(call, sizes):
    """The call and its inputs' types, with each length that `sizes` has a replacement for replaced."""

    def replace(value):
        return tuple(map(replace, value)) if isinstance(value, tuple) else sizes.get(value, value)

    attributes = set(SIZE_ATTRIBUTES.split()) - set(call.operator.scalars)
    settings = {name: replace(x) if name in attributes else x for name, x in call.settings.items()}
    return call.with_settings(settings), *(
        jax.ShapeDtypeStruct(replace(x.shape), x.dtype) for x in call.arrays
    )


def shapes_with(call, sizes):
    function, *types = resized(call, sizes)
    return [x.shape for x in jax.eval_shape(function, *types)]


def may_change(call, lengths):
    """Whether the call also takes other fixed sizes in place of these lengths."""
    with contextlib.suppress(MXNetError):
        return all(shapes_with(call, {n: n + more for n in lengths}) is not None for more in (12, 1))
    return False


def lengths_of(call):
    given = [call.settings.get(name) for name in SIZE_ATTRIBUTES.split()]
    lengths = jax.tree.leaves([given, [x.shape for x in call.arrays]])
    return sorted({n for n in lengths if type(n) is int and n > 1})


def check_symbolic(call, lengths, bounded):
    """With a variable for each of the lengths, the results' shapes are those that fixed sizes give."""
    names = [f"n{n}" for n in lengths]
    constraints = [f"n{n} >= {n}" for n in lengths]
    constraints += [f"n{b} >= n{a} + {b - a}" for a, b in itertools.combinations(lengths, 2)]
    constraints *= bounded
    sizes = dict(zip(lengths, jax.export.symbolic_shape(", ".join(names), constraints=constraints)))
    functions = {"floordiv": operator.floordiv, "mod": operator.mod, **dict(zip(names, lengths))}
    got = [eval(str(shape).replace("^", "**"), functions) for shape in shapes_with(call, sizes)]
    assert got == shapes_with(call, {})
    return sizes


def check_values(call, sizes):
    function, *types = resized(call, sizes)
    # A size that only an attribute has must come from some argument.
    carrier = jax.ShapeDtypeStruct((0, *sizes.values()), "float32")
    traced = jax.jit(lambda _, *inputs: function(*inputs))
    exported = jax.export.export(traced)(carrier, *types)
    got = exported.call(np.zeros((0, *sizes), "float32"), *call.arrays)
    if call.operator.name not in ("_shuffle", "_npi_choice"):  # which draw in another way
        for x, want in zip(got, jax.jit(call)(*call.arrays), strict=True):
            assert_same(x, want)


@pytest.mark.usefixtures("strict_promotion")
def test_operator_and_its_gradient_take_symbolic_sizes_or_say_why_not(calls, request):
    for call in calls:
        name, every = call.operator.name, lengths_of(call)
        with call.scope():
            for lengths in [every] * bool(every) + [[n] for n in every] * (len(every) > 1):
                try:
                    sizes = check_symbolic(call, lengths, bounded=name in BOUNDED)
                except Exception as error:
                    is_listed = any(name in names for names in FIXED.values())
                    is_clear = isinstance(error, MXNetError) and "cannot be symbolic" in str(error)
                    if not (is_listed and is_clear) and may_change(call, lengths):
                        raise
                    continue
                if request.config.getoption("--all-cases"):
                    check_values(call, sizes)
                if lengths is every:
                    break


def convolve(x, **attrs):
    return ops.convolution(x, WEIGHT, kernel=(3, 3), num_filter=4, num_group=2, no_bias=True, **attrs)


def pool(pool_type, convention, **attrs):
    window = dict(kernel=(3, 2), stride=(2, 3), pooling_convention=convention)
    return functools.partial(ops.pooling, pool_type=pool_type, **window, **attrs)


WINDOWS = {
    "convolution": [
        convolve,
        lambda x: ops.im2col(x, kernel=3, stride=(2, 1), pad=1),
        functools.partial(convolve, stride=(2, 3), pad=(1, 0), dilate=(1, 2)),
        lambda x: ops.deconvolution(
            convolve(x), WEIGHT, kernel=(3, 3), stride=(2, 2), pad=(1, 2), num_filter=2
        ),
    ],
    "pooling": [
        pool("max", "valid", pad=(1, 1)),
        pool("max", "same"),
        lambda x: ops.pooling_v1(x, kernel=2, stride=(2, 3), pooling_convention="full"),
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
    definition = operator_of(ops.convolution)
    assert definition.check_types([x, weight], definition.parse(attrs)) == [want]


def test_a_scale_that_is_no_simple_fraction_is_refused_for_a_free_size():
    with pytest.raises(MXNetError, match="simple fraction"):
        jax.eval_shape(lambda x: ops.bilinear_resize_2d(x, scale_height=np.pi), free("b, 4, h, w"))


def test_a_symbolic_size_serves_as_a_number_and_as_the_bound_of_a_range():
    def program(x):
        length = x.shape[0]
        counted = ops.arange(start=1, stop=length, step=2), ops.np_arange(start=length)
        return *counted, ops.div_scalar(x, scalar=length), ops.shuffle(x, key=jax.random.key(0)).sort()

    got = jax.export.export(jax.jit(program))(free("n")).call(np.float32([0, 4, 8, 12]))
    assert [x.tolist() for x in got] == [[1, 3], [0, 1, 2, 3], [0, 1, 2, 3], [0, 4, 8, 12]]


def test_a_size_that_needs_a_bound_says_how_to_give_one():
    with pytest.raises(MXNetError, match=r"slice_axis.*constraints"):
        jax.eval_shape(lambda x: ops.slice_axis(x, axis=0, begin=0, end=3), free("n"))
