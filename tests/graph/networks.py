"""Small networks with random weights, to run tuned and plain."""

import jax
import numpy as np

from mxjax import sym
from mxjax._core.graph import tuning
from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry
from mxjax._core.graph.serialization import from_json
from mxjax._core.runtime.devices import ANYWHERE
from mxjax._core.runtime.program import Program

DATA = sym.var("data")


def conv(x, filters=4, kernel=(3, 3), pad=(1, 1), **attrs):
    return sym.Convolution(x, num_filter=filters, kernel=kernel, pad=pad, **attrs)


def norm(x, **attrs):
    return sym.BatchNorm(x, **{"fix_gamma": False, **attrs})


def residual():
    x = sym.relu(norm(conv(DATA)))
    shared = conv(x, no_bias=True, num_group=4)
    x = sym.Dropout(norm(shared, fix_gamma=True) + shared, p=0)
    gate = sym.sigmoid(conv(sym.contrib.AdaptiveAvgPooling2D(x), kernel=(1, 1), pad=(0, 0)))
    x = sym.Pooling(sym.broadcast_mul(x, gate), kernel=(2, 2), stride=(2, 2))
    return norm(sym.FullyConnected(x, num_hidden=3))


def shuffled():
    left, right = sym.split(conv(DATA, 6), num_outputs=2)
    x = sym.concat(sym.LeakyReLU(left, act_type="prelu"), sym.InstanceNorm(right), dim=-3)
    x = sym.reshape(sym.swapaxes(sym.reshape(x, (0, -4, 2, -1, -2)), 1, 2), (0, -3, -2))
    x = sym.slice_axis(sym.broadcast_add(x, sym.var("map", shape=(1, 6, 6, 1))), axis=2, begin=1, end=5)
    return sym.softmax(sym.contrib.SyncBatchNorm(x, key="k"), axis=1)


def resized():
    x = sym.Deconvolution(conv(DATA, stride=(2, 2)), num_filter=2, kernel=(4, 4), stride=(2, 2), pad=(1, 1))
    x = sym.contrib.BilinearResize2D(norm(x), height=4, width=5)
    return sym.UpSampling(x, x * 2, scale=2, sample_type="nearest")


def across_the_batch():
    x = conv(DATA)
    mixed = sym.softmax(x, axis=0) + sym.broadcast_mul(x, sym.var("each", shape=(5, 1, 1, 1)))
    return sym.Group([x, conv(sym.concat(mixed, x, dim=0)), sym.transpose(x), sym.Dropout(DATA)])


def grouped():
    x = sym.relu(conv(DATA, 128))
    x = sym.relu(conv(x, 128, num_group=16) + x)
    return sym.FullyConnected(conv(x, 64, num_group=2, stride=(2, 2)), num_hidden=70)


def recurrent():
    steps = sym.transpose(sym.reshape(DATA, (0, 0, -1)), (1, 0, 2))
    return sym.RNN(steps, mode="lstm", state_size=3, num_layers=2, bidirectional=True, state_outputs=True)


class Network:
    def __init__(self, symbol, shape=(5, 3, 6, 6)):
        self.graph = from_json(symbol.tojson())
        self.weights = [i for i, node in enumerate(self.graph.variables) if node.name != "data"]
        self.types = infer(self.graph, {n: shape for n in self.graph.variables if n.name == "data"}, {})
        random = np.random.RandomState(0)
        self.values = [
            jax.device_put(
                random.uniform(0.5 if n.name.endswith("var") else -1, 1, self.types.shape(Entry(n))).astype(
                    "f"
                )
            )
            for n in self.graph.variables
        ]

    def program(self, tuned):
        return Program(self.graph, self.weights, tuned=tuned)

    def split(self):
        return self.tuned()[0]

    def tuned(self):
        return tuning.for_prediction(
            self.graph, self.types, [self.graph.variables[i] for i in self.weights], True
        )


def differentiated(program, values, wrt, training=True):
    """The results of the compiled forward pass, and a function from cotangents to the gradients of `wrt`."""
    needed = tuple(i in wrt for i in range(len(values)))
    executable = program.in_mode(training)
    results, pullback = executable.call((None,), list(values), ANYWHERE, needed)
    return executable.as_result(results), lambda cotangents: [
        pullback(cotangents, needed, {})[i] for i in wrt
    ]


def assert_close(got, want):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(a, b, atol=5e-5 * max(1, np.abs(b).max()), rtol=0)
