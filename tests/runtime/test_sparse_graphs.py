import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, nd, sym
from mxjax.ops import CSR, StorageFallbackWarning

pytestmark = pytest.mark.filterwarnings("error::mxjax.ops.StorageFallbackWarning")

A = np.float32([[1, 0, 2], [0, 0, 0], [0, 0, 3]])


def stypes(arrays):
    return [x.stype for x in arrays]


def test_binding_infers_the_storage_of_outputs_and_gradients():
    matrix, rows = sym.var("matrix", stype="csr"), sym.var("rows", stype="row_sparse")
    table = sym.Embedding(sym.var("ids"), sym.var("table"), 3, 3, sparse_grad=True)
    outputs = sym.Group(
        [sym.dot(matrix, sym.var("w")), sym.dot(matrix, table, True), rows + rows, sym.exp(matrix)]
    )
    executor = outputs.simple_bind(mx.cpu(), matrix=(3, 3), w=(3, 3), ids=(3,), rows=(3, 3))
    assert stypes(executor.outputs) == ["default", "row_sparse", "row_sparse", "default"]
    assert [name for name, x in executor.grad_dict.items() if x.stype == "row_sparse"] == [
        "w",
        "table",
        "rows",
    ]


def test_a_linear_model_gets_a_gradient_for_the_features_that_it_saw():
    scores = sym.broadcast_add(
        sym.dot(sym.var("x", stype="csr"), sym.var("w", stype="row_sparse")), sym.var("b")
    )
    loss = sym.LinearRegressionOutput(scores, sym.var("y"))
    executor = loss.simple_bind(mx.cpu(), {"w": "add", "b": "write"}, x=(3, 3), w=(3, 1), b=(1,))
    executor.arg_dict["w"][:] = 1
    for _ in range(2):
        (output,) = executor.forward(True, x=nd.sparse.csr_matrix(A))
        executor.backward()
    assert output.asnumpy().tolist() == [[3], [0], [3]]
    grad = executor.grad_dict["w"]
    assert (grad.indices.asnumpy().tolist(), grad.data.asnumpy().tolist()) == ([0, 2], [[6], [30]])
    assert executor.grad_dict["b"].asscalar() == 6


def test_a_cached_graph_sums_the_row_sparse_gradients_of_a_shared_table():
    ids, weight = sym.var("ids"), sym.var("weight")
    first, second = (sym.Embedding(x, weight, 10**6, 1, sparse_grad=True) for x in (ids, ids + 1))
    table = nd.sparse.row_sparse_array(([[2], [3], [4]], [5, 6, 7]), (10**6, 1))
    table.attach_grad()
    with autograd.record():
        output = nd.CachedOp(first * second)(nd.array([5, 6]), table)
    output.backward()
    assert output.asnumpy().tolist() == [[6], [12]]
    assert (table.grad.indices.asnumpy().tolist(), table.grad.data.asnumpy().tolist()) == (
        [5, 6, 7],
        [[3], [6], [3]],
    )


def test_a_node_without_a_sparse_form_densifies_with_one_warning():
    executor = sym.cos(sym.var("x") * 2).bind(mx.cpu(), [nd.sparse.csr_matrix(A)])
    with pytest.warns(StorageFallbackWarning, match="cos") as caught:
        outputs = [executor.forward()[0].asnumpy() for _ in range(2)]
    assert len(caught) == 1
    np.testing.assert_allclose(outputs[1], np.cos(2 * A), rtol=1e-6)


def test_a_model_takes_a_csr_input_under_grad(tmp_path):
    sym.dot(sym.var("data"), sym.var("weight")).save(tmp_path / "x.json")
    model = mx.load(tmp_path / "x.json", {"weight": np.ones((3, 1), "float32")})
    assert model(data=CSR.fromdense(A).to_scipy())[0].tolist() == [[3], [0], [3]]

    def total(params, data):
        return model.apply(params, {}, {"data": data})[0][0].sum()

    assert jax.jit(jax.grad(total))(model.params, CSR.fromdense(A))["weight"].tolist() == [[1], [0], [5]]
