import numpy as np
import pytest

import mxjax as mx
from tests.networks.scenario import FAMILIES, recorded, run, scenarios


def assert_same(got, want, path):
    if isinstance(want, dict) and "items" in want:
        assert got["shape"] == want["shape"], path
        np.testing.assert_allclose(got["items"], want["items"], rtol=1e-4, atol=1e-5, err_msg=path)
    elif isinstance(want, dict):
        assert list(got) == list(want), path
        for key in want:
            assert_same(got[key], want[key], f"{path}/{key}")
    elif isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), path
        for i, pair in enumerate(zip(got, want)):
            assert_same(*pair, f"{path}/{i}")
    else:
        assert got == want, path


@pytest.mark.parametrize(("family", "name"), [(each, name) for each in FAMILIES for name in scenarios(each)])
def test_matches_mxnet(family, name):
    assert_same(run(mx, scenarios(family)[name]), recorded(family)[name], name)
