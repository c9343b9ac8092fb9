"""NaN and infinity stay in their group, and within the kernel's reach."""

import itertools

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import ops
from mxjax._core.kernels import cpu_forms
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.plain import plain
from tests.ops.kernels.test_cpu_forms import PREDICTION, TRAINING, assert_close, setting

SETTINGS = TRAINING | {
    "winograd, backward only": setting((12, 12), 64, 64, (3, 3)),
    "winograd in slices": setting((2, 12, 12), 32, 64, (2, 3, 3), pad=(0, 1, 1)),
    "pointwise groups": setting((3, 3), 8, 12, (1, 1), groups=4),
    "wide groups": setting((4, 4), 64, 6, (2, 2), groups=2),
    "large depthwise": setting((13, 12), 3, 3, (10, 9), groups=3),
    "transposed, whole phases": setting((3, 4), 4, 6, (4, 2), stride=(2, 2), pad=(1, 0), adj=(0, 1)),
    "transposed, dilated": setting((4, 4), 4, 6, (2, 3), stride=(2, 1), dilate=(3, 2), groups=2, adj=(1, 0)),
}


def spoiled(array):
    """A copy with NaN in a corner, and both infinities further in."""
    array, middle = array.copy(), [n // 2 for n in array.shape[1:-1]]
    array[(0,) * array.ndim], array[(-1, *middle, -1)] = np.nan, np.inf
    array[(0, *(n - 1 for n in array.shape[1:-1]), 1)] = -np.inf
    return array


def by_definition(data, weight, convolution, cotangent):
    """The output and both gradients, from no other products than those of a datum and a weight."""
    window, groups, rank = convolution.window, convolution.groups, convolution.window.rank
    transposed = convolution.adj is not None
    x, dy = (a.reshape(*a.shape[:-1], groups, -1).astype("float64") for a in (data, cotangent))
    w = weight.reshape(*weight.shape[:-1], groups, -1).astype("float64")
    y, dx, dw = map(np.zeros_like, (dy, x, w))
    few, many = (a.shape[1:-1] for a in ((data, cotangent) if transposed else (cotangent, data)))
    for tap in itertools.product(*map(range, window.kernel)):
        steps = np.indices(few).reshape(rank, -1).T
        under = steps * window.stride + np.multiply(tap, window.dilate) - window.pad
        inside = ((under >= 0) & (under < many)).all(1)
        steps, under = ((slice(None), *a[inside].T) for a in (steps, under))
        source, target = (steps, under) if transposed else (under, steps)
        item = tuple(k - 1 - i for k, i in zip(window.kernel, tap)) if transposed else tap
        y[target] += np.einsum("npgc,cgf->npgf", x[source], w[item])
        dx[source] += np.einsum("npgf,cgf->npgc", dy[target], w[item])
        dw[item] = np.einsum("npgc,npgf->cgf", x[source], dy[target])
    return y.reshape(cotangent.shape), dx.reshape(data.shape), dw.reshape(weight.shape)


def cotangent_for(data, weight, convolution):
    shape = jax.eval_shape(lambda x, w: plain(x, w, convolution), data, weight).shape
    return np.random.RandomState(1).randn(*shape).astype("float32")


def assert_same(got, want):
    """Equal, with NaN and each infinity in the same places."""
    np.testing.assert_allclose(got, want, atol=2e-5 * np.abs(want[np.isfinite(want)]).max(initial=0), rtol=0)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", SETTINGS)
def test_a_convolution_and_its_gradients_spread_nothing(name):
    data, weight, convolution = SETTINGS[name]
    data, cotangent = spoiled(data), spoiled(cotangent_for(data, weight, convolution))

    @jax.jit
    def run(data, weight, cotangent):
        output, pullback = jax.vjp(lambda x, w: convolve(x, w, convolution), data, weight)
        return output, *pullback(cotangent)

    got, want = run(data, weight, cotangent), by_definition(data, weight, convolution, cotangent)
    assert_same(got[0], want[0])
    assert_same(got[1], want[1])
    # In the weight's gradient, they may reach each kernel item of their own channel or filter.
    groups = convolution.groups
    channels, filters = (
        np.isfinite(a).reshape(-1, groups, a.shape[-1] // groups).all(0) for a in (data, cotangent)
    )
    clean = (channels.T[:, :, None] & filters).reshape(weight.shape[-2:])
    assert_same(np.asarray(got[2])[..., clean], want[2][..., clean])
    assert not np.isfinite(got[2])[~np.isfinite(want[2])].any()


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", PREDICTION)
def test_a_prediction_form_spreads_nothing(name):
    data, weight, convolution = PREDICTION[name]
    form = cpu_forms.cpu_form(convolution, data.shape[1:], weight.shape[-1], batch=2)
    want = by_definition(spoiled(data), weight, convolution, cotangent_for(data, weight, convolution))[0]
    assert_same(form.compute(spoiled(data), form.arrange(weight)), want)


@pytest.mark.parametrize("name", ["groups", "winograd", "transposed"])
def test_a_weight_spoils_only_its_own_filter(name):
    data, weight, convolution = SETTINGS[name]
    bad = weight.copy()
    bad[0, 0, 0, 1] = np.inf
    got, want = convolve(data, bad, convolution), plain(data, weight, convolution)
    assert not np.isfinite(got[..., 1]).all()
    assert_same(np.delete(got, 1, -1), np.delete(want, 1, -1))


def test_the_fallback_allows_forward_mode_second_derivatives_and_vmap():
    data, weight, convolution = SETTINGS["pointwise groups"]

    def derivatives(function):
        def loss(x, w):
            return (function(x, w, convolution) ** 2).sum()

        gradient = jax.grad(loss, (0, 1))
        return (
            jax.jvp(loss, (data, weight), (data, weight)),
            jax.jvp(gradient, (data, weight), (data, weight)),
            jax.grad(lambda *xs: sum((x**2).sum() for x in gradient(*xs)), (0, 1))(data, weight),
            jax.vmap(gradient, (0, None))(data[:, None], weight),
            jax.grad(loss, 1)(data, weight),
        )

    assert_close(*(jax.jit(derivatives, static_argnums=0)(function) for function in (convolve, plain)))


def eagerly(layer, data):
    return layer(data)


def predicting(layer, data):
    layer.hybridize()
    return layer(data)


def training(layer, data):
    layer.hybridize()
    with mx.autograd.record():
        return layer(data)


@pytest.mark.usefixtures("back_end")
@pytest.mark.parametrize("run", [eagerly, predicting, training])
@pytest.mark.parametrize(
    ("kind", "options", "reach"),
    [
        ("Conv2D", dict(groups=16), np.s_[0, :4, 3:6, 3:6]),
        ("Conv2D", {}, np.s_[0, :, 3:6, 3:6]),
        ("Conv2DTranspose", dict(strides=2), np.s_[0, :, 7:10, 7:10]),
    ],
)
def test_an_infinite_pixel_makes_just_its_reach_infinite_in_a_layer(kind, options, reach, run):
    layer = getattr(mx.gluon.nn, kind)(64, 3, padding=1, in_channels=64, **options)
    layer.initialize(mx.init.One())
    data = np.zeros((1, 64, 16, 16), "float32")
    data[0, 0, 4, 4] = np.inf
    got = run(layer, mx.nd.array(data)).asnumpy()
    want = np.zeros_like(got)
    want[reach] = np.inf
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("kernel", [3, 10], ids=["shifts", "reduce_window"])
@pytest.mark.parametrize("pool_type", ["max", "avg", "sum"])
def test_pooling_spreads_nothing(pool_type, kernel):
    def pool(x):
        return ops.pooling(x, kernel=(kernel, kernel), stride=(2, 2), pool_type=pool_type)

    data = np.arange(14 * 14, dtype="float32").reshape(1, 1, 14, 14)
    output, pullback = jax.vjp(pool, data)
    cotangent, want = np.zeros_like(output), np.zeros_like(data)
    cotangent[0, 0, 1, 1] = np.nan
    start = kernel + 1 if pool_type == "max" else 2
    want[0, 0, start : kernel + 2, start : kernel + 2] = np.nan
    np.testing.assert_array_equal(pullback(cotangent)[0], want)

    data[0, 0, 2, 0], want = np.inf, np.array(output)
    want[0, 0, :2, 0] = np.inf
    np.testing.assert_array_equal(pool(data), want)


def test_adaptive_pooling_keeps_infinity_in_a_short_window():
    data = np.float32([[[[1, np.inf, 3, 4, 8]]]])
    np.testing.assert_array_equal(
        ops.adaptive_avg_pooling_2d(data, output_size=(1, 3)), [[[[np.inf, np.inf, 6]]]]
    )
