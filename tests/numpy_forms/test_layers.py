"""The forms of convolution, pooling and normalisation, on what the recorded cases are too small to reach."""

import numpy as np
import pytest

from mxjax import ops
from mxjax._core.numpy_forms import convolutions, find_form
from tests.numpy_forms.agreement import assert_agrees


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def batch_last(x):
    """The same values, in the order in memory that a convolution gives a large batch."""
    return np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0)


@pytest.mark.parametrize(
    ("layer", "data", "weight", "attributes"),
    [
        (ops.convolution, (8, 4, 9, 5), (6, 2, 3, 2), dict(stride=(2, 1), pad=(3, 1), num_group=2)),
        (ops.convolution, (2, 5, 7, 6), (5, 1, 3, 3), dict(dilate=(2, 1), pad=(1, 1), num_group=5)),
        (ops.convolution, (8, 2, 5, 4), (3, 2, 3, 2), dict(dilate=(1, 2), pad=(2, 1))),
        (ops.convolution, (9, 3, 2, 2), (4, 3, 1, 1), {}),
        (ops.convolution, (8, 5, 4, 3), (2, 2, 2, 3), dict(layout="NHWC", kernel=(2, 2))),
        (ops.deconvolution, (8, 4, 11), (4, 3, 3), dict(stride=2, pad=1, adj=1, num_filter=6, num_group=2)),
    ],
)
def test_convolution_in_many_chunks(monkeypatch, layer, data, weight, attributes):
    monkeypatch.setattr(convolutions, "_CHUNK_ELEMENTS", 100)
    attributes = dict(kernel=weight[2:], num_filter=weight[0], no_bias=False) | attributes
    assert_agrees(
        layer.operator, [normal(*data), normal(*weight), normal(attributes["num_filter"])], attributes
    )


def test_a_convolution_keeps_nan_within_its_group_and_reach():
    data, attributes = normal(8, 4, 6, 6), dict(kernel=(3, 3), num_filter=4, num_group=2, no_bias=True)
    data[1, 0, 0, 5] = np.nan
    inputs, settings = [data, normal(4, 2, 3, 3)], ops.convolution.operator.parse(attributes)
    (output,), _ = find_form(ops.convolution.operator, settings, inputs)(*inputs, **settings)
    assert np.argwhere(np.isnan(output)).tolist() == [[1, 0, 0, 3], [1, 1, 0, 3]]


@pytest.mark.parametrize(
    "attributes",
    [
        dict(kernel=(3, 3), stride=(2, 2), pad=(1, 1), pooling_convention="full"),
        dict(kernel=(2, 2), stride=(2, 2)),
        dict(kernel=(6, 1)),
        dict(global_pool=True),
    ],
)
def test_max_pooling_of_ties_nan_and_infinities(attributes):
    data = batch_last(normal(3, 2, 6, 5).round())
    data[0, 0, 3, 2], data[1, 1] = np.nan, -np.inf
    assert_agrees(ops.pooling.operator, [data], attributes)


def test_an_empty_window_gives_the_lowest_float16():
    assert_agrees(ops.pooling.operator, [normal(1, 2, 3, dtype="float16")], dict(kernel=1, pad=1))


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("arrange", [np.asarray, batch_last, np.asfortranarray])
def test_batch_norm_in_any_order_in_memory(arrange, training):
    inputs = [arrange(normal(4, 3, 6, 7)), *normal(3, 3), np.float32([1, 2, 3])]
    assert_agrees(ops.batch_norm.operator, inputs, dict(fix_gamma=False, output_mean_var=True), training)


def test_batch_norm_centres_data_whose_mean_is_large():
    ones = np.ones(3, "float32")
    assert_agrees(ops.batch_norm.operator, [normal(4, 3) + 1e5, ones, ones, ones * 1e5, ones * 0.3], {})


@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_relu", "rnn_tanh"])
def test_rnn_drops_what_the_definition_drops(mode):
    attributes = dict(mode=mode, state_size=3, num_layers=2, bidirectional=True, p=0.4, state_outputs=True)
    count = ops.recurrent.parameter_count(4, ops.rnn.operator.parse(attributes))
    inputs = [normal(5, 2, 4), normal(count) / 2, *normal(1 + (mode == "lstm"), 4, 2, 3)]
    assert_agrees(ops.rnn.operator, inputs, attributes, training=True)


def test_ctc_loss_of_ragged_empty_and_impossible_sequences():
    data, steps = normal(7, 5, 4) * 3, np.float32([7, 4, 2, 0, 1])
    data[4:, 1] = np.nan
    label = np.float32([[1, 1, 3], [0, 0, 0], [2, 2, 0], [0, 0, 0], [3, 0, 2]])
    assert_agrees(ops.ctc_loss.operator, [data, label, steps], dict(use_data_lengths=True))
