"""Programs that run on either MXNet or mxjax, and the comparison of what they return.

A family is a module here with `SCENARIOS`, which maps names to functions of the `mx` module.
To record a family, run this where MXNet 1.9.1 is installed:

    python -m tests.training.scenario optimizers
"""

import contextlib
import importlib
import json
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).resolve().parent / "recorded"


def numbers(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-2, 2, shape).astype("float32")


def plain(value):
    """`value` as JSON data. An array becomes its storage type, dtype and items."""
    if hasattr(value, "asnumpy"):
        return {f"{value.stype} {np.dtype(value.dtype).name}": value.asnumpy().tolist()}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def run(scenario, mx):
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        warnings.simplefilter("ignore", UserWarning)
        warnings.filterwarnings("ignore", ".*FeedForward")
        return plain(scenario(mx))


def assert_same(found, expected, path="", rtol=1e-4):
    if isinstance(expected, dict):
        assert sorted(found) == sorted(expected), path
        for key, item in expected.items():
            # One unit in the last place of float16 is up to 1e-3 of the value.
            assert_same(found[key], item, f"{path}/{key}", 2e-3 if key.endswith("float16") else rtol)
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for i, item in enumerate(expected):
            assert_same(found[i], item, f"{path}/{i}", rtol)
    elif isinstance(expected, float):
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-6, err_msg=path)
    else:
        assert found == expected, path


def replay(family, name):
    import mxjax

    recorded = json.loads((RECORDED / f"{family.__name__.rpartition('.')[2]}.json").read_text())
    assert_same(run(family.SCENARIOS[name], mxjax), recorded[name])


def record(family):
    # The MKL-DNN kernels give no gradient to the bias of a layer whose weight is fixed.
    os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0")
    import mxnet

    scenarios = importlib.import_module(f"tests.training.{family}").SCENARIOS
    lines = [f"{json.dumps(name)}: {json.dumps(run(each, mxnet))}" for name, each in scenarios.items()]
    (RECORDED / f"{family}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(argument)
