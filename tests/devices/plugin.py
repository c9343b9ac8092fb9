"""`pytest --two-gpus=cpu` and `--two-gpus=gpu`: the tests on the host of `simulation.py`.

With `gpu`, the default context is `gpu(1)`, and the tests' `mx.cpu(0)` and `mx.cpu(1)` are `gpu(1)` and
`gpu(0)`. A test fails if the simulation's watch sees a fault while it runs.
"""

import fnmatch

import jax
import pytest

import mxjax as mx
from mxjax.gluon.contrib.estimator import estimator
from tests.devices import simulation
from tests.devices.exceptions import ON_A_GPU, ON_A_GPU_HOST


def pytest_configure(config):
    jax.config.update("jax_enable_compilation_cache", False)
    simulation.install()
    estimator.gpu = mx.current_context  # its default is gpu(0), wherever the test's network is
    if config.getoption("--two-gpus") == "gpu":
        mx.Context.default_ctx = mx.gpu(1)
        mx.cpu = lambda device_id=0: mx.gpu(1 - device_id % 2)
        for constructor in (mx.mod.Module.__init__, mx.mod.BucketingModule.__init__):
            usual = constructor.__defaults__
            constructor.__defaults__ = tuple(mx.gpu(1) if isinstance(x, mx.Context) else x for x in usual)


def pytest_collection_modifyitems(config, items):
    exceptions = ON_A_GPU_HOST | (ON_A_GPU if config.getoption("--two-gpus") == "gpu" else {})
    for item in items:
        for reason, patterns in exceptions.items():
            if any(fnmatch.fnmatchcase(item.nodeid, f"tests/*{pattern}*") for pattern in patterns.split()):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    finally:
        faults, simulation.faults[:] = simulation.faults[:], []
        if faults:
            pytest.fail(f"{len(faults)} placement faults. The first: {faults[0]}", pytrace=False)
