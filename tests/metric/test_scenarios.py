import pytest

from tests.compat.scenario import replay
from tests.metric import scenarios


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_a_scenario_gives_what_mxnet_gave(name):
    replay(scenarios, name)
