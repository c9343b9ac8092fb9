import jax
import numpy as np
import pytest
from jax.test_util import check_grads

from mxjax import MXNetError, ops

LSTM = dict(mode="lstm", state_size=2, num_layers=1, state_outputs=True)


def draw(*shapes, dtype="float32"):
    random = np.random.RandomState(0)
    return [random.uniform(-1, 1, shape).astype(dtype) for shape in shapes]


def test_sequence_lengths_give_what_each_sequence_gives_alone():
    data, parameters, *states = draw((3, 2, 1), 80, (2, 2, 2), (2, 2, 2))
    data[2, 0] = np.nan
    settings = dict(LSTM, bidirectional=True)
    output, *last = ops.rnn(data, parameters, *states, np.int32([2, 9]), use_sequence_length=True, **settings)
    np.testing.assert_array_equal(output[2, 0], 0)
    for i, length in enumerate([2, 3]):
        alone = ops.rnn(data[:length, [i]], parameters, *(x[:, [i]] for x in states), **settings)
        for got, want in zip([output[:length], *last], alone):
            np.testing.assert_allclose(got[:, i], want[:, 0], atol=1e-6)


def test_gradient_is_right_with_projection_clipping_and_lengths():
    settings = dict(LSTM, projection_size=1, lstm_state_clip_min=-0.4, lstm_state_clip_max=0.4)

    @jax.jit
    def run(*inputs):
        return ops.rnn(*inputs, np.int32([2, 3]), use_sequence_length=True, bidirectional=True, **settings)

    with jax.enable_x64(True):
        check_grads(run, draw((3, 2, 1), 68, (2, 2, 1), (2, 2, 2), dtype="float64"), order=1)


@pytest.mark.parametrize(("clip_nan", "last"), [(False, np.nan), (True, -1)])
def test_cell_state_is_clipped_at_each_step(clip_nan, last):
    # With zero weights the cell state halves at each step: 8 gives 4, clipped to 1, and then 0.5.
    data, parameters, state = (np.zeros(shape, "float32") for shape in [(2, 2, 1), 40, (1, 2, 2)])
    clip = dict(lstm_state_clip_min=-1, lstm_state_clip_max=1, lstm_state_clip_nan=clip_nan)
    data[1, 1] = np.nan
    cell = ops.rnn(data, parameters, state, state + np.float32([8, -8]), **LSTM, **clip)[2]
    np.testing.assert_array_equal(cell[0], [[0.5, -0.5], [last, last]])


def test_dropout_acts_between_layers_in_training():
    parameters = np.float32([1, 0, 1, 0, 0, 0, 0, 0])  # each layer passes its input on
    inputs = np.ones((1, 200, 1), "float32"), parameters, np.zeros((2, 200, 1), "float32")
    settings = dict(mode="rnn_relu", state_size=1, num_layers=2, p=0.5)
    assert np.unique(ops.rnn(*inputs, **settings)).tolist() == [1]
    assert np.unique(ops.rnn(*inputs, **settings, key=jax.random.key(0), training=True)).tolist() == [0, 2]
    with pytest.raises(MXNetError, match="needs a random key"):
        ops.rnn(*inputs, **settings, training=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(), r"parameters has shape \(7,\), but \(30,\) is needed"),
        (dict(projection_size=1), "are for lstm, not gru"),
        (dict(num_layers=0), "num_layers must be positive"),
    ],
)
def test_bad_calls_name_the_cause(settings, message):
    with pytest.raises(MXNetError, match=message):
        ops.rnn(*draw((3, 1, 1), 7, (1, 1, 2)), **dict(LSTM, mode="gru", **settings))


def test_a_wide_layer_has_the_same_gradient_for_a_sequence_alone_and_in_a_large_batch():
    """The two take different forms of the product. Neither keeps a copy of a weight for each step."""
    random, size = np.random.RandomState(0), 16
    parameters, data = random.randn(4 * size * (2 * size + 2)).astype("f") / 4, random.randn(3, 1, size)

    def total(parameters, batch):
        state, steps = np.zeros((1, batch, size), "f"), np.repeat(data, batch, axis=1).astype("f")
        output = ops.rnn(steps, parameters, state, state, state_size=size, num_layers=1, mode="lstm")
        return output.mean(axis=1).sum()

    alone, together = (jax.grad(total)(parameters, batch) for batch in (1, 70))
    np.testing.assert_allclose(alone, together, atol=1e-5)
    pullback = jax.eval_shape(lambda p: jax.vjp(lambda p: total(p, 1), p)[1], parameters)
    assert max(kept.size for kept in jax.tree.leaves(pullback)) <= 4 * size * size
