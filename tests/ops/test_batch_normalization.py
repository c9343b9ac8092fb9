import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

from mxjax import MXNetError, ops

DATA = np.float32([[1], [5]])
PARAMETERS = np.float32([[2], [0], [0], [1]])  # gamma, beta, moving mean, moving variance


def test_only_training_returns_moving_statistics_with_the_biased_variance():
    _, mean, variance = ops.batch_norm(DATA, *PARAMETERS, training=True)
    np.testing.assert_allclose([mean, variance], [[0.3], [1.3]], rtol=1e-6)
    assert ops.batch_norm(DATA, *PARAMETERS, training=True, use_global_stats=True).shape == (2, 1)


def test_fix_gamma_puts_one_in_place_of_gamma():
    np.testing.assert_allclose(ops.batch_norm(DATA, *PARAMETERS, eps=0), DATA)


def test_v1_shows_the_variance_itself():
    output, mean, variance, *_ = ops.batch_norm_v1(
        DATA, *PARAMETERS, eps=0, output_mean_var=True, training=True
    )
    np.testing.assert_allclose([*output, mean, variance], [[-1], [1], [3], [4]], rtol=1e-6)


def test_variance_survives_a_large_mean():
    output = ops.batch_norm(DATA + 1e5, *PARAMETERS, eps=0, training=True)[0]
    np.testing.assert_allclose(output, [[-1], [1]], rtol=1e-6)


def test_training_has_second_derivatives_in_both_modes():
    random = np.random.RandomState(0)

    @jax.jit
    def normalize(data, gamma):
        return ops.batch_norm(data, gamma, gamma, *jnp.ones((2, 2)), fix_gamma=False, training=True)[0]

    with jax.enable_x64(True):
        check_grads(normalize, (random.randn(4, 2), random.randn(2)), order=2)


def test_sync_batch_norm_refuses_to_train_on_one_part_of_a_batch():
    with pytest.raises(MXNetError, match="ndev=2"):
        ops.sync_batch_norm(DATA, *PARAMETERS, key="bn", ndev=2, training=True)
    np.testing.assert_allclose(ops.sync_batch_norm(DATA, *PARAMETERS, key="bn", ndev=2, eps=0), DATA)


def test_half_precision_data_needs_float32_parameters():
    assert ops.batch_norm(DATA.astype(jnp.bfloat16), *PARAMETERS).dtype == jnp.bfloat16
    with pytest.raises(MXNetError, match="gamma has dtype float16, but float32 is needed"):
        ops.batch_norm(DATA.astype("float16"), *PARAMETERS.astype("float16"))
