import json

import pytest

import mxjax
from tests.gluon.scenarios import RECORDED, SCENARIOS, run


def approximately(expected):
    if isinstance(expected, list):
        return list(map(approximately, expected))
    return pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected


@pytest.mark.parametrize("name", SCENARIOS)
def test_names_texts_and_values_are_mxnets(name):
    assert run(name, mxjax) == approximately(json.loads(RECORDED.read_text())[name])
