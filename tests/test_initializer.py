import logging

import numpy as np
import pytest

import mxjax as mx
from mxjax import init, nd
from tests import initializer_scenarios
from tests.compat.scenario import replay


def filled(initializer, shape, name="weight", **attrs):
    array = nd.zeros(shape)
    initializer(init.InitDesc(name, attrs), array)
    return array.asnumpy()


@pytest.mark.parametrize(
    "initializer, deviation",
    [
        (init.Uniform(3), 3**0.5),
        (init.Normal(2), 2),
        (init.Xavier(), (1 / 300) ** 0.5),
        (init.Xavier("gaussian", "in", 2), (2 / 200) ** 0.5),
        (init.MSRAPrelu("out", 1), (1 / 400) ** 0.5),
    ],
)
def test_random_weights_have_their_scale(initializer, deviation):
    mx.random.seed(0)
    weights = filled(initializer, (100, 50, 2, 2))
    assert (weights.mean() / deviation, weights.std() / deviation) == pytest.approx((0, 1), abs=0.02)


def test_draws_follow_the_seed():
    draws = []
    for _ in range(2):
        mx.random.seed(1)
        draws.append([filled(init.Normal(), 3).tolist() for _ in range(2)])
    assert draws[0] == draws[1] and draws[0][0] != draws[0][1]


def test_orthogonal_rows_or_columns():
    wide, tall = (
        filled(init.Orthogonal(2), (2, 3, 2)).reshape(2, 6),
        filled(init.Orthogonal(2, "normal"), (5, 2)),
    )
    np.testing.assert_allclose([wide @ wide.T, tall.T @ tall], [4 * np.eye(2)] * 2, atol=1e-5)


def test_a_variables_own_initializer_wins_and_is_logged(caplog):
    with caplog.at_level(logging.INFO):
        found = filled(init.Zero().set_verbosity(True), 1, "x", __init__=init.Constant(3).dumps())
    assert found == 3 and "Initialized x as" in caplog.text and caplog.text.endswith("3.0\n")


def test_fused_rnn_sets_the_forget_gates_biases():
    found = filled(init.FusedRNN(init.One(), 1, 1, "lstm", forget_bias=2), 16)
    assert found.tolist() == [1] * 8 + [0, 2, 0, 0] * 2


def test_a_plain_name_gets_the_older_rules():
    array = nd.zeros(6)
    with pytest.warns(DeprecationWarning):
        init.Normal()("stn_loc_bias", array)
    assert array.asnumpy().tolist() == [1, 0, 0, 0, 1, 0]


def test_what_cannot_be_filled_raises():
    with pytest.raises(ValueError, match="Unknown initialization pattern for state"):
        filled(init.One(), 1, "state")
    with pytest.raises(ValueError, match="at least 2 axes"):
        filled(init.Xavier(), 3)
    with pytest.raises(ValueError, match="matches no pattern"):
        filled(init.Mixed(["bias"], [init.One()]), 1)
    with pytest.raises(AssertionError, match="saved as"):
        filled(init.Load({"weight": nd.ones(2)}), 1)


@pytest.mark.parametrize("name", initializer_scenarios.SCENARIOS)
def test_fixed_patterns_and_json_are_mxnets(name):
    replay(initializer_scenarios, name, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: init.Mixed(".*", init.One()), "list of initializers, not One"),
        (lambda: init.Mixed([".*"], [init.One]), "write One\\(\\)"),
        (lambda: init.Load({}, init.One), "write One\\(\\)"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
