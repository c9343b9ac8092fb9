import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax
from mxjax import Model, MXNetError, demo
from mxjax._core.graph.nodes import Graph
from tests.loader.graphs import dense, op

WEIGHT = np.float32([[1, 2], [3, 4]])
X = np.float32([[1, 0]])
IMAGES = demo.samples().data[:2]


@pytest.fixture(scope="module")
def digits():
    return mxjax.load(demo.PREFIX)


@pytest.fixture(scope="module")
def linear():
    return Model(dense(), {"fc_weight": WEIGHT})


def test_a_model_describes_itself(digits):
    assert repr(digits) == "<Model (data, [softmax_label]) -> (softmax_output), 9,306 parameters>"
    assert list(digits.state) == ["bn1_moving_mean", "bn1_moving_var", "bn2_moving_mean", "bn2_moving_var"]


def test_gluons_inputs_go_in_the_order_of_their_numbers():
    assert Model(op("elemwise_sub", "data1", "data0"), {})([1], [10])[0].tolist() == [9]


def test_variables_that_share_a_name_share_a_value():
    model = Model(op("elemwise_add", "self", "self"), {})
    assert model.input_names == ("self",)
    assert model(self=[2])[0].tolist() == [4]


def test_a_reshaped_label_is_optional_and_decides_the_gradient():
    head = op("LinearRegressionOutput", dense(), op("Reshape", "target", shape=(-1, 2)))
    model = Model(head, {"fc_weight": WEIGHT})
    assert (model.input_names, model.label_names) == (("data",), ("target",))
    assert model(X)[0].tolist() == model(X, [5, 5])[0].tolist() == [[1, 3]]

    def gradient(**inputs):
        return jax.grad(lambda p: 10 * model.apply(p, {}, inputs)[0][0].sum())(model.params)["fc_weight"]

    assert gradient(data=X).tolist() == [[10, 0], [10, 0]]
    assert gradient(data=X, target=[5, 5]).tolist() == [[-2, 0], [-1, 0]]


def test_a_label_that_also_reaches_an_output_is_needed():
    graph = Graph((*op("SoftmaxOutput", "data", "label").outputs, *op("negative", "label").outputs))
    assert Model(graph, {}).input_names == ("data", "label")


def test_apply_works_under_jit_and_vmap(digits):
    def predict(params, image):
        return digits.apply(params, digits.state, {"data": image[None]})[0][0][0]

    output = jax.jit(jax.vmap(predict, (None, 0)))(digits.params, IMAGES)
    np.testing.assert_allclose(output, demo.samples().mxnet_output[:2], atol=1e-5)


def test_training_returns_new_state_and_leaves_the_model_alone():
    graph = op("BatchNorm", "data", "gamma", "beta", "mean", "var")
    model = Model(graph, {"gamma": [1], "beta": [0]}, {"mean": [0], "var": [1]})
    _, state = model.apply(model.params, model.state, {"data": [[1], [5]]}, training=True)
    np.testing.assert_allclose([state["mean"], state["var"]], [[0.3], [1.3]], rtol=1e-6)
    assert model.state["mean"].tolist() == [0]


def test_a_call_works_under_a_users_jit(linear):
    assert jax.jit(lambda x: linear(x)[0])(X).tolist() == [[1, 3]]


def test_each_call_draws_anew_but_never_under_a_trace():
    model, ones = Model(op("Dropout", "data", mode="always"), {}), np.ones(200, "float32")
    assert model(ones)[0].tolist() != model(ones)[0].tolist()
    with pytest.raises(MXNetError, match=r"apply\(.*key=key"):
        jax.jit(model)(ones)


def test_replace_changes_a_copy_and_keeps_the_dtype_of_the_rest(digits):
    bias = np.zeros(10)
    bias[7] = 100
    changed = digits.replace(params={"fc2_bias": bias})
    assert changed.params["fc2_bias"].dtype == "float32"
    assert changed(IMAGES)[0].argmax(1).tolist() == [7, 7]
    assert digits(IMAGES)[0].argmax(1).tolist() == [0, 1]


def test_a_model_owns_its_weights_and_sees_changes_to_its_dict():
    weight = WEIGHT.copy()
    model = Model(dense(), {"fc_weight": weight})
    weight[:] = 0
    assert model(X)[0].tolist() == [[1, 3]]
    model.params["fc_weight"] *= 2
    assert model(X)[0].tolist() == [[2, 6]]


def test_select_gives_inner_outputs_with_only_their_weights(digits):
    inner = digits.select("embedding", "fc1_output")
    embedding, before = inner(IMAGES)
    assert inner.output_names == ("embedding_output", "fc1_output")
    assert set(digits.params) - set(inner.params) == {"fc2_weight", "fc2_bias"}
    np.testing.assert_array_equal(embedding, np.maximum(before, 0))


def test_a_saved_model_loads_with_the_same_weights_and_labels(digits, tmp_path):
    digits.save(tmp_path / "copy", 3)
    assert (tmp_path / "copy-0003.params").read_bytes() == next(
        demo.PREFIX.parent.glob("*.params")
    ).read_bytes()
    assert repr(mxjax.load(tmp_path)) == repr(digits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m(), "no value is given for data: .* optionally softmax_label"),
        (lambda m: m(image=IMAGES), "does not use an input called 'image': the model's inputs are data"),
        (lambda m: m(IMAGES, fc2_bias=1), "'fc2_bias' is a weight"),
        (lambda m: m(IMAGES, data=IMAGES), "both by position and by name"),
        (lambda m: m(1, 2, 3), "got 3 inputs"),
        (lambda m: m("cat.jpg"), "input 'data' must be an array of real numbers, not str"),
        (lambda m: m([[1], [1, 2]]), "input 'data' is not an array"),
        (
            lambda m: m(np.ones((1, 3, 8, 8))),
            r"input 'data' has shape \(1, 3, 8, 8\), but \(\?, 1, \?, \?\) .*'conv1'",
        ),
        (lambda m: m(np.ones((1, 1, 12, 12))), r"input 'data' of shape \(1, 1, 12, 12\): node 'fc1'.*288"),
        (lambda m: m.select("embeding"), "did you mean embedding_output"),
        (lambda m: m.replace(params={"fc2_bais": 1}), "unknown name 'fc2_bais'; did you mean fc2_bias"),
        (lambda m: m.replace(params=m.state), "'bn1_moving_mean'; it belongs in state"),
        (
            lambda m: m.replace(params={"fc2_bias": [1]}),
            r"'fc2_bias' has shape \(1,\), but the model needs \(10,\)",
        ),
        (lambda m: m.apply(m.params, {}, {}), "state lacks bn1_moving_mean"),
        (lambda m: m.apply(m.params | {"extra": 1}, m.state, {}), "params has the unknown name 'extra'"),
        (
            lambda m: m.apply(m.params | {"fc2_bias": jnp.ones(3)}, m.state, {}),
            r"'fc2_bias' has shape \(3,\)",
        ),
        (lambda m: m.apply(m.params, m.state, IMAGES), "inputs must be a dict"),
        (
            lambda m: Model(dense(), {"fc_weight": np.ones((3, 2))})(X),
            "its weights cannot run on any input: node 'fc'",
        ),
    ],
)
def test_a_bad_call_says_what_is_wrong(digits, call, message):
    with pytest.raises(MXNetError, match=message):
        call(digits)
