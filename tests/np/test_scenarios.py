import pytest

import mxjax
from tests.compat import scenario
from tests.np import scenarios


@pytest.mark.parametrize("name", [name for name in scenarios.SCENARIOS if name != "errors"])
def test_results_are_mxnets(name):
    scenario.replay(scenarios, name)


def test_errors_can_be_caught_as_mxnets_are():
    raised = scenario.run(scenarios.SCENARIOS["errors"], mxjax)
    expected = scenario.recorded(scenarios)["errors"]
    assert raised.keys() == expected.keys()
    assert {line: kinds for line, kinds in expected.items() if not set(kinds) <= set(raised[line])} == {}
