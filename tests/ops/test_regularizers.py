import jax
import numpy as np

from mxjax import ops


def test_sparseness_penalty_uses_the_average_after_this_batch():
    def run(data):
        output, average = ops.identity_attach_kl_sparse_reg(
            data, np.float32([0.5, 0.3]), penalty=1, training=True
        )
        return output.sum(), average

    gradient, average = jax.grad(run, has_aux=True)(np.float32([[0.2, 0.4], [0.6, 0.8]]))
    np.testing.assert_allclose(average, [0.49, 0.33], rtol=1e-6)
    np.testing.assert_allclose(gradient, [[2.56062, 2.04025]] * 2, rtol=1e-5)  # from MXNet's executor
