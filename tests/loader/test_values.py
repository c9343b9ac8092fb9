import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import Model, MXNetError
from mxjax._core.graph.nodes import Entry, Graph, Node
from tests.loader.graphs import dense, op

EYE = np.eye(2, dtype="float32")


@pytest.mark.parametrize("value", [[[1, 3]], np.array([[1.0, 3.0]]), np.uint8([[1, 3]]), jnp.int32([[1, 3]])])
@pytest.mark.parametrize(
    "first", ["data", op("Cast", op("_mul_scalar", "data", scalar=1.0), dtype="float32")]
)
def test_inputs_are_cast_to_the_dtype_of_the_network(first, value):
    model = Model(dense(op("_minus_scalar", first, scalar=2.5)), {"fc_weight": EYE})
    for (output,) in (model(value), model.apply(model.params, {}, {"data": value})[0]):
        assert (output.dtype, output.tolist()) == ("float32", [[-1.5, 0.5]])


def test_pixels_are_floats_before_a_cast_to_half():
    graph = dense(op("Cast", op("_minus_scalar", "data", scalar=2.5), dtype="float16"))
    assert Model(graph, {"fc_weight": EYE.astype("float16")})(np.uint8([[1, 3]]))[0].tolist() == [[-1.5, 0.5]]


def test_a_float64_model_is_exact_and_apply_follows_the_callers_flag():
    model, x = Model(dense(), {"fc_weight": np.eye(2)}), [[1 + 2**-40, 0.1]]
    assert model(x)[0].tolist() == x
    assert model.apply(model.params, {}, {"data": x})[0][0].dtype == "float32"
    with jax.enable_x64(True):
        assert model.apply(model.params, {}, {"data": x})[0][0].tolist() == x


def test_an_int64_model_is_exact():
    model = Model(op("elemwise_add", "data", "offset"), {"offset": np.array([2**60])})
    assert model([2**53 + 1])[0].tolist() == [2**60 + 2**53 + 1]


@pytest.mark.parametrize("ids", [[[2049]], np.int32([[2049]]), np.array([[2049.0]])])
def test_ids_are_not_rounded_to_the_dtype_of_a_half_table(ids):
    table = np.zeros((2050, 1), "float16")
    table[2049] = 1
    flat = op("Reshape", "ids", shape=(-1,))
    for graph in (
        op("take", "table", flat),
        op("Embedding", flat, "table", input_dim=2050, output_dim=1, dtype="float16"),
    ):
        assert Model(graph, {"table": table})(ids)[0].tolist() == [[1]]


def test_a_declared_dtype_wins():
    data = Graph((Entry(Node("data", attrs={"__dtype__": "4"})),))
    assert Model(op("negative", data), {})([2.5])[0].tolist() == [-2]


def test_apply_follows_the_dtype_of_the_weights_that_it_is_given():
    model = Model(dense(), {"fc_weight": EYE})
    (output,), _ = model.apply({"fc_weight": jnp.eye(2, dtype="bfloat16")}, {}, {"data": EYE})
    assert output.dtype == "bfloat16"


def test_weights_of_clashing_dtypes_are_refused():
    with pytest.raises(MXNetError, match="dtypes do not fit the graph: node 'elemwise_add'"):
        Model(op("elemwise_add", "a", "b"), {"a": EYE, "b": EYE.astype("float16")})
