import numpy as np
import pytest

from mxjax import MXNetError, nd
from mxjax.gluon import loss
from tests.compat.scenario import replay
from tests.gluon import loss_scenarios


def test_full_poisson_loss_adds_nothing_for_counts_up_to_one():
    value = loss.PoissonNLLLoss(compute_full=True)(nd.zeros((1, 2)), nd.array([[0, 1]]))
    assert value.asscalar() == 1


def test_sdml_applies_its_weight_when_hybridized():
    x, weighted = nd.array([[1, 2], [3, 1], [0, 1]]), loss.SDMLLoss(weight=2)
    weighted.hybridize()
    np.testing.assert_allclose(weighted(x, x).asnumpy(), 2 * loss.SDMLLoss()(x, x).asnumpy(), rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: loss.LogisticLoss(label_format="bits"), "label_format"),
        (lambda: loss.CTCLoss(layout="NCT"), "layout"),
        (lambda: loss._apply_weighting(nd, nd.ones(1), nd.ones(1)), "must be a number"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


@pytest.mark.parametrize("name", loss_scenarios.SCENARIOS)
def test_values_and_gradients_are_mxnets(name):
    replay(loss_scenarios, name, atol=1e-5, ordered=True)
