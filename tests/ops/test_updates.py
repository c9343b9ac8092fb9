import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError

ONES = np.ones(2, "float32")


def test_a_new_rate_or_step_count_does_not_trace_again():
    traces = []

    @jax.jit
    def step(lr, t):
        traces.append(lr)
        return ops.multi_lamb_update(*[ONES] * 4, learning_rates=(lr,), wds=(0,), step_count=(t,))[0]

    np.testing.assert_allclose([step(0.1, 1), step(0.5, 2)], [[0.9, 0.9], [0.5, 0.5]], rtol=1e-5)
    assert len(traces) == 1


def test_the_master_weight_keeps_steps_too_small_for_float16():
    half = ONES.astype("float16")
    weight, weight32 = ops.mp_sgd_update(half, half, ONES, lr=1e-4)
    np.testing.assert_array_equal(weight, half, strict=True)
    np.testing.assert_allclose(weight32, [0.9999, 0.9999], rtol=1e-6)


def test_epsilon_does_not_vanish_in_float16():
    zeros = np.zeros(2, "float16")
    weight, _, _ = ops.adam_update(zeros + 1, zeros, zeros, zeros, lr=0.1)
    np.testing.assert_array_equal(weight, zeros + 1, strict=True)


@pytest.mark.parametrize("scale", [0, np.inf, np.nan])
def test_adamw_skips_a_step_whose_scale_overflowed(scale):
    results = ops.adamw_update(ONES, ONES, 2 * ONES, 3 * ONES, jnp.array([scale], "float32"), lr=0.1, eta=1)
    np.testing.assert_array_equal(results, [[1, 1], [2, 2], [3, 3]])


def test_nag_decays_the_momentum_with_the_old_weight():
    weight, mom = ops.nag_mom_update(2 * ONES, ONES, 0 * ONES, lr=0.1, wd=0.5, momentum=0.9)
    np.testing.assert_allclose([weight[0], mom[0]], [1.62, -0.2], rtol=1e-6)
    half = ONES.astype("float16")
    _, mom, weight32 = ops.mp_nag_mom_update(2 * half, half, 0 * ONES, 2 * ONES, lr=0.1, wd=0.5, momentum=0.9)
    np.testing.assert_allclose([weight32[0], mom[0]], [1.62, -0.2], rtol=1e-6)


def test_group_adagrad_takes_its_history_as_a_vector():
    weight = np.arange(4, dtype="float32").reshape(2, 2)
    weight, history = ops.group_adagrad_update(weight, weight, ONES, lr=0.5)
    np.testing.assert_allclose(weight, [[0, 0.59175], [1.63485, 2.45228]], atol=1e-5)
    np.testing.assert_array_equal(history, [1.5, 7.5])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ops.sgd_update(ONES, ONES[:1], lr=1), r"grad has shape \(1,\)"),
        (lambda: ops.sgd_update([1], [1], lr=1), "floating-point"),
        (lambda: ops.mp_sgd_update(*[ONES.astype("float16")] * 3, lr=1), "weight32 has dtype float16"),
        (lambda: ops.multi_sgd_update(ONES, ONES, ONES, lrs=(1,), wds=(0,)), "takes 2 inputs"),
        (lambda: ops.multi_sgd_update(ONES, ONES, lrs=(1, 1), wds=(0,)), "1 values of lr, not 2"),
        (lambda: ops.lamb_update_phase2(ONES, ONES, ONES, ONES, lr=1), "r1 must hold one number"),
        (lambda: ops.sparse_adagrad_update(ONES, ONES, ONES, lr=1, wd=0.1), "no weight decay"),
    ],
)
def test_bad_call_names_its_cause(call, cause):
    with pytest.raises(MXNetError, match=cause):
        call()
