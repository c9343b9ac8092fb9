"""Gluon in NumPy mode: MXNet's answers, and the layers that MXNet runs only on classic arrays."""

import subprocess
import sys

import numpy as np
import pytest

import mxjax as mx
from mxjax import gluon
from mxjax.gluon import nn
from tests.compat.scenario import fill, numbers, replay
from tests.gluon import numpy_scenarios


@pytest.mark.parametrize("name", numpy_scenarios.SCENARIOS)
def test_it_gives_what_mxnet_gave(name):
    replay(numpy_scenarios, name)


def unrolled(cell):
    block = nn.HybridLambda(lambda F, x: cell.unroll(3, x, merge_outputs=True)[0])
    block.register_child(cell)
    return block


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda: nn.InstanceNorm(axis=2), [(2, 3, 2)]),
        (lambda: gluon.contrib.nn.PixelShuffle1D(2), [(1, 4, 2)]),
        (gluon.loss.HuberLoss, [(2, 3)] * 2),
        (gluon.loss.SDMLLoss, [(2, 3)] * 2),
        (gluon.loss.CosineEmbeddingLoss, [(2, 3), (2, 3), (2,)]),
        (lambda: unrolled(gluon.rnn.GRUCell(2)), [(2, 3, 2)]),
        (lambda: unrolled(gluon.rnn.LSTMCell(2)), [(2, 3, 2)]),
    ],
)
def test_every_layer_gives_its_classic_result(make, shapes, hybridized):
    inputs = [mx.nd.array(numbers(*shape, seed=i)) for i, shape in enumerate(shapes)]

    def result(inputs):
        block = make()
        block.initialize()
        block.hybridize(hybridized)
        block(*inputs)
        fill(mx, block)
        return block(*inputs)

    found = mx.use_np(result)([x.as_np_ndarray() for x in inputs])
    assert type(found) is mx.np.ndarray
    np.testing.assert_allclose(found.asnumpy(), result(inputs).asnumpy(), rtol=1e-6)


@mx.use_np
def test_clipping_scales_numpy_arrays_in_place():
    arrays = [mx.np.array([3.0]), mx.np.array(4.0)]
    assert gluon.utils.clip_global_norm(arrays, 1) == 5
    np.testing.assert_allclose([x.item() for x in arrays], [0.6, 0.8], rtol=1e-6)


def test_parameters_load_in_the_other_mode(tmp_path):
    classic = nn.Dense(1, in_units=2)
    classic.initialize("ones")
    classic.save_parameters(tmp_path / "a.params")
    with mx.np_shape(), mx.np_array():
        layer = nn.Dense(1)
        layer.load_parameters(tmp_path / "a.params")
        assert layer(mx.np.ones((1, 2))).item() == 2


def test_classic_gluon_does_not_import_the_numpy_interface():
    program = """
import sys, mxjax as mx
net = mx.gluon.nn.Dense(1)
net.initialize()
net(mx.nd.ones((1, 2)))
print([name for name in ("numpy", "ndarray.numpy", "symbol.numpy") if f"mxjax.{name}" in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
