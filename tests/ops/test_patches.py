import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from mxjax import ops
from mxjax._core.errors import MXNetError


def test_im2col_lists_the_patches_of_a_volume():
    volume = np.arange(18, dtype="float32").reshape(3, 2, 3)
    patches = sliding_window_view(volume, (2, 1, 2)).reshape(-1, 4).T
    np.testing.assert_array_equal(ops.im2col(volume[None, None], kernel=(2, 1, 2))[0], patches)


def test_col2im_adds_overlapping_patches_of_a_line():
    assert ops.col2im(np.ones((1, 2, 3), "float32"), output_size=(4,), kernel=(2,)).tolist() == [
        [[1, 2, 2, 1]]
    ]


def test_correlation_refuses_displacements_larger_than_the_image():
    data = np.ones((1, 1, 4, 4), "float32")
    with pytest.raises(MXNetError, match="do not fit"):
        ops.correlation(data, data, max_displacement=2)
