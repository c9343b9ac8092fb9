import pytest

from mxjax.gluon import contrib


@pytest.mark.parametrize(("rollover", "indices"), [(False, [0, 3, 6]), (True, [0, 3, 6, 1, 4, 2, 5])])
def test_interval_sampler(rollover, indices):
    sampler = contrib.data.IntervalSampler(7, 3, rollover)
    assert (list(sampler), len(sampler)) == (indices, len(indices))
