"""Every pass against the same graph without it, and that each pass did its work."""

import jax
import numpy as np
import pytest

from mxjax import sym
from mxjax._core.graph import tuning
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.graph.passes import chunks, layout
from mxjax._core.graph.passes.building import is_step
from tests.graph.networks import (
    DATA,
    Network,
    across_the_batch,
    assert_close,
    conv,
    differentiated,
    grouped,
    recurrent,
    residual,
    resized,
    shuffled,
)


@pytest.mark.parametrize("build", [residual, shuffled, resized, across_the_batch, grouped, recurrent])
def test_tuned_prediction_is_the_plain_one_whole_and_in_chunks(build, monkeypatch):
    network = Network(build())
    plain = network.program(False).run(network.values)
    assert_close(network.program(True).run(network.values), plain)
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 450)  # two samples a chunk, and one left over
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
        result, pullback = differentiated(network.program(tuned), network.values, wrt)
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
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 300)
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


def test_equal_nodes_are_computed_once():
    split = Network(sym.exp(DATA) + sym.exp(DATA)).split()
    assert [node.op for node in split.main.nodes] == ["null", "exp", "elemwise_add"]


def test_an_option_that_this_jax_lacks_is_left_out(monkeypatch):
    monkeypatch.setattr(
        tuning, "_CPU_OPTIONS", {"xla_no_such_option": True, "xla_cpu_prefer_vector_width": 256}
    )
    assert tuning.cpu_options(Network(conv(DATA)).graph, "forward") == {"xla_cpu_prefer_vector_width": 256}


@pytest.mark.parametrize("batch", [1, 6])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_prediction_by_tiles_keeps_nan_within_the_kernels_reach(value, batch, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 2 * 64 * 16 * 16)
    network = Network(sym.relu(conv(DATA, 64)), shape=(batch, 64, 16, 16))
    tuned, plain = network.program(True), network.program(False)
    finite, *weights = network.values
    for data in finite, finite.at[-1, 3, 5, 5].set(value), finite:
        found, wanted = (program.run([data, *weights]).outputs for program in (tuned, plain))
        assert len(found) == 1
        np.testing.assert_allclose(found[0], wanted[0], atol=1e-3)
