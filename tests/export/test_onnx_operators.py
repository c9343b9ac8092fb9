"""Operators under ONNX Runtime give MXNet's recorded answers: a sample, or all under `--all-cases`."""

import numpy as np
import onnxruntime
import pytest

import mxjax as mx
from mxjax.export.onnx.rules import LAYERS
from tests.export.operators import TRIALS, session
from tests.ops.test_samplers import DISTRIBUTIONS, assert_follows

STRIDE = 11
REFUSED = ("_npi_eig", "_npi_eigvals", "_contrib_calibrate_entropy")


def pytest_generate_tests(metafunc):
    if "trial" not in metafunc.fixturenames:
        return
    trials = {f"{name}-{i}": trial for name, own in TRIALS.items() for i, trial in enumerate(own)}
    if not metafunc.config.getoption("--all-cases"):
        sample = {*list(trials)[::STRIDE], *(f"{name}-0" for name in (*LAYERS, *REFUSED))}
        trials = {name: trial for name, trial in trials.items() if name in sample}
    metafunc.parametrize("trial", trials.values(), ids=trials)


def test_an_operator_gives_mxnets_answer_or_is_refused(trial):
    node = trial.node
    if node.op in REFUSED or node.operator.is_host_step(node.settings):
        assert node.op not in mx.onnx.get_operator_support()
        with pytest.raises(mx.MXNetError, match=rf"cannot export 1 node to ONNX:\s+node \({node.op}\)"):
            trial.exported()
    else:
        assert not trial.fault(trial.exported())


@pytest.mark.parametrize("name", ["uniform", "normal", "gamma", "poisson"])
def test_a_sampler_follows_its_distribution(name):
    parameters, distribution = DISTRIBUTIONS[name][0]
    symbol = getattr(mx.sym.random, f"{name}_like")(mx.sym.var("data"), **parameters)
    onnxruntime.set_seed(1)
    runner = session(mx.export.to_onnx(mx.load(symbol, {}), {"data": (1,)}))
    first, second = (runner.run(None, {"data": np.zeros(1000, "float32")})[0] for _ in range(2))
    assert (first != second).any()
    assert_follows(first, distribution)
