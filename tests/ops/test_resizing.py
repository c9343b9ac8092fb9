import jax
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax.ops import resizing

DATA = np.random.RandomState(0).rand(1, 2, 5, 4).astype("float32")


@pytest.mark.parametrize(
    "core",
    [
        lambda x, axes: resizing.resize_bilinear(x, size=(3, 7), align_corners=False, axes=axes),
        lambda x, axes: resizing.pool_adaptively(x, (3, 2), axes),
        lambda x, axes: resizing.upsample_nearest(x, x + 1, scale=2, multi_input_mode="concat", axes=axes),
    ],
    ids=["bilinear", "adaptive", "nearest"],
)
def test_core_gives_the_same_values_channels_last(core):
    first, last = jax.jit(lambda x: (core(x, (2, 3)), core(x.transpose(0, 2, 3, 1), (1, 2))))(DATA)
    np.testing.assert_allclose(np.transpose(last, (0, 3, 1, 2)), first, rtol=1e-6)


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        (dict(mode="to_even_down"), (4, 4)),
        (dict(mode="to_odd_down"), (5, 3)),
        (dict(mode="to_odd_up"), (5, 5)),
        (dict(height=3, scale_width=2), (3, 8)),
    ],
)
def test_bilinear_output_size(attributes, size):
    assert jax.eval_shape(lambda x: ops.bilinear_resize_2d(x, **attributes), DATA).shape[2:] == size


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.bilinear_resize_2d(DATA, mode="odd_scale"), "needs scale_height"),
        (lambda: ops.bilinear_resize_2d(DATA[0]), "batch, channels, height, width"),
        (lambda: ops.adaptive_avg_pooling_2d(DATA, output_size=(1, 0)), "positive lengths"),
        (lambda: ops.up_sampling(DATA, DATA[..., :2], scale=1, sample_type="nearest"), "no whole scale"),
    ],
)
def test_bad_call_names_its_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()
