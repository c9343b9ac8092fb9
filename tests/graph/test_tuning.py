"""Every pass against the same graph without it, and that each pass did its work."""

import jax
import numpy as np
import pytest

from mxjax import sym
from mxjax.graph import tuning
from mxjax.graph.inference import infer
from mxjax.graph.nodes import Entry, Graph
from mxjax.graph.passes import chunks, layout
from mxjax.graph.passes.building import is_step
from mxjax.graph.program import Program
from mxjax.graph.serialization import from_json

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
    def __init__(self, symbol):
        self.graph = from_json(symbol.tojson())
        self.weights = [i for i, node in enumerate(self.graph.variables) if node.name != "data"]
        self.types = infer(
            self.graph, {n: (5, 3, 6, 6) for n in self.graph.variables if n.name == "data"}, {}
        )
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


def assert_close(got, want):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(a, b, atol=5e-5 * max(1, np.abs(b).max()), rtol=0)


@pytest.mark.parametrize("build", [residual, shuffled, resized, across_the_batch, grouped, recurrent])
def test_tuned_prediction_is_the_plain_one_whole_and_in_chunks(build, monkeypatch):
    network = Network(build())
    plain = network.program(False).run(network.values)
    assert_close(network.program(True).run(network.values), plain)
    monkeypatch.setattr(chunks, "CHUNK_ITEMS", 450)  # two samples a chunk, and one left over
    monkeypatch.setattr(chunks, "LEAST_POSITIONS", 1)
    assert_close(network.program(True).run(network.values), plain)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_the_options_for_grouped_convolutions_suit_every_float(dtype):
    network = Network(grouped())
    with jax.enable_x64(True):
        values = [(x / 4).astype(dtype) for x in network.values]
    got, want = (np.array(network.program(t).run(values).outputs[0], "float64") for t in (True, False))
    np.testing.assert_allclose(got, want, atol=20 * float(jax.numpy.finfo(dtype).eps) * np.abs(want).max())


@pytest.mark.parametrize("build", [residual, shuffled, resized])
def test_tuned_training_gives_the_plain_outputs_state_and_gradients(build):
    network = Network(build())

    def train(tuned):
        wrt = range(len(network.values))
        result, pullback = network.program(tuned).run_with_pullback(network.values, wrt, training=True)
        return result, pullback(
            [np.cos(np.arange(x.size, dtype="f")).reshape(x.shape) for x in result.outputs]
        )

    assert_close(train(True), train(False))


@pytest.mark.parametrize("build", [residual, shuffled, resized])
def test_feature_maps_change_layout_only_at_the_edges(build):
    nodes = Network(build()).split().main.nodes
    assert [
        sum(is_step(Entry(node), move) for node in nodes) for move in (layout.to_last, layout.to_first)
    ] == [1, 1]


def test_prediction_keeps_no_batch_norm_dropout_or_unprepared_weight():
    split = Network(residual()).split()
    assert not {node.op for node in split.main.nodes} & {"BatchNorm", "Dropout"}
    assert [
        node.name for node in split.main.variables if node not in split.prepared and "bias" not in node.name
    ] == ["data"]


@pytest.fixture
def in_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ITEMS", 300)
    monkeypatch.setattr(chunks, "LEAST_POSITIONS", 1)
    return Network(residual())


def test_a_large_batch_runs_its_convolutions_in_chunks(in_chunks):
    split, cut = in_chunks.tuned()
    outside = {node.op for node in Graph(split.main.outputs[len(cut.results) :]).nodes}
    assert "FullyConnected" in outside and not outside & {"Pooling", "relu"}


def test_chunks_keep_64_bits(in_chunks):
    with jax.enable_x64(True):
        values = [x.astype("float64") for x in in_chunks.values]
    got, want = (np.asarray(in_chunks.program(tuned).run(values).outputs[0]) for tuned in (True, False))
    assert got.dtype == "float64"
    np.testing.assert_allclose(got, want, rtol=1e-11)


def test_chunks_take_a_batch_that_is_split_over_a_mesh_of_one(in_chunks):
    want = in_chunks.program(False).run(in_chunks.values)
    with jax.set_mesh(jax.make_mesh((1,), ("batch",), (jax.sharding.AxisType.Explicit,))):
        values = [jax.device_put(x, jax.P() if i else jax.P("batch")) for i, x in enumerate(in_chunks.values)]
        assert_close(in_chunks.program(True).run(values), want)


def test_a_forward_pass_keeps_one_feature_map_for_each_layer():
    x = DATA
    for groups, rectify in (1, sym.relu), (4, lambda x: sym.clip(x, 0, 6)), (1, sym.LeakyReLU):
        x = rectify(norm(conv(x, num_group=groups)))
    network = Network(x)
    plan = network.program(True)._plan(network.values, training=True)
    forward, _ = plan.differentiated(tuple(range(len(network.values))), on_one_cpu=True)
    result, saved = jax.eval_shape(forward, network.values, None)
    assert (
        sum(kept.size >= result.outputs[0].size and kept.dtype != bool for kept in jax.tree.leaves(saved))
        == 3
    )


@pytest.mark.parametrize(
    "largest", [lambda x: sym.max(x, axis=1), sym.max, lambda x: sym.Pooling(x, kernel=(2, 2))]
)
def test_a_maximum_of_recomputed_values_passes_its_gradient_on(largest):
    network = Network(largest(norm(conv(DATA))))

    def gradients(tuned):
        result, pullback = network.program(tuned).run_with_pullback(network.values, [0], training=True)
        return pullback([np.ones(x.shape, "f") for x in result.outputs])

    assert_close(gradients(True), gradients(False))


def test_equal_nodes_are_computed_once():
    split = Network(sym.exp(DATA) + sym.exp(DATA)).split()
    assert [node.op for node in split.main.nodes] == ["null", "exp", "elemwise_add"]


def test_an_option_that_this_jax_lacks_is_left_out(monkeypatch):
    monkeypatch.setattr(
        tuning, "_CPU_OPTIONS", {"xla_no_such_option": True, "xla_cpu_prefer_vector_width": 256}
    )
    assert tuning.cpu_options(Network(conv(DATA)).graph, "forward") == {"xla_cpu_prefer_vector_width": 256}
