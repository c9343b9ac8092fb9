import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from mxjax.gluon import contrib, rnn
from tests.compat.scenario import named_array

X = named_array(mx, "x", (2, 3, 2))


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rnn.GRUCell(2).unroll(2, X), "2 steps over inputs of 3"),
        (lambda: rnn.ResidualCell(rnn.GRUCell(2)).base_cell.begin_state(), "a modifier wraps"),
        (lambda: rnn.LSTM(2)(X, [nd.zeros((1, 3, 2))]), "must have the shapes"),
        (lambda: rnn.LSTM(2, use_sequence_length=True)(X), "use_sequence_length"),
        (lambda: contrib.rnn.Conv1DRNNCell((1, 4), 1, 3, 2), "odd"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
