"""Each short form against MXNet's recorded answers. The default is a sample; `--all-cases` runs them all."""

import zlib

import pytest

pytest.importorskip("flax.nnx", exc_type=ImportError)
from mxjax.export.flax.builder import RULES
from tests.export.flax_modules import attempt, is_feature_map, is_writable, known_gap
from tests.export.operators import TRIALS

WITHOUT_LAYERS = ("Convolution", "FullyConnected", "Embedding", "LeakyReLU")
"""These have a second form, for weights that are computed or shared."""


def pytest_generate_tests(metafunc):
    if "trial" not in metafunc.fixturenames:
        return
    runs = {}
    for name, trials in TRIALS.items():
        is_short = trials[0].node.operator in RULES
        for i, trial in enumerate(filter(is_writable, trials if is_short else trials[:1])):
            runs[f"{name}-{i}"] = trial, {}
            if is_short and any(map(is_feature_map, trial.arrays)):
                runs[f"{name}-{i}-last"] = trial, dict(channels_last=True)
            if name in WITHOUT_LAYERS:
                runs[f"{name}-{i}-loose"] = trial, dict(with_weights=False)
    if not metafunc.config.getoption("--all-cases"):
        runs = {key: run for key, run in runs.items() if zlib.crc32(key.encode()) % 30 == 0}
    metafunc.parametrize(("trial", "options"), runs.values(), ids=runs)


@pytest.mark.filterwarnings("ignore")
def test_the_source_gives_mxnets_answer(trial, options):
    result, fault = attempt(trial, **options)
    if reason := fault and known_gap(trial):
        pytest.xfail(reason)
    assert not fault, f"{fault}\n{result.text}"


def test_every_short_form_has_a_trial():
    assert {operator.name for operator in RULES} <= TRIALS.keys()
