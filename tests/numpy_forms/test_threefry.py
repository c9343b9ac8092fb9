"""NumPy's Threefry gives JAX's bits."""

import jax
import numpy as np
import pytest
import scipy.special

from mxjax._core import threefry

WORDS = np.array([0xFFFFFFF0, 0x9E3779B9], np.uint32)


def jax_key():
    return jax.random.wrap_key_data(WORDS)


@pytest.mark.parametrize("data", [0, 5, 2**32 - 1])
def test_fold_in_gives_jaxs_key(data):
    wanted = jax.random.key_data(jax.random.fold_in(jax_key(), np.uint32(data)))
    np.testing.assert_array_equal(threefry.fold_in(WORDS, data), np.asarray(wanted), strict=True)


def test_split_gives_jaxs_keys():
    wanted = np.asarray(jax.random.key_data(jax.random.split(jax_key(), 70)))
    for count in (0, 1, 2, 64, 70):
        np.testing.assert_array_equal(threefry.split(WORDS, count), wanted[:count], strict=True)


@pytest.mark.parametrize("width", [8, 32, 64])
def test_random_bits_are_jaxs(width):
    with jax.enable_x64(True):
        wanted = np.asarray(jax.random.bits(jax_key(), (threefry.CHUNK + 3,), f"uint{width}"))
    for shape in [(), (0, 2), (3, 5), (10, 10), wanted.shape]:
        found = threefry.random_bits(WORDS, width, shape)
        np.testing.assert_array_equal(found, wanted[: found.size].reshape(shape), strict=True)


def test_erf_inv_is_exact_to_the_last_few_bits():
    x = np.append(np.linspace(-1, 1, 50_001), [1 - 2**-24, 2, np.nan]).astype(np.float32)
    np.testing.assert_allclose(threefry.erf_inv(x), scipy.special.erfinv(x.astype(np.float64)), rtol=5e-7)
