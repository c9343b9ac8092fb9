"""What a process must survive: forks, signals, and results that do not fit in memory."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from mxjax._core.eager.cells import Cell
from mxjax._core.runtime.compiling import Uninterrupted

FORKED = """
import multiprocessing
import numpy as np
import mxjax as mx

model, net = mx.load(mx.demo.PREFIX), mx.gluon.nn.Conv2D(4, 3)
images = np.random.default_rng(0).random((3, 1, 8, 8), "float32")
net.initialize()
net.hybridize()

def compute(_):
    large = np.asarray(mx.nd.ones((2000, 1000)).asjax())[5, 5]
    return np.asarray(model(images)[0]).sum(0), net(mx.nd.array(images)).asnumpy().sum(), large

def needs_xla(which):
    try:
        model.apply(model.params, model.state, {"data": images}) if which else mx.ops.erf(images)
    except mx.base.MXNetError as error:
        return str(error)

with mx.execution("compiled"):
    expected = compute(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for found, wanted in zip(pool.apply_async(compute, [0]).get(60), expected):
            np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)
        print(pool.map_async(needs_xla, [0, 1]).get(60))
"""

TOO_LARGE = """
import mxjax as mx
for mode in "interpreted", "compiled":
    try:
        with mx.execution(mode):
            (mx.nd.ones((10**7, 1)) - mx.nd.ones(10**7)).asnumpy()
    except mx.base.MXNetError as error:
        print("memory" in str(error))
print(mx.nd.ones(2).sum().asscalar())
"""


def output_of(program):
    return subprocess.check_output([sys.executable, "-W", "ignore", "-c", program], text=True, timeout=200)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_computes_without_xla_and_says_when_it_cannot():
    assert output_of(FORKED).count("'spawn'") == 2


def test_a_result_that_does_not_fit_in_memory_raises():
    assert output_of(TOO_LARGE).split() == ["True", "True", "2.0"]


@pytest.fixture(autouse=True)
def _ctrl_c_interrupts():
    """A shell's background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_signal_waits_for_the_end_of_the_block_and_its_handler_comes_back():
    before, steps = signal.getsignal(signal.SIGINT), []
    with pytest.raises(KeyboardInterrupt), Uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
    assert steps == ["finished"]
    assert signal.getsignal(signal.SIGINT) is before


UPDATER = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
WRITES = {
    "update": lambda x: UPDATER(0, nd.ones(x.shape), x),
    "out": lambda x: x.__iadd__(1),
    "index": lambda x: x.__setitem__((slice(None), 1), 5),
    "view": lambda x: x[2].__iadd__(1),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_ctrl_c_just_after_a_buffer_was_donated_leaves_every_array_readable(write, compiled, monkeypatch):
    x, store = nd.ones((256, 256)) * 1, Cell.write
    write(x)
    write(x)
    assert x.handle.can_donate()

    def interrupted(cell, value, **options):
        signal.raise_signal(signal.SIGINT)
        store(cell, value, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Cell, "write", interrupted)
        write(x)
    assert all(np.isfinite(array.asnumpy()).all() for array in (x, *UPDATER.states.values()))
    write(x)
