"""Programs that run on either MXNet or mxjax, and the comparison of what they return.

A family is a module with `SCENARIOS`, which maps names to functions of the `mx` module. What MXNet returned
is in the JSON file beside it. To record, run from the checkout, with a Python that has MXNet 1.9.1:

python -m tests.compat.scenario tests/metric/scenarios.py
"""

import contextlib
import importlib
import json
import os
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np


def numbers(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-2, 2, shape).astype("float32")


def named_array(mx, name, shape, low=-1.0, high=1.0):
    """An array that depends only on its name."""
    return mx.nd.array(np.random.RandomState(zlib.crc32(name.encode())).uniform(low, high, shape))


def fill(mx, block):
    """Give every parameter values that depend only on its path."""
    for path, param in block._collect_params_with_prefix().items():
        scale = min(1, 2 / np.sqrt(np.prod(param.shape[1:])))
        bounds = (0.5, 1.5) if path.endswith(("var", "gamma")) else (-scale, scale)
        param.set_data(named_array(mx, path, param.shape, *bounds))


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
    with (
        warnings.catch_warnings(),
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mx.name.NameManager(),
    ):
        warnings.simplefilter("ignore", UserWarning)
        warnings.filterwarnings("ignore", ".*FeedForward")
        return plain(scenario(mx))


def assert_same(found, expected, path="", rtol=1e-4, atol=1e-6, ordered=False):
    """Compare plain data. With `ordered`, dicts must also have their keys in the same order."""
    if isinstance(expected, dict):
        assert list(found) == list(expected) if ordered else sorted(found) == sorted(expected), path
        for key, item in expected.items():
            # One unit in the last place of float16 is up to 1e-3 of the value.
            item_rtol = 2e-3 if key.endswith("float16") else rtol
            assert_same(found[key], item, f"{path}/{key}", item_rtol, atol, ordered)
    elif isinstance(expected, list):
        assert isinstance(found, list) and len(found) == len(expected), path
        for i, item in enumerate(expected):
            assert_same(found[i], item, f"{path}/{i}", rtol, atol, ordered)
    elif isinstance(expected, float):
        assert isinstance(found, int | float), path
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, err_msg=path)
    else:
        assert found == expected, path


def recorded(family):
    return json.loads(Path(family.__file__).with_suffix(".json").read_text())


def replay(family, name, **strictness):
    import mxjax

    assert_same(run(family.SCENARIOS[name], mxjax), recorded(family)[name], name, **strictness)


def record(path):
    family = importlib.import_module(".".join(path.with_suffix("").parts))
    if not getattr(family, "NEEDS_ONEDNN", False):
        # The oneDNN kernels give no gradient to the bias of a layer whose weight is fixed.
        os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0")
    import mxnet

    lines = [f"{json.dumps(name)}: {json.dumps(run(each, mxnet))}" for name, each in family.SCENARIOS.items()]
    path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    (argument,) = sys.argv[1:]
    record(Path(argument))
