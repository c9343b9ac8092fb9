import jax
import numpy as np
import pytest

from mxjax import MXNetError, ops

EVEN = np.zeros((3, 1, 3), "float32")


@jax.jit
def ctc_and_gradient(label):
    return jax.value_and_grad(lambda x: ops.ctc_loss(x, label)[0])(EVEN)


def test_ctc_of_no_labels_is_the_cost_of_all_blanks():
    loss, gradient = ctc_and_gradient(np.int32([[0, 0, 0]]))
    assert loss == pytest.approx(3 * np.log(3))
    np.testing.assert_allclose(gradient[:, 0], [[-2 / 3, 1 / 3, 1 / 3]] * 3, rtol=1e-5)


def test_ctc_of_labels_that_cannot_fit_is_zero_with_a_zero_gradient():
    loss, gradient = ctc_and_gradient(np.int32([[1, 1, 1]]))
    np.testing.assert_array_equal([loss, *gradient.ravel()], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.ctc_loss(EVEN, np.int32([[1, 5]])), "label 5 is out of range for 3 classes"),
        (lambda: ops.ctc_loss(EVEN, np.int32([[1, 2, 1, 2]])), "4 labels cannot fit in 3 steps"),
        (lambda: ops.softmax_cross_entropy(EVEN[0], np.float32([-1])), "label -1 is out of range"),
        (lambda: ops.softmax_cross_entropy(EVEN, np.zeros(3)), "data must have 2 dimensions"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()
