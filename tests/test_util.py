import pytest

import mxjax as mx


@pytest.mark.parametrize("switch", [mx.np_shape, mx.np_array, mx.util.set_np, lambda: mx.use_np(print)])
def test_numpy_modes_cannot_be_switched_on(switch):
    with pytest.raises(mx.MXNetError, match="NumPy modes"):
        switch()


def test_numpy_modes_can_be_switched_off():
    with mx.np_shape(False):
        assert (mx.set_np_shape(False), mx.is_np_shape(), mx.is_np_array()) == (False, False, False)
