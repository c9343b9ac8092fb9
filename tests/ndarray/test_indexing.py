import numpy as np
import pytest

from mxjax import MXNetError, autograd, nd
from tests.ndarray.arrays import items, ramp

S = np.s_
SHAPE = (3, 4, 5)
VIEWS = [S[1], S[-1, 2], S[1, 2, 3], S[1:], S[1, 1:3], S[None], S[...], S[2:3, :, None], S[0, 1, 2:3:2]]
COPIES = [
    S[::2],
    S[:, 0],
    S[::-1],
    S[..., 4:0:-3],
    S[1:, None, ::-2, 1],
    S[[2, 0]],
    S[[0, 1], [-1, 2]],
    S[0, :, [0, 1]],
    S[::-1, [[0], [3]], [1, 2]],
    S[[0, 1], None, [0, 1]],
    S[1:, np.array([3, 1]), None],
]


@pytest.mark.parametrize("key", VIEWS + COPIES, ids=repr)
def test_reading_writing_and_gradients_follow_numpy(key):
    x, expected = ramp(*SHAPE), ramp(*SHAPE).asnumpy()
    x.attach_grad()
    with autograd.record():
        selected = x[key]
    np.testing.assert_array_equal(selected.asjax(), np.atleast_1d(expected[key]), strict=True)

    value = -1 - np.arange(selected.size).reshape(expected[key].shape)
    selected.backward(nd.array(np.atleast_1d(value)))
    gradient = np.zeros(SHAPE)
    gradient[key] = expected[key] = value
    np.testing.assert_array_equal(x.grad.asnumpy(), gradient)
    x[key] = nd.array(np.atleast_1d(value))
    np.testing.assert_array_equal(x.asnumpy(), expected)


@pytest.mark.parametrize(
    ("key", "is_view"), [(k, True) for k in VIEWS] + [(k, False) for k in COPIES], ids=repr
)
def test_only_a_contiguous_selection_is_a_view(key, is_view):
    x, expected = ramp(*SHAPE), ramp(*SHAPE).asnumpy()
    x[key][:] = -1
    if is_view:
        expected[key] = -1
    np.testing.assert_array_equal(x.asnumpy(), expected)


def test_a_view_that_was_read_sees_a_later_write():
    x = ramp(2, 2)
    row = x[1]
    assert items(row + 0) == [2, 3]
    x[:, 0] = 7
    assert items(row + 0) == [7, 3]


def test_assignment_broadcasts_and_casts():
    x = nd.zeros((2, 2), dtype="int32")
    x[:] = [1.9, 2]
    x[0] = nd.full((1, 1, 1), -3.9)
    assert items(x) == [[-3, -3], [1, 2]]
    x[:] = nd.array([[4], [5]])
    assert items(x) == [[4, 4], [5, 5]]
    with pytest.raises(ValueError, match=r"shape \(2, 1\) to a selection of shape \(2,\)"):
        x[:, 0] = nd.ones((2, 1))


def test_overlapping_assignment_reads_before_it_writes():
    x = ramp(4)
    x[1:] = x[:-1]
    assert items(x) == [0, 0, 1, 2]


def test_float_indices_truncate_and_a_mask_is_read_as_positions():
    x = ramp(3)
    assert items(x[nd.array([1.9, -1])]) == [1, 2]
    assert items(x[x > 0]) == [0, 1, 1]


def test_repeated_indices_add_their_gradients():
    x = ramp(3)
    x.attach_grad()
    with autograd.record():
        y = x[[0, 0, 2]]
    y.backward()
    assert items(x.grad) == [2, 0, 1]


def test_an_empty_selection_reads_and_writes_nothing():
    x = ramp(2, 3)
    x[1:1] = 9
    assert (x[5:].shape, x[:, 1:1].shape, items(x)) == ((0, 3), (2, 0), [[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize(
    "key", [2, -3, S[:, 3], S[0, 0, 0], S[[2]], S[2:1], S[..., ...], S[[0, 1], [0, 1, 2]]]
)
def test_a_bad_index_raises_an_index_error(key):
    with pytest.raises(IndexError) as caught:
        ramp(2, 3)[key]
    assert isinstance(caught.value, MXNetError)


@pytest.mark.parametrize("key", [1.0, "a", S[::0], S[0.5:]])
def test_a_key_of_the_wrong_kind_raises(key):
    with pytest.raises(MXNetError):
        ramp(2, 3)[key]
