"""Writes the samples in tests/data/states, with the library that is named:

python -m tests.optimizer.state_files mxnet
"""

import importlib
import sys
from pathlib import Path

import numpy as np

from tests.compat.scenario import numbers

FOLDER = Path(__file__).parents[1] / "data" / "states"


def weights(mx):
    dense = mx.nd.array(numbers(3, 2))
    return {0: dense, 1: dense.astype("float16"), "rows": dense.tostype("row_sparse")}


def trained(mx):
    """An updater after three steps."""
    schedule = mx.lr_scheduler.MultiFactorScheduler([1, 3], 0.5)
    optimizer = mx.optimizer.Adam(np.float64(0.5), beta1=0.8, lr_scheduler=schedule, multi_precision=True)
    updater, arrays = mx.optimizer.get_updater(optimizer), weights(mx)
    for _ in range(3):
        for index, grad in weights(mx).items():
            updater(index, grad, arrays[index])
    return updater


if __name__ == "__main__":
    name = sys.argv[1]
    updater = trained(importlib.import_module(name))
    stem = {"mxnet": "mxnet_1.9.1", "mxjax": "version_1"}[name]
    for suffix, with_optimizer in (("", False), ("_optimizer", True)):
        with open(FOLDER / f"{stem}{suffix}.states", "xb") as stream:  # the samples must never change
            stream.write(updater.get_states(with_optimizer))
