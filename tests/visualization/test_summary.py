import pytest

import mxjax as mx


def summary(capsys, *args, **kwargs):
    mx.viz.print_summary(*args, **kwargs)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_the_table_has_mxnets_layout(capsys):
    data = mx.sym.var("data")
    hidden = mx.sym.FullyConnected(data, num_hidden=3, name="a_name_that_is_too_long")
    net = mx.sym.elemwise_add(hidden, data, name="sum")
    mx.visualization.print_summary(net, {"data": (2, 3)}, line_length=60, positions=[20, 35, 45, 60])
    assert capsys.readouterr().out.splitlines() == [
        "_" * 60,
        "Layer (type)        Output Shape   Param #   Previous Layer ",
        "=" * 60,
        "data(null)          3              0                        ",
        "_" * 60,
        "a_name_that_is_too_l3              12        data           ",
        "_" * 60,
        "sum(elemwise_add)   3              0         a_name_that_is_",
        "                                             data           ",
        "=" * 60,
        "Total params: 12",
        "_" * 60,
    ]


def test_a_model_needs_no_shapes(capsys):
    assert {
        "conv2(Convolution) 32x4x4 4608 pool1",
        "bn2(BatchNorm) 32x4x4 64 conv2",
        "softmax(SoftmaxOutput) 10 0 fc2",
        "Total params: 9306",
    } <= set(summary(capsys, mx.load(mx.demo.PREFIX)))


def test_a_count_that_needs_the_shape_is_not_guessed(capsys):
    net = mx.sym.Embedding(mx.sym.var("data"), input_dim=5, output_dim=3, name="table")
    net = mx.sym.FullyConnected(net, num_hidden=2, name="fc")
    assert {"table(Embedding) 15 data", "fc(FullyConnected) ? table", "Total params: at least 15"} <= set(
        summary(capsys, net)
    )


def test_a_shared_weight_counts_once_whatever_its_name(capsys):
    net, weight = mx.sym.var("data"), mx.sym.var("w")
    for _ in range(2):
        net = mx.sym.FullyConnected(net, weight, num_hidden=3, no_bias=True)
    assert "Total params: 9" in summary(capsys, net, {"data": (1, 3)})


def test_a_name_cannot_drive_the_terminal(capsys):
    assert "\\x1b[2J\\n(null) 0" in summary(capsys, mx.sym.var("\x1b[2J\n"))


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (dict(symbol="net-symbol.json"), TypeError, "must be a Symbol or a Model"),
        (dict(shape={}), ValueError, "nothing decides data"),
        (dict(shape={"image": (1, 2)}), mx.MXNetError, "has no input image"),
        (dict(shape=(1, 2)), TypeError, "dict by input name"),
        (dict(positions=[0.5, 1]), ValueError, "4 columns"),
    ],
)
def test_bad_arguments_are_named(arguments, kind, message):
    with pytest.raises(kind, match=message):
        mx.viz.print_summary(**{"symbol": mx.sym.relu(mx.sym.var("data")), **arguments})
