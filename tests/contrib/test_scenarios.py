import pytest

import mxjax as mx
from mxjax.contrib.svrg_optimization.svrg_module import SVRGModule
from tests.compat.scenario import numbers, replay
from tests.contrib import scenarios


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_a_scenario_gives_what_mxnet_gave(name):
    replay(scenarios, name)


def test_an_svrg_step_at_the_snapshot_follows_the_full_gradient():
    """In MXNet, a second snapshot adds the first one's gradient to its own."""
    symbol, _, params = scenarios.regression(mx)
    data, labels = numbers(8, 3), numbers(8, 1, seed=1)
    batches, module = mx.io.NDArrayIter(data, labels, 4), SVRGModule(symbol, update_freq=1)
    module.bind(batches.provide_data, batches.provide_label)
    module.set_params(params, {})
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    for _ in range(2):
        module.update_full_grads(batches)
    batches.reset()
    module.forward_backward(batches.next())
    module.update()
    weight, bias = params["fc_weight"].asnumpy(), params["fc_bias"].asscalar()
    expected = bias - (data @ weight.T + bias - labels).mean()
    assert module.get_params()[0]["fc_bias"].asscalar() == pytest.approx(expected, rel=1e-5)
