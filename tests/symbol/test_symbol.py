import copy
import json
import pickle

import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd, sym
from tests.samples import MXNET_FILES


def network():
    return sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc"), name="bn")


def test_missing_inputs_become_variables_named_after_the_node():
    net = network()
    assert net.list_arguments() == ["data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_outputs() == ["bn_output"]
    assert sym.Concat(num_args=2).list_arguments() == ["concat0_arg0", "concat0_arg1"]


def test_automatic_names_follow_the_spelling_that_was_called():
    a, b = sym.var("a"), sym.var("b")
    made = a + b, a + 1, 1 - a, -a, 2**a, a > 1, a.astype("int32"), sym.linalg.potrf(a), sym.zeros(2), a + b
    assert [x.name for x in made] == [
        *("_plus0", "_plusscalar0", "_rminusscalar0", "_mulscalar0", "_rpower_scalar0"),
        *("_greater_scalar0", "cast0", "potrf0", "_zeros0", "_plus1"),
    ]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda a: sym.FullyConnected(a), "num_hidden is required"),
        (lambda a: sym.FullyConnected(a, num_hidden=2, depth=1), "unknown attribute 'depth'"),
        (lambda a: sym.FullyConnected(a, bias=a, num_hidden=2, no_bias=True), r"takes \(data, weight\)"),
        (lambda a: sym.FullyConnected(a, num_hidden=2, weight_lr_mult=1), "give lr_mult to the variable"),
        (lambda a: sym.relu(sym.Group([a, a])), "is a group of 2"),
        (lambda a: sym.relu(nd.ones(1)), "must be a Symbol, not NDArray"),
        (lambda a: a + np.ones(2), "not with ndarray"),
        (bool, "only for an NDArray"),
    ],
)
def test_a_bad_composition_raises_at_once(make, cause):
    with pytest.raises(MXNetError, match=cause):
        make(sym.var("a"))


def test_outputs_are_indexed_by_position_name_and_slice():
    inner = network().get_internals()
    assert inner["fc_output"].name == inner[3].name == "fc"
    assert repr(inner[1:3]) == "<Symbol group [fc_weight, fc_bias]>"
    assert [x.list_outputs() for x in sym.split(sym.var("a"), 2)] == [["split0_output0"], ["split0_output1"]]
    assert inner["fc_output"].get_children().list_outputs() == ["data", "fc_weight", "fc_bias"]
    assert inner["data"].get_children() is None
    with pytest.raises(ValueError, match="did you mean fc_output"):
        inner["fc_outpt"]


def test_operators_with_a_hidden_output_number_the_one_they_show():
    a = sym.var("a")
    made = sym.Group([sym.sort(a), sym.topk(a), sym.topk(a, ret_typ="mask"), sym.linalg.det(a)])
    assert made.list_outputs() == ["sort0_output0", "topk0_output", "topk1_output", "det0_output0"]


def test_a_call_replaces_variables_in_a_copy():
    head = sym.FullyConnected(num_hidden=2, name="head")
    whole = head(head_data=sym.var("x") * 2, name="whole")
    assert (whole.name, whole.list_arguments()) == ("whole", ["x", "head_weight", "head_bias"])
    assert head.list_arguments()[0] == "head_data"
    with pytest.raises(MXNetError, match="no input data"):
        head(data=whole)


def test_multipliers_have_two_spellings_and_one_is_saved():
    x = sym.var("x", lr_mult=3, shape=(2, 0), dtype="float16", stype="csr")
    stored = {"__lr_mult__": "3", "__shape__": "(2, 0)", "__dtype__": "2", "__storage_type__": "2"}
    assert x.list_attr() == {**stored, "lr_mult": "3"}
    assert json.loads(x.tojson())["nodes"][0]["attrs"] == stored


def test_new_variables_copy_their_operators_attributes_and_states_get_an_initializer():
    attrs = network().attr_dict()
    assert attrs["fc_bias"] == {"num_hidden": "3"}
    assert attrs["bn_moving_var"] == {"__init__": '["one", {}]'}


def test_a_note_reaches_every_symbol_that_holds_the_node_but_no_copy():
    x = sym.var("x")
    user = x + 1
    duplicate = copy.deepcopy(user)
    x._set_attr(wd_mult="0")
    assert user.attr_dict()["x"]["wd_mult"] == "0"
    assert "x" not in duplicate.attr_dict()


def test_infer_shape_reports_arguments_outputs_and_states():
    expected = [(2, 5), (3, 5), (3,), (3,), (3,)], [(2, 3)], [(3,), (3,)]
    assert network().infer_shape(data=(2, 5)) == network().infer_shape((2, 5)) == expected


def test_unknown_shapes_give_none_or_when_partial_zeros():
    with pytest.warns(UserWarning, match="Cannot decide the shapes of data"):
        assert network().infer_shape(data=(0, 5)) == (None, None, None)
    assert network().infer_shape_partial(data=(0, 5))[1] == [(0, 3)]
    assert network().infer_shape_partial() == ([()] * 5, [()], [()] * 2)


def test_infer_type_keeps_batch_norm_in_float32():
    half, single = np.float16, np.float32
    assert network().infer_type(data="float16") == ([half] * 3 + [single] * 2, [half], [single] * 2)
    assert (sym.var("a").astype("float16") + sym.var("b")).infer_type_partial() == ([None, half], [half], [])


def test_amp_casts_are_left_out_of_json_by_default_but_not_out_of_a_pickle():
    net = sym.relu(sym.amp_cast(sym.var("a"), dtype="float16"))
    assert "amp_cast" not in net.tojson()
    assert pickle.loads(pickle.dumps(net)).tojson(remove_amp_cast=False) == net.tojson(remove_amp_cast=False)


def test_a_saved_symbol_loads_as_it_was(tmp_path):
    net = network()(data=sym.var("größe"))
    net.save(tmp_path / "net.json")
    assert sym.load(tmp_path / "net.json").tojson() == net.tojson()


def test_debug_str_lists_each_node():
    assert sym.split(sym.var("a"), 1).debug_str() == (
        "Symbol Outputs:\n\toutput[0]=split0(0)\nVariable:a\n--------------------\n"
        "Op:SliceChannel, Name=split0\nInputs:\n\targ[0]=a(0) version=0\nAttrs:\n\tnum_outputs=1\n"
    )


def test_constants_and_functions_of_numbers():
    made = sym.full(2, 3), sym.arange(2), sym.maximum(sym.linspace(0, 4, 2), 1), sym.eye(1, 2)
    assert [x.asnumpy().tolist() for x in sym.Group(made).eval()] == [[3, 3], [0, 1], [1, 4], [[1, 0]]]
    assert (sym.pow(2, 3), sym.hypot(3, 4)) == (8, 5)


def test_a_sampler_draws_anew_on_each_run_and_follows_the_seed():
    executor = (sym.random.uniform() + sym.var("a")).simple_bind(mx.cpu(), a=(4,))
    draws = []
    for seed in (1, 1):
        mx.random.seed(seed)
        draws += [executor.forward()[0].asnumpy().tolist() for _ in range(2)]
    assert draws[:2] == draws[2:] and draws[0] != draws[1]


GRAPHS = sorted(path.name.removesuffix("-symbol.json") for path in MXNET_FILES.glob("*-symbol.json"))


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_that_mxnet_saved_gives_mxnets_outputs(name):
    net = sym.load(MXNET_FILES / f"{name}-symbol.json")
    with np.load(MXNET_FILES / f"{name.replace('rewritten_0.8_style', 'ckpt_0.9.5')}.expected.npz") as file:
        expected = [file[key] for key in sorted(file) if key.startswith("output:")]
        given = {key.partition(":")[2]: file[key] for key in file if not key.startswith("output:")}
    executor = net.simple_bind(mx.cpu(), "null", **{key: value.shape for key, value in given.items()})
    executor.copy_params_from(given, given, allow_extra_params=True)
    for got, want in zip(executor.forward(), expected, strict=True):
        np.testing.assert_allclose(got.asnumpy(), want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("build", "shapes", "expected"),
    [
        (lambda a: mx.sym.repeat(a, repeats=2, axis=1), [(0, 3)], (0, 6)),
        (lambda a: mx.sym.UpSampling(a, scale=2, sample_type="nearest"), [(0, 2, 3, 3)], (0, 2, 6, 6)),
        (
            lambda a, b: mx.sym.ROIPooling(a, b, pooled_size=(2, 2), spatial_scale=1),
            [(0, 2, 4, 4), (3, 5)],
            (3, 2, 2, 2),
        ),
        (lambda a, b: mx.sym.batch_dot(a, b), [(0, 3, 4), (0, 4, 5)], (0, 3, 5)),
        (lambda a, b: mx.sym.batch_dot(a, b), [(0, 3, 4), (0, 0, 5)], ()),
        (lambda a, b, c: mx.sym.where(a, b, c), [(0,), (2, 2), (2, 2)], ()),
    ],
)
def test_partial_shapes(build, shapes, expected):
    symbol = build(*map(mx.sym.var, "abc"[: len(shapes)]))
    assert symbol.infer_shape_partial(*shapes)[1] == [expected]


def test_a_numpy_float_attribute_is_spelled_as_it_prints():
    assert mx.sym.hard_sigmoid(mx.sym.var("a"), alpha=np.float32(0.2)).attr("alpha") == "0.2"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.sym.var("data").simple_bind(mx.cpu(), dta=(1,)), "no variable called dta"),
        (lambda: mx.sym.var("data").simple_bind(mx.cpu(), data=1), "must be a tuple, not int"),
    ],
)
def test_simple_bind_names_a_bad_shape(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
