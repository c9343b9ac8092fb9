"""The forms of tensor operators agree with their definitions where NumPy's habits differ from XLA's."""

import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.numpy_forms import find_form
from mxjax._core.operator.registry import find
from tests.numpy_forms.agreement import assert_agrees

SPECIAL = np.array([np.nan, -np.inf, -100, -2.5, -1, -0.5, -0.0, 0, 0.5, 1, 1.5, 2, 100, np.inf], np.float32)
WHOLE = np.array([-7, -2, -1, 1, 2, 7], np.int32)
INDICES = np.array([[np.nan, -np.inf, -1e10, -4], [-1, -0.5, 1.9, 1], [2, 3, 1e10, np.inf]], np.float32)


def real(*shape, dtype="float32"):
    return np.random.default_rng(len(shape)).uniform(-2, 2, shape).astype(dtype)


def tied(*shape, dtype="float32"):
    return np.random.default_rng(0).choice(SPECIAL, shape).astype(dtype)


def calls(*rows):
    return pytest.mark.parametrize(("name", "inputs", "attributes"), rows, ids=[row[0] for row in rows])


UNARY = (
    "abs square relu sign round rint fix reciprocal sqrt rsqrt exp expm1 log log1p log2 erf sigmoid tanh"
    " softsign hard_sigmoid smooth_l1"
)


@calls(
    *[(name, [SPECIAL], {}) for name in UNARY.split()],
    *[("Activation", [SPECIAL], dict(act_type=x)) for x in ("relu", "softrelu", "softsign")],
    *[("LeakyReLU", [SPECIAL], dict(act_type=x)) for x in ("leaky", "elu", "selu", "gelu")],
    ("LeakyReLU", [SPECIAL], dict(slope=-2)),
    ("clip", [SPECIAL], dict(a_min=-1, a_max=2)),
    ("clip", [SPECIAL], dict(a_min=1, a_max=-1)),
    *[("Cast", [SPECIAL * 3], dict(dtype=x)) for x in ("uint8", "int32", "int64", "bool", "float16")],
    *[(f"broadcast_{x}", [SPECIAL[:, None], SPECIAL], {}) for x in ("maximum", "minimum", "logical_xor")],
    *[(x, np.meshgrid(SPECIAL[2:-1] / 8, SPECIAL[2:-1] / 8), {}) for x in ("_div", "_mod", "_power")],
    *[(x, [SPECIAL], dict(scalar=0)) for x in ("_power_scalar", "_maximum_scalar", "_rdiv_scalar")],
    *[(x, [tied(9, 3)], dict(axis=1)) for x in ("max", "argmin", "norm", "softmax", "log_softmax")],
    ("softmax", [real(200, 2, 3)], {}),
    ("_power_scalar", [SPECIAL], dict(scalar=3)),
    ("prod", [np.array([[0, 2, 3], [0, 0, 1], [1, 2, 3]], np.float32)], dict(axis=1)),
    ("norm", [np.array([[3e30, 4e30], [0, 0]], np.float32)], dict(axis=1)),
)
def test_nan_infinity_and_kinks(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)


@calls(
    *[(f"broadcast_{x}", [WHOLE[:, None], WHOLE], {}) for x in ("div", "mod")],
    ("_rdiv_scalar", [WHOLE], dict(scalar=-9.5)),
    ("_plus_scalar", [WHOLE.astype("uint8")], dict(scalar=-300)),
    ("_mul_scalar", [WHOLE], dict(scalar=2**24 + 1)),
    ("_greater_scalar", [WHOLE], dict(scalar=1.5, is_int=False)),
    ("_equal_scalar", [np.array([0.1, 0.2], np.float16)], dict(scalar=0.1)),
    ("clip", [WHOLE.astype("uint8")], dict(a_min=-5, a_max=250.5)),
    ("sum", [np.full(300, 7, np.uint8)], {}),
    ("sum", [np.full((100_000, 2), 0.1, np.float32)], dict(axis=0)),
    ("mean", [np.full((5000, 2), 100, np.float16)], dict(axis=0)),
    (
        "FullyConnected",
        [real(3, 2, 4, dtype="float16"), real(5, 8, dtype="float16")],
        dict(num_hidden=5, no_bias=1),
    ),
)
def test_dtypes_wrap_truncate_and_accumulate(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)


@calls(
    *[("take", [real(2, 3, 2), INDICES], dict(axis=1, mode=x)) for x in ("clip", "wrap")],
    ("Embedding", [INDICES, real(3, 2)], dict(input_dim=3, output_dim=2)),
    ("pick", [real(3, 3, 4), INDICES], dict(axis=1)),
    ("one_hot", [INDICES], dict(depth=3, off_value=-1, dtype="uint8")),
    ("gather_nd", [real(2, 3, 2), np.array([[-1, 1, 0], [2, -1, -3]], np.int32)], {}),
    *[
        (f"Sequence{x}", [real(3, 12, 2), INDICES.ravel()], dict(use_sequence_length=True))
        for x in ("Mask", "Last", "Reverse")
    ],
    ("softmax", [real(6, 3), WHOLE], dict(use_length=True, temperature=2)),
)
def test_indices_and_lengths_out_of_range(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)


@calls(
    ("topk", [tied(3, 100, 2)], dict(axis=1, k=30, ret_typ="both")),
    ("topk", [tied(4, 3, dtype="float64")], dict(axis=None, k=5, ret_typ="mask", is_ascend=True)),
    ("topk", [tied(8, 5)], {}),
    ("argsort", [np.tile(WHOLE, 50)], dict(is_ascend=False)),
    ("sort", [tied(20, 2, dtype="float16")], dict(axis=0, is_ascend=False)),
)
def test_ties_keep_their_order_and_nan_is_largest(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)


@calls(
    ("sum", [real(0, 3)], dict(axis=0)),
    ("mean", [real(0, 3)], dict(axis=0)),
    ("dot", [real(2, 0), real(0, 3)], {}),
    ("Concat", [real(2, 0), real(2, 3)], {}),
    ("take", [real(3, 2), real(0)], {}),
    ("broadcast_mul", [real(0, 3), real(1, 3)], {}),
)
def test_empty_arrays(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)


@calls(
    ("_random_uniform", [], dict(low=-0.07, high=0.07, shape=(9, 9))),
    ("_random_uniform", [], dict(dtype="float64")),
    ("_random_normal", [], dict(loc=1, scale=2, shape=(2000,))),
    ("_random_uniform_like", [real(2, 3, dtype="float16")], {}),
    ("_random_normal_like", [real(2, 3)], {}),
    ("_random_randint", [], dict(low=-5, high=100_000, shape=(70,))),
    ("_random_randint", [], dict(low=-(2**31), high=2**31, shape=(3,))),
    ("_random_randint", [], dict(low=3, high=2**40, shape=(3,), dtype="int64")),
    ("_shuffle", [real(2000, 1)], {}),
    ("_sample_multinomial", [real(2, 5000) ** 4], dict(shape=(1000,))),
    ("_sample_multinomial", [real(2, 2, 3) ** 2], dict(shape=(5,), get_prob=True)),
    ("Dropout", [real(9, 2, 9)], dict(p=0.3, axes=(1,))),
)
def test_a_key_gives_the_definitions_draws(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes, training=True)


@calls(
    ("squeeze", [real(2, 1)], dict(axis=0)),
    ("reshape_like", [real(2, 3), real(5)], {}),
    ("slice_like", [real(2), real(3)], {}),
    ("broadcast_axis", [real(2)], dict(axis=0, size=3)),
    ("_split_v2", [real(2, 3)], dict(indices=(0, 2), squeeze_axis=True)),
    ("Pad", [real(1, 1, 2, 2)], dict(mode="reflect", pad_width=(0, 0, 0, 0, 2, 0, 0, 0))),
    ("LeakyReLU", [real(2, 3), real(4)], dict(act_type="prelu")),
    ("topk", [real(3)], dict(k=4)),
    ("argsort", [real(300)], dict(dtype="uint8")),
    ("log_softmax", [real(3)], dict(use_length=True)),
    ("batch_take", [real(2, 3), WHOLE], {}),
    ("_arange", [], dict(start=2, stop=1)),
    ("Dropout", [real(3)], dict(p=2)),
)
def test_a_bad_call_is_left_to_the_definition(name, inputs, attributes):
    operator = find(name)
    settings = operator.parse(attributes)
    assert find_form(operator, settings, inputs) is None
    with pytest.raises(MXNetError):
        operator.call(inputs, settings)


@pytest.mark.parametrize("is_ascend", [False, True])
@pytest.mark.parametrize("values", ["distinct", "some ties", "all ties", "NaN", "NaN at the end", "integers"])
def test_topk_of_long_rows_agrees_with_its_definition(values, is_ascend):
    x = np.random.default_rng(0).standard_normal((20, 1003)).astype("float32")
    x = {"some ties": x.round(1), "all ties": x * 0, "integers": (x * 50).astype("int32")}.get(values, x)
    if values.startswith("NaN"):
        x[3, -1 if "end" in values else 5] = np.nan
    assert_agrees(ops.topk.operator, [x], dict(k=7, ret_typ="both", is_ascend=is_ascend))


@pytest.mark.parametrize("side", [0.05, 0.8])
def test_suppression_of_many_boxes_agrees_with_its_definition(side):
    random = np.random.default_rng(0)
    corners, scores = random.random((900, 2)), random.permutation(900)[:, None] + 1
    boxes = np.hstack([np.zeros((900, 1)), scores, corners, corners + side * random.random((900, 2))])
    assert_agrees(ops.box_nms.operator, [boxes.astype("float32")], dict(overlap_thresh=0.2))
