"""Reshaping, joining and slicing: inference, refusals, and what MXNet does not answer."""

import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.operator.registry import find
from mxjax._core.operator.rules import UNKNOWN, Slots

CUBE = np.arange(24, dtype="float32").reshape(2, 3, 4)
IMAGE = CUBE[None]


def infer(name, inputs, outputs, **attributes):
    """The shapes of one node after its rule has run."""
    operator = find(name)
    settings = operator.parse(attributes)
    slots = (
        Slots(operator.input_names(settings, len(inputs)), inputs),
        Slots(operator.output_names(settings), outputs),
    )
    operator.shapes(*slots, settings)
    return [*slots[0], *slots[1]]


def test_concat_shares_the_other_axes_in_both_directions():
    shapes = infer("Concat", [(UNKNOWN, 2), (UNKNOWN, 3)], [(4, UNKNOWN)])
    assert shapes == [(4, 2), (4, 3), (4, 5)]


def test_concat_finds_one_open_length_but_not_two():
    assert infer("Concat", [None, (4, 3)], [(4, 5)])[0] == (4, 2)
    assert infer("Concat", [None, None], [(4, 6)])[0] == (4, UNKNOWN)


def test_rnn_param_concat_shares_what_is_left_between_two_directions():
    assert infer("_rnn_param_concat", [(UNKNOWN,), (3,)], [(9,)], dim=0)[0] == (6,)
    assert infer("_rnn_param_concat", [(UNKNOWN,), (3,), None], [(11,)], dim=0) == [(4,), (3,), (4,), (11,)]


def test_split_learns_the_batch_size_from_one_piece():
    shapes = infer("SliceChannel", [(UNKNOWN, 2, 3)], [None, (5, 3)], num_outputs=2, squeeze_axis=True)
    assert shapes == [(5, 2, 3), (5, 3), (5, 3)]


def test_reshape_carries_an_unknown_axis_forwards_and_its_length_backwards():
    assert infer("Reshape", [(UNKNOWN, 3, 4)], [None], shape=(0, -3)) == [(UNKNOWN, 3, 4), (UNKNOWN, 12)]
    assert infer("Reshape", [(UNKNOWN, 3, 4)], [(6, 4)], shape=(-1, 4))[0] == (2, 3, 4)


def test_stack_and_transpose_infer_their_inputs():
    assert infer("stack", [None, None], [(3, 2, 4)], axis=1)[:2] == [(3, 4), (3, 4)]
    assert infer("transpose", [None], [(3, 4, 2)], axes=(1, 2, 0))[0] == (2, 3, 4)


def test_negative_axes_count_from_the_end():
    np.testing.assert_array_equal(ops.transpose(CUBE, axes=(-1, 0, 1)), CUBE.transpose(2, 0, 1))
    np.testing.assert_array_equal(ops.reverse(CUBE, axis=-1), CUBE[:, :, ::-1])
    assert ops.broadcast_axis(CUBE[..., :1], axis=-1, size=5).shape == (2, 3, 5)


def test_slice_of_nothing_is_empty():
    assert ops.slice(CUBE, begin=(0, 2), end=(2, 1)).shape == (2, 0, 4)


def test_pad_keeps_an_integer_dtype():
    ones = np.ones((1, 1, 1, 1), "int32")
    padded = ops.pad(ones, mode="constant", pad_width=(0, 0, 0, 0, 0, 0, 1, 0), constant_value=7.9)
    np.testing.assert_array_equal(padded, np.array([[[[7, 1]]]], "int32"), strict=True)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "cause"),
    [
        ("Reshape", [CUBE], dict(shape=(2, 3)), r"24 elements of shape \(2, 3, 4\) into shape \(2, 3\)"),
        ("Reshape", [CUBE], dict(shape=(5, -1)), "cannot put the 24 elements"),
        ("Reshape", [CUBE], dict(shape=(-1, -1)), "only one length can be -1"),
        ("Reshape", [CUBE], dict(shape=(0, 0, 0, 0)), "more axes than the input's 3"),
        ("Reshape", [CUBE], dict(shape=(0, -4, 2, -1, 0)), "cannot split a length of 3"),
        ("Reshape", [CUBE], dict(shape=(-4, 2)), "-4 needs two lengths"),
        ("Reshape", [CUBE], {}, "needs a shape"),
        ("reshape_like", [CUBE, CUBE], dict(lhs_begin=1), r"\(3, 4\) to \(2, 3, 4\)"),
        ("squeeze", [CUBE], dict(axis=0), "length 1"),
        ("transpose", [CUBE], dict(axes=(0, 0, 1)), "each of the 3 axes once"),
        ("expand_dims", [CUBE], dict(axis=4), "axis 4 is out of range"),
        ("broadcast_to", [CUBE], dict(shape=(1, 2, 3, 4)), "ranks differ"),
        ("broadcast_to", [CUBE], dict(shape=(4, 3, 4)), "axis 0 from 2 to 4"),
        ("depth_to_space", [IMAGE], dict(block_size=2), "2 channels"),
        ("Pad", [IMAGE], dict(mode="edge", pad_width=(0, 0, 1, 0, 0, 0, 0, 0)), "channel axes"),
        ("Pad", [IMAGE], dict(mode="reflect", pad_width=(0, 0, 0, 0, 3, 0, 0, 0)), "shorter than its axis"),
        ("Concat", [CUBE, CUBE[:1]], {}, r"arg1 has shape \(1, 3, 4\)"),
        ("Concat", [CUBE, CUBE.astype("int32")], {}, "does not promote"),
        ("SliceChannel", [CUBE], dict(num_outputs=2), "a length of 3 into 2"),
        ("SliceChannel", [CUBE], dict(num_outputs=2, axis=2, squeeze_axis=True), "squeeze_axis needs"),
        ("_split_v2", [CUBE], dict(indices=(0, 2, 1)), "must rise"),
        ("slice", [CUBE], dict(begin=(0,), end=(1,), step=(0,)), "step cannot be 0"),
        ("slice_axis", [CUBE], dict(axis=0, begin=0, end=3), "0 to 3 is no range within a length of 2"),
        ("slice_like", [CUBE[:1], CUBE], {}, "longer than data along axis 0"),
        ("Crop", [IMAGE], dict(h_w=(2, 2), offset=(2, 0)), "does not fit"),
    ],
)
def test_bad_call_names_the_operator_and_the_cause(name, inputs, attributes, cause):
    with pytest.raises(MXNetError, match=f"{name}.*{cause}"):
        find(name)(*inputs, **attributes)
