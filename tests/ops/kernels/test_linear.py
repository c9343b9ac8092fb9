import jax
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.kernels.linear import linear


@pytest.mark.parametrize("count", [1, 3, 70])
def test_values_and_gradients_are_those_of_the_plain_product(count):
    random = np.random.RandomState(0)
    rows, weight, cotangent = (random.randn(*s).astype("float32") for s in [(count, 5), (80, 5), (count, 80)])
    output, pullback = jax.vjp(linear, rows, weight)
    wanted = rows @ weight.T, cotangent @ weight, cotangent.T @ rows
    for got, want in zip((output, *pullback(cotangent)), wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=2e-5)


@pytest.mark.parametrize(("platform", "asks"), [("cpu", False), ("cuda", True), ("tpu", True)])
def test_only_accelerators_are_asked_for_precision_in_a_product_with_a_vector(platform, asks):
    traced = jax.jit(ops.dot).trace(np.ones((4, 3), "float32"), np.ones(3, "float32"))
    assert ("HIGH" in traced.lower(lowering_platforms=(platform,)).as_text()) == asks
