import pytest

from tests.compat.scenario import replay
from tests.gluon.model_zoo import scenarios


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_a_scenario_gives_what_mxnet_gave(name):
    replay(scenarios, name, atol=1e-5, ordered=True)
