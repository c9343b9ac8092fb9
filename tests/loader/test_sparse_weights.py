"""A model with a sparse weight, in each thing that takes a model."""

import jax
import numpy as np
import optax
import pytest

import mxjax as mx
from mxjax.export import to_stablehlo

ROWS = np.array([0, 1, 2], "float32")
SUMS = [[3], [0], [7]]


@pytest.fixture
def model(tmp_path):
    table = mx.sym.var("table", stype="row_sparse")
    rows = mx.sym.Embedding(mx.sym.var("data"), table, input_dim=4, output_dim=2, sparse_grad=True)
    net = mx.sym.FullyConnected(rows, num_hidden=1, no_bias=True, name="fc")
    table = mx.nd.array([[1, 2], [0, 0], [3, 4], [0, 0]]).tostype("row_sparse")
    mx.model.save_checkpoint(tmp_path / "net", 0, net, {"table": table, "fc_weight": mx.nd.ones((1, 2))}, {})
    return mx.load(tmp_path / "net")


def test_it_stays_sparse_in_mixed_precision_and_exports(model, tmp_path):
    mx.amp.convert(model, "float16", cast_weights=True).save(tmp_path / "half")
    half = mx.load(tmp_path / "half")
    assert (half.params["table"].stype, half(ROWS)[0].tolist()) == ("row_sparse", SUMS)
    assert to_stablehlo(half, {"data": (3,)}).call(ROWS[1:])[0].tolist() == SUMS[1:]


def test_its_gradient_is_sparse(model):
    def total(params):
        return model.apply(params, model.state, {"data": ROWS})[0][0].sum()

    grad = jax.jit(jax.grad(total, allow_int=True))(model.params)["table"]
    assert (grad.indices.tolist(), grad.data.tolist()) == ([0, 2], [[1, 1], [1, 1]])


@pytest.mark.parametrize("frozen", [False, True])
def test_flax_trains_every_row_or_keeps_it_sparse_if_frozen(model, frozen):
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)  # see tests/test_nnx.py
    module = mx.nnx.from_model(model, freeze=["table"] if frozen else [])
    optimizer = nnx.Optimizer(module, optax.sgd(0.5), wrt=nnx.Param)
    step = nnx.jit(lambda *parts: mx.nnx.scaled_update(*parts, lambda module: module(ROWS)[0].sum()))
    assert step(module, optimizer, mx.amp.LossScaler.create(4))[0] == 10
    params = module.to_model().params
    assert params["fc_weight"].tolist() == [[-1, -2]]
    if frozen:
        assert params["table"].todense().tolist() == [[1, 2], [0, 0], [3, 4], [0, 0]]
    else:
        assert params["table"].tolist() == [[0.5, 1.5], [-0.5, -0.5], [2.5, 3.5], [0, 0]]
