"""A scenario is a function of `mx` that returns what it saw: on MXNet to record, and on mxjax to test.

To record, run from the checkout, with a Python that has MXNet 1.9.1:

python -m tests.networks.scenario [FAMILY ...]
"""

import importlib
import json
import os
import sys
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (HERE / "scenarios").glob("[a-z]*.py"))


def scenarios(family):
    return importlib.import_module(f"tests.networks.scenarios.{family}").SCENARIOS


def recorded(family):
    return json.loads((HERE / "recorded" / f"{family}.json").read_text())


def numbers(mx, name, shape, low=-1.0, high=1.0):
    """An array that depends only on its name."""
    return mx.nd.array(np.random.RandomState(zlib.crc32(name.encode())).uniform(low, high, shape))


def fill(mx, block):
    """Give every parameter values that depend only on its path."""
    for path, param in block._collect_params_with_prefix().items():
        scale = min(1, 2 / np.sqrt(np.prod(param.shape[1:])))
        bounds = (0.5, 1.5) if path.endswith(("var", "gamma")) else (-scale, scale)
        param.set_data(numbers(mx, path, param.shape, *bounds))


def plain(value):
    """`value` as JSON data."""
    if hasattr(value, "asnumpy"):
        return {"shape": list(value.shape), "items": [float(f"{x:.7g}") for x in value.asnumpy().flat]}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def run(mx, scenario):
    with mx.name.NameManager():
        return plain(scenario(mx))


def main(families):
    os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0")
    import mxnet

    for family in families:
        lines = (f'"{name}": {json.dumps(run(mxnet, each))}' for name, each in scenarios(family).items())
        (HERE / "recorded" / f"{family}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1:] or FAMILIES)
