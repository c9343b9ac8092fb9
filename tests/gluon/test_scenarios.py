import pytest

from tests.compat.scenario import replay
from tests.gluon import scenarios


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_names_texts_and_values_are_mxnets(name):
    replay(scenarios, name, rtol=0, atol=1e-5)
