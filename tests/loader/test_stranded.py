"""Graphs that MXNet 1.9.1 itself refuses."""

import json

import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, sym

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def node(op, name, *inputs, **attrs):
    return {"op": op, "name": name, "param": attrs, "inputs": [[i, 0] for i in inputs]}


def text(*nodes):
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]]})


DENSE = (
    node("null", "data"),
    node("null", "fc_weight"),
    node("FullyConnected", "fc", 0, 1, num_hidden="1", no_bias="True", cublas_algo_fwd_prec="None"),
)


@pytest.mark.parametrize(
    ("op", "attrs"),
    [("ArcLoss", {}), ("Custom", dict(op_type="mining")), ("SoftmaxOutput", dict(margin="2"))],
)
def test_the_part_before_an_unknown_operator_loads_and_the_error_names_it(op, attrs, tmp_path):
    path, weights = tmp_path / "net-symbol.json", dict(fc_weight=np.float32([[2, 3]]), centre=np.ones(1))
    path.write_text(
        text(*DENSE, node("null", "centre"), node(op, "loss", 2, 3, **attrs), node("relu", "end", 4))
    )
    assert mxjax.load(path, weights, outputs="fc")([[1.0, 1.0]])[0].tolist() == [[5]]
    for outputs in (None, "end_output"):
        with pytest.raises(MXNetError, match=r"'(loss|mining)'.*outputs=\['fc_output'\]"):
            mxjax.load(path, weights, outputs=outputs)
    with pytest.raises(MXNetError, match="did you mean fc_output"):
        mxjax.load(path, weights, outputs="fc_outpu")


def test_former_operators_and_vendors_hints_are_saved_as_mxnet_knows_them():
    symbol = sym.load_json(text(*DENSE, node("_CrossDeviceCopy", "copy", 2), node("CuDNNBatchNorm", "bn", 3)))
    assert symbol.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert not any(word in symbol.tojson() for word in ("cublas", "CuDNN", "CrossDevice"))


def joined(**pooling):
    window = dict(kernel="(3, 3)", stride="(2, 2)")
    return text(
        node("null", "data"),
        node("null", "conv_weight"),
        node("Convolution", "conv", 0, 1, **window, pad="(1, 1)", num_filter="2", no_bias="True"),
        node("Pooling", "pool", 0, **window, **pooling),
        node("Concat", "join", 2, 3, num_args="2"),
    )


def test_pooling_of_2015_rounds_up_only_where_nothing_else_fits():
    with pytest.warns(UserWarning, match="rounds up"):
        assert sym.load_json(joined()).infer_shape(data=(1, 1, 8, 8))[1] == [(1, 3, 4, 4)]
    assert "full" not in sym.load_json(joined(pad="(1, 1)")).tojson()
    assert "full" not in sym.load_json(joined(global_pool="False")).tojson()


def test_topk_names_its_outputs_as_mxnet_does():
    names = [sym.topk(sym.var("x"), ret_typ=kind, name="t").list_outputs() for kind in ("indices", "value")]
    assert names == [["t_output"], ["t_output0"]]
