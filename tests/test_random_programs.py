import pytest

from tests import program_scenarios
from tests.compat.scenario import replay


@pytest.mark.parametrize("name", program_scenarios.SCENARIOS)
def test_a_program_gives_mxnets_results_before_and_after_hybridize(name, back_end):
    replay(program_scenarios, name, atol=program_scenarios.ATOL)
