import pytest

from tests.training import metrics, modules, optimizers, stores
from tests.training.scenario import replay

FAMILIES = [optimizers, metrics, stores, modules]


@pytest.mark.parametrize(
    ("family", "name"),
    [pytest.param(family, name, id=name) for family in FAMILIES for name in family.SCENARIOS],
)
def test_a_scenario_gives_what_mxnet_gave(family, name):
    replay(family, name)
