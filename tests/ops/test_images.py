import colorsys

import jax
import numpy as np
import pytest
from scipy import stats

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.operator.registry import OPERATORS
from mxjax.ops.image_filters import resize_image

FLIPS = ("flip_top_bottom", "flip_left_right")
COLOR_CHANGES = ("hue", "saturation", "contrast", "brightness", "lighting", "color_jitter")
STATISTICALLY_TESTED = tuple(f"_image_random_{change}" for change in FLIPS + COLOR_CHANGES)
IMAGE = np.float32([[[200, 40, 90], [10, 120, 60]], [[30, 70, 250], [180, 170, 20]]])
GREY = IMAGE @ [0.299, 0.587, 0.114]
NO_JITTER = dict(brightness=0, contrast=0, saturation=0, hue=0)


def draws(function, image=IMAGE, **attributes):
    keys = jax.random.split(jax.random.key(0), 1000)
    return np.asarray(jax.jit(jax.vmap(lambda key: function(image, key=key, **attributes)))(keys))


def assert_uniform(samples, low, high):
    assert low - 1e-4 <= samples.min() and samples.max() <= high + 1e-4
    assert stats.kstest(samples, "uniform", (low, high - low)).pvalue > 1e-3


def test_every_random_image_operator_is_listed():
    assert set(STATISTICALLY_TESTED) == {name for name in OPERATORS if name.startswith("_image_random")}


@pytest.mark.parametrize(
    ("function", "axis"), [(ops.image_random_flip_left_right, 1), (ops.image_random_flip_top_bottom, 0)]
)
def test_random_flip_flips_half_of_the_time(function, axis):
    images = draws(function)
    flipped = (images == np.flip(IMAGE, axis)).all(axis=(1, 2, 3))
    assert (images[~flipped] == IMAGE).all()
    assert stats.binomtest(flipped.sum(), len(flipped)).pvalue > 1e-3


@pytest.mark.parametrize("jitter", [False, True])
@pytest.mark.parametrize(
    ("name", "fixed_point"), [("brightness", 0), ("contrast", GREY.mean()), ("saturation", GREY[..., None])]
)
def test_one_uniform_factor_scales_the_whole_image_about_a_fixed_point(name, fixed_point, jitter):
    if jitter:
        images = draws(ops.image_random_color_jitter, **NO_JITTER | {name: 0.4})
    else:
        images = draws(getattr(ops, f"image_random_{name}"), min_factor=0.6, max_factor=1.4)
    factors = ((images - fixed_point) / (IMAGE - fixed_point)).reshape(len(images), -1)
    assert np.ptp(factors, axis=1).max() < 1e-4
    assert_uniform(factors[:, 0], 0.6, 1.4)


@pytest.mark.parametrize(
    ("function", "attributes"),
    [
        (ops.image_random_hue, dict(min_factor=0.8, max_factor=1.2)),
        (ops.image_random_color_jitter, NO_JITTER | dict(hue=0.2)),
    ],
)
def test_hue_turns_by_a_uniform_angle_and_keeps_saturation_and_value(function, attributes):
    colors = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in draws(function, **attributes)[:, 0, 0]])
    change = colors - colorsys.rgb_to_hsv(*IMAGE[0, 0])
    np.testing.assert_allclose(change[:, 1:], 0, atol=1e-4)
    assert_uniform((change[:, 0] + 0.5) % 1 - 0.5, -0.2, 0.2)


def test_color_jitter_takes_its_steps_in_either_order():
    # A turn of hue keeps the extremes but moves the grey that contrast scales about, which shows the order.
    attributes = NO_JITTER | dict(contrast=0.5, hue=0.5)
    images = draws(ops.image_random_color_jitter, IMAGE[:1, :1], **attributes)[:, 0, 0]
    factors = np.ptp(images, axis=1) / 160
    contrast_first = np.isclose(
        images.max(axis=1), 200 * factors + GREY[0, 0] * (1 - factors), rtol=0, atol=1e-3
    )
    assert stats.binomtest(contrast_first.sum(), len(images)).pvalue > 1e-3


def test_random_lighting_adjusts_by_independent_normal_amounts():
    black = np.zeros((1, 1, 3), "float32")
    components = np.array([ops.image_adjust_lighting(black, alpha=tuple(row))[0, 0] for row in np.eye(3)])
    alphas = draws(ops.image_random_lighting, black, alpha_std=0.1)[:, 0, 0] @ np.linalg.inv(components)
    assert stats.kstest(alphas.ravel(), stats.norm(0, 0.1).cdf).pvalue > 1e-3
    np.testing.assert_allclose(np.corrcoef(alphas.T), np.eye(3), atol=0.1)


def test_hue_and_lighting_leave_a_grey_image_alone():
    grey, key = IMAGE[..., :1], jax.random.key(0)
    np.testing.assert_array_equal(ops.image_random_hue(grey, min_factor=0.3, max_factor=0.4, key=key), grey)
    np.testing.assert_array_equal(ops.image_adjust_lighting(grey, alpha=(1, 2, 3)), grey)


def test_flip_keeps_the_middle_of_an_odd_side():
    row = np.float32([[[1], [2], [3]]])
    np.testing.assert_array_equal(ops.image_flip_left_right(row).ravel(), [3, 2, 1])
    np.testing.assert_array_equal(ops.image_flip_top_bottom(row), row)


def test_flip_sends_the_gradient_back_to_the_pixel_it_came_from():
    gradient = jax.grad(lambda x: (ops.image_flip_left_right(x) * IMAGE).sum())(IMAGE)
    np.testing.assert_array_equal(gradient, IMAGE[:, ::-1])


def test_normalize_changes_nothing_by_default():
    np.testing.assert_array_equal(ops.image_normalize(IMAGE.T), IMAGE.T)


@pytest.mark.parametrize("interp", range(5))
def test_resizing_on_the_host_gives_the_operators_bytes(interp):
    image = np.random.RandomState(0).randint(0, 256, (7, 9, 3)).astype("uint8")
    on_host = resize_image(image, 5, 3, interp)
    assert type(on_host) is np.ndarray
    compiled = jax.jit(lambda x: ops.image_resize(x, size=(3, 5), interp=interp))
    np.testing.assert_array_equal(on_host, compiled(image), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.image_resize(IMAGE, size=3, interp=9), "interp must be"),
        (lambda: ops.image_resize(IMAGE, size=(0, 3)), "must be positive"),
        (lambda: ops.image_resize(IMAGE), "size must be"),
        (lambda: ops.image_crop(IMAGE, x=1, y=0, width=2, height=1), "must lie in the image"),
        (lambda: ops.image_crop(IMAGE, x=-1, y=0, width=1, height=1), "must lie in the image"),
        (lambda: ops.image_normalize(IMAGE), "1 or 3 channels"),
        (lambda: ops.image_normalize(IMAGE.T, mean=(1, 2)), "mean must have"),
        (lambda: ops.image_to_tensor(IMAGE[0]), "an image or a batch"),
        (lambda: ops.image_flip_top_bottom(IMAGE[None]), "one image"),
    ],
)
def test_bad_call_names_its_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()
