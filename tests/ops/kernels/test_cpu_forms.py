"""Each CPU form against XLA's own convolution."""

import functools

import jax
import numpy as np
import pytest

from mxjax._core.kernels import bands, cpu_forms, patches, winograd
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.plain import Convolution, plain
from mxjax._core.kernels.windows import Window


def setting(size, channels, filters, kernel, stride=(), dilate=(), pad=(), groups=1, adj=None):
    random = np.random.RandomState(0)
    data = random.randn(2, *size, channels).astype("float32")
    weight = random.randn(*kernel, channels // groups, filters).astype("float32")
    return data, weight, Convolution(Window.of(kernel, stride, dilate, pad), groups, adj)


TRAINING = {
    "pointwise": setting((5, 4), 6, 3, (1, 1), stride=(2, 1), pad=(1, 0)),
    "columns": setting((7, 6), 5, 3, (3, 2), stride=(2, 1), dilate=(1, 2), pad=(1, 3)),
    "patches": setting((7, 6), 5, 3, (2, 3), stride=(1, 2), pad=(0, 1)),
    "planes": setting((7, 8), 3, 4, (3, 3), stride=(2, 2), pad=(1, 1)),
    "planes, in blocks": setting((47, 50), 3, 4, (3, 2), stride=(2, 2), pad=(1, 0)),
    "winograd": setting((18, 21), 64, 65, (3, 3), pad=(1, 2)),
    "small map": setting((4, 3), 64, 65, (3, 2), dilate=(1, 2), pad=(1, 1)),
    "one axis": setting((9,), 5, 2, (3,), dilate=(2,)),
    "three axes": setting((3, 4, 4), 5, 2, (2, 1, 3), pad=(0, 0, 1)),
    "slices": setting((5, 4, 3), 3, 2, (3, 2, 1), stride=(2, 1, 2), dilate=(2, 1, 1), pad=(2, 1, 0)),
    "pointwise, in blocks": setting((24, 25), 3, 2, (1, 1)),
    "depthwise": setting((7, 6), 4, 4, (3, 3), stride=(2, 3), pad=(1, 1), groups=4),
    "depthwise, mostly padding": setting((1, 2), 2, 6, (3, 2), dilate=(3, 1), pad=(3, 2), groups=2),
    "groups": setting((4, 4), 48, 24, (2, 2), groups=6),
    "transposed": setting((3, 4), 4, 6, (4, 3), stride=(2, 2), pad=(1, 0), groups=2, adj=(0, 1)),
    "transposed, with gaps": setting((3,), 5, 2, (2,), stride=(3,), adj=(2,)),
}
PREDICTION = {
    "few positions": setting((4, 3), 5, 64, (3, 3), pad=(1, 1)),
    "terms": setting((9, 10), 3, 24, (3, 2), stride=(2, 1), dilate=(1, 2), pad=(1, 0)),
    "pointwise terms": setting((9,), 16, 17, (1,), stride=(2,)),
    "small tiles": setting((7, 8), 120, 130, (3, 3), pad=(1, 0)),
    "tiles of 5x5": setting((13, 15), 30, 33, (5, 5), pad=(2, 1)),
    "tiles of 7x7": setting((9, 10), 80, 70, (7, 7), pad=(3, 3)),
    "tiles of 1x7": setting((7, 9), 100, 110, (1, 7), pad=(1, 3)),
    "tiles of 7x1": setting((12, 7), 100, 110, (7, 1)),
    "tiles of 3x5": setting((11, 14), 40, 50, (3, 5), pad=(0, 2)),
    **{name: TRAINING[name] for name in ("winograd", "planes", "groups", "transposed", "slices")},
}


def assert_close(got, want):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5 * np.abs(b).max(), rtol=0)


def with_gradients(function, data, weight, convolution):
    def run(data, weight):
        output, pullback = jax.vjp(lambda x, w: function(x, w, convolution), data, weight)
        return output, pullback(np.random.RandomState(1).randn(*output.shape).astype("float32"))

    return jax.jit(run)(data, weight)


@pytest.mark.parametrize("name", TRAINING)
def test_values_and_gradients_are_those_of_the_plain_convolution(name):
    assert_close(with_gradients(convolve, *TRAINING[name]), with_gradients(plain, *TRAINING[name]))


@pytest.mark.parametrize("name", ["columns", "patches", "planes", "depthwise", "winograd"])
@pytest.mark.parametrize(("items", "devices"), [(1, 1), (700, 1), (700, 2)])
def test_gradients_are_the_same_in_bands(name, items, devices, monkeypatch):
    monkeypatch.setattr(jax, "device_count", lambda: devices)
    monkeypatch.setattr(bands, "BAND_ITEMS", items)

    def uncached(data, weight, convolution):
        form = cpu_forms.cpu_form.__wrapped__(convolution, data.shape[1:], weight.shape[-1])
        return form.compute(data, form.arrange(weight))

    assert_close(with_gradients(uncached, *TRAINING[name]), with_gradients(plain, *TRAINING[name]))


@pytest.mark.parametrize("name", PREDICTION)
def test_prediction_forms_give_the_plain_convolution(name):
    data, weight, convolution = PREDICTION[name]
    form = cpu_forms.cpu_form(convolution, data.shape[1:], weight.shape[-1], batch=2)
    assert_close(form.compute(data, form.arrange(weight)), plain(data, weight, convolution))


def test_the_prediction_settings_reach_their_forms():
    def chosen(name):
        data, weight, convolution = PREDICTION[name]
        return cpu_forms._choose(convolution, data.shape[1:], weight.shape[-1], 2).compute.func

    names = ("few positions", "planes", "terms")
    forms = [patches.from_patches, patches.from_planes, patches.from_terms]
    assert [*map(chosen, names)] == forms


@pytest.mark.parametrize("name", [name for name in PREDICTION if "tiles" in name or name == "winograd"])
def test_the_tiled_settings_reach_their_tilings(name):
    data, weight, convolution = PREDICTION[name]
    tiling = winograd.for_prediction(convolution.window, data.shape, weight.shape[-1])
    assert tiling.weight_first == (name == "small tiles")


@pytest.mark.parametrize("name", ["columns", "small map", "depthwise"])
def test_forward_mode_works(name):
    *arrays, convolution = TRAINING[name]

    def tangent(function):
        return jax.jit(lambda *xs: jax.jvp(functools.partial(function, convolution=convolution), xs, xs))(
            *arrays
        )

    assert_close(tangent(convolve), tangent(plain))
