import pytest

from tests.training import optimizers
from tests.training.scenario import replay

FAMILIES = [optimizers]


@pytest.mark.parametrize(
    ("family", "name"),
    [pytest.param(family, name, id=name) for family in FAMILIES for name in family.SCENARIOS],
)
def test_a_scenario_gives_what_mxnet_gave(family, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replay(family, name)
