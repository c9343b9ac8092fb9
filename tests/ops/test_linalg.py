import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mxjax import ops
from mxjax._core.errors import MXNetError


@pytest.mark.parametrize(
    ("function", "matrix", "cause"),
    [
        (ops.linalg_potrf, [[1, 2], [2, 1]], "not positive definite"),
        (ops.linalg_potri, [[1, 0], [2, 0]], "singular"),
        (ops.linalg_inverse, [[1, 2], [2, 4]], "singular"),
        (ops.linalg_det, [[1, 2]], "square"),
        (ops.linalg_gelqf, [[1], [2]], "no more rows than columns"),
        (ops.linalg_maketrian, [1, 2], "do not fill a triangle"),
    ],
)
def test_an_unsuitable_matrix_raises(function, matrix, cause):
    with pytest.raises(MXNetError, match=cause):
        function(np.array(matrix, "float32"))


def test_repeated_eigenvalues_have_a_finite_gradient():
    gradient = jax.jit(jax.grad(lambda a: ops.linalg_syevd(a)[1].sum()))
    assert_allclose(gradient(np.eye(2, dtype="float32")), np.eye(2))


def test_det_has_a_second_derivative():
    hessian = jax.jit(jax.hessian(lambda a: ops.linalg_det(a)[0]))(np.array([[1, 2], [3, 4]], "float32"))
    assert_allclose(hessian.reshape(4, 4), np.diag([1, -1, -1, 1])[::-1], atol=1e-5)


@pytest.mark.parametrize("function", [ops.batch_dot, ops.linalg_gemm2])
def test_batches_do_not_broadcast(function):
    with pytest.raises(MXNetError, match="batch"):
        function(np.ones((1, 2, 2), "float32"), np.ones((3, 2, 2), "float32"))
