import functools

import jax
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError

RAMP = np.arange(8, dtype="float32").reshape(1, 1, 2, 4)
ONE_BIN = dict(pooled_size=(1, 1), spatial_scale=1)


def test_the_first_of_equal_maxima_gets_the_gradient():
    gradient = jax.jit(jax.grad(lambda x: ops.roi_pooling(x, np.float32([[0, 1, 0, 3, 1]]), **ONE_BIN).sum()))
    assert gradient(np.ones_like(RAMP)).ravel().tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_align_gives_zero_for_no_image_and_a_point_for_an_empty_box():
    rois = np.float32([[-1, 0, 0, 2, 2], [1, 0, 0, 2, 2], [0, 2, 1, 2, 1]])
    pooled = jax.jit(functools.partial(ops.roi_align, **ONE_BIN, aligned=True))(RAMP, rois)
    assert pooled.ravel().tolist() == [0, 0, 3.5]


def test_align_keeps_the_order_of_more_regions_than_it_pools_at_once():
    centers = np.linspace(0.5, 2.5, 45, dtype="float32")
    rois = np.float32([[0, x - 0.5, 0, x + 0.5, 1] for x in centers])
    pooled = jax.jit(functools.partial(ops.roi_align, **ONE_BIN, sample_ratio=1))(RAMP, rois)
    np.testing.assert_allclose(pooled.ravel(), centers + 2, rtol=1e-6)


def test_a_wild_rotated_box_is_refused():
    with pytest.raises(MXNetError, match="the limit is 256"):
        ops.rroi_align(RAMP, np.float32([[0, 1, 1, 1e9, 1, 0]]), **ONE_BIN)


def test_position_sensitive_pooling_checks_the_channels():
    with pytest.raises(MXNetError, match="needs output_dim 1 times 2 squared"):
        ops.psroi_pooling(RAMP, np.zeros((1, 5), "float32"), spatial_scale=1, output_dim=1, pooled_size=2)
