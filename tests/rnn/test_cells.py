import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from tests.compat.scenario import named_array


def test_a_fused_checkpoint_loads_into_the_unfused_cells(tmp_path):
    fused, prefix = mx.rnn.FusedRNNCell(2, forget_bias=3.0), str(tmp_path / "net")
    graph = fused.unroll(3, mx.sym.var("x"))[0]
    vector = nd.zeros(48)
    mx.init.Uniform(1)(mx.init.InitDesc("lstm_parameters", graph.attr_dict()["lstm_parameters"]), vector)
    save = mx.rnn.do_rnn_checkpoint(fused, prefix, period=2)
    for epoch in range(3):
        save(epoch, graph, {"lstm_parameters": vector}, {})
    assert [path.name for path in tmp_path.glob("*.params")] == ["net-0002.params"]
    cells = fused.unfuse()
    _, args, _ = mx.rnn.load_rnn_checkpoint([cells], prefix, 2)
    assert args["lstm_l0_i2h_bias"].asnumpy().tolist() == [0, 0, 3, 3, 0, 0, 0, 0]
    unfused = cells.unroll(3, mx.sym.var("x"), merge_outputs=True)[0]
    x = named_array(mx, "x", (2, 3, 2))
    (found,), (expected,) = unfused.eval(x=x, **args), graph.eval(x=x, lstm_parameters=vector)
    np.testing.assert_allclose(found.asnumpy(), expected.asnumpy(), rtol=1e-4, atol=1e-6)


def test_rnn_unroll_makes_its_own_inputs():
    with pytest.warns(UserWarning, match="deprecated"):
        outputs, _ = mx.rnn.rnn_unroll(mx.rnn.DropoutCell(0), 2, input_prefix="in_")
    assert [x.name for x in outputs] == ["in_t0_data", "in_t1_data"]


def test_every_unknown_word_gets_the_same_unused_number():
    encoded = mx.rnn.encode_sentences([["a", "b", "c"]], {"a": 0}, unknown_token="?")
    assert encoded == ([[0, 1, 1]], {"a": 0, "?": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.rnn.ZoneoutCell(mx.rnn.FusedRNNCell(2)), "single steps"),
        (lambda: mx.rnn.FusedRNNCell(2).unpack_weights({"lstm_parameters": nd.ones(47)}), "no input size"),
        (lambda: mx.rnn.encode_sentences([["b"]], {"a": 0}), "Unknown token 'b'"),
        (lambda: mx.rnn.BucketSentenceIter([[1, 2]], 2), "no sentence fits"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
