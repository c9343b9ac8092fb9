import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from mxjax.gluon import contrib, rnn
from tests.networks.scenario import numbers

X = numbers(mx, "x", (2, 3, 2))


def close(a, b):
    np.testing.assert_allclose(a.asnumpy(), b.asnumpy(), rtol=1e-4, atol=1e-6)


def test_a_layer_with_lengths_equals_its_unfused_cells():
    layer, lengths = rnn.GRU(2, layout="NTC", bidirectional=True, use_sequence_length=True), nd.array([1, 3])
    layer.initialize(mx.init.Uniform(1))
    fused = layer(X, sequence_length=lengths)
    close(fused, layer._unfuse().unroll(3, X, valid_length=lengths)[0])


def test_a_hybridized_layer_returns_states_only_when_given_them():
    layer = rnn.RNN(2, layout="NTC")
    layer.initialize()
    layer.hybridize()
    alone, (output, (state,)) = layer(X), layer(X, layer.begin_state(2, nd.random.uniform, high=0)[0])
    close(alone, output)
    close(state[0], output[:, -1])


def test_a_hybridized_cell_gives_the_same_steps():
    cell = rnn.GRUCell(2)
    cell.initialize(mx.init.Uniform(1))
    eager = cell.unroll(3, X, merge_outputs=True)[0]
    cell.hybridize()
    close(cell.unroll(3, X, merge_outputs=True)[0], eager)


@pytest.mark.parametrize("drop_states", [0, 0.5])
def test_variational_dropout_keeps_its_mask_within_a_sequence(drop_states):
    mx.random.seed(0)
    cell = contrib.rnn.VariationalDropoutCell(rnn.DropoutCell(0), 0.5, drop_states)
    with mx.autograd.train_mode():
        first, second = (cell.unroll(3, nd.ones((2, 3, 32)), merge_outputs=True)[0].asnumpy() for _ in "12")
    assert set(first.flat) == {0, 2}
    assert (first == first[:, :1]).all()
    assert (first != second).any()


def test_zoneout_keeps_some_old_states_in_training():
    mx.random.seed(0)
    base = rnn.RNNCell(32)
    cell, old = rnn.ZoneoutCell(base, zoneout_states=0.5), nd.full((2, 32), 5)
    cell.initialize(mx.init.Zero())
    with mx.autograd.train_mode():
        output, (state,) = cell(X[:, 0], [old])
    assert set(output.asnumpy().flat) == {0}
    assert set(state.asnumpy().flat) == {0, 5}


def test_a_fused_checkpoint_loads_into_the_unfused_cells(tmp_path):
    fused, prefix = mx.rnn.FusedRNNCell(2, forget_bias=3.0), str(tmp_path / "net")
    graph = fused.unroll(3, mx.sym.var("x"))[0]
    vector = nd.zeros(48)
    mx.init.Uniform(1)(mx.init.InitDesc("lstm_parameters", graph.attr_dict()["lstm_parameters"]), vector)
    save = mx.rnn.do_rnn_checkpoint(fused, prefix, period=2)
    for epoch in range(3):
        save(epoch, graph, {"lstm_parameters": vector}, {})
    assert [path.name for path in tmp_path.glob("*.params")] == ["net-0002.params"]
    cells = fused.unfuse()
    _, args, _ = mx.rnn.load_rnn_checkpoint([cells], prefix, 2)
    assert args["lstm_l0_i2h_bias"].asnumpy().tolist() == [0, 0, 3, 3, 0, 0, 0, 0]
    unfused = cells.unroll(3, mx.sym.var("x"), merge_outputs=True)[0]
    close(unfused.eval(x=X, **args)[0], graph.eval(x=X, lstm_parameters=vector)[0])


def test_rnn_unroll_makes_its_own_inputs():
    with pytest.warns(UserWarning, match="deprecated"):
        outputs, _ = mx.rnn.rnn_unroll(mx.rnn.DropoutCell(0), 2, input_prefix="in_")
    assert [x.name for x in outputs] == ["in_t0_data", "in_t1_data"]


def test_every_unknown_word_gets_the_same_unused_number():
    encoded = mx.rnn.encode_sentences([["a", "b", "c"]], {"a": 0}, unknown_token="?")
    assert encoded == ([[0, 1, 1]], {"a": 0, "?": 1})


@pytest.mark.parametrize(("rollover", "indices"), [(False, [0, 3, 6]), (True, [0, 3, 6, 1, 4, 2, 5])])
def test_interval_sampler(rollover, indices):
    sampler = contrib.data.IntervalSampler(7, 3, rollover)
    assert (list(sampler), len(sampler)) == (indices, len(indices))


def test_sparse_embedding_updates_only_the_rows_that_it_reads():
    layer = contrib.nn.SparseEmbedding(4, 1)
    layer.initialize(mx.init.One())
    trainer = mx.gluon.Trainer(layer.collect_params(), "sgd", {"learning_rate": 0.25})
    with mx.autograd.record():
        y = layer(nd.array([1, 3, 3]))
    y.backward()
    trainer.step(1)
    assert layer(nd.arange(4)).asnumpy().ravel().tolist() == [1, 0.75, 1, 0.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rnn.GRUCell(2).unroll(2, X), "2 steps over inputs of 3"),
        (lambda: rnn.ResidualCell(rnn.GRUCell(2)).base_cell.begin_state(), "a modifier wraps"),
        (lambda: rnn.LSTM(2)(X, [nd.zeros((1, 3, 2))]), "must have the shapes"),
        (lambda: rnn.LSTM(2)(X, sequence_length=nd.ones(3)), "use_sequence_length"),
        (lambda: contrib.rnn.Conv1DRNNCell((1, 4), 1, 3, 2), "odd"),
        (lambda: mx.rnn.ZoneoutCell(mx.rnn.FusedRNNCell(2)), "single steps"),
        (lambda: mx.rnn.FusedRNNCell(2).unpack_weights({"lstm_parameters": nd.ones(47)}), "no input size"),
        (lambda: mx.rnn.encode_sentences([["b"]], {"a": 0}), "Unknown token 'b'"),
        (lambda: mx.rnn.BucketSentenceIter([[1, 2]], 2), "no sentence fits"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
