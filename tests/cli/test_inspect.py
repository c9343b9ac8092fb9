from pathlib import Path

from mxjax.demo import PREFIX

SYMBOL = Path(f"{PREFIX}-symbol.json").read_text()


def test_inputs_outputs_and_layers_are_listed(mxjax):
    assert {
        "data float32 (?, 1, 8, 8)",
        "softmax_label float32 (?,) optional label",
        "softmax_output float32 (?, 10)",
        "conv2 Convolution (?, 32, 4, 4) 4,608",
        "14 layers, 9,306 parameters, 96 state values",
    } <= set(mxjax("inspect", PREFIX))


def test_a_given_shape_reaches_every_layer_or_is_refused(mxjax):
    assert "fc1 FullyConnected (5, 32) 4,128" in mxjax("inspect", PREFIX, "--shape", "5,1,8,8")
    mxjax("inspect", PREFIX, "--shape", "data=5,3,8,8", error="input 'data' has shape (5, 3, 8, 8)")
    mxjax("inspect", PREFIX, "--shape", "image=5", error="the model's inputs are data")


def test_the_weights_tell_the_channels(mxjax):
    Path("x.json").write_text(SYMBOL.replace("__shape__", "__note__"))
    assert "data float32 (?, 1, ?, ?)" in mxjax("inspect", "x.json", *PREFIX.parent.glob("*.params"))


def test_a_symbol_without_weights_is_inspected(mxjax):
    Path("x.json").write_text(SYMBOL)
    assert {"Weights none found", "14 layers, 9,306 parameters, 0 state values"} <= set(
        mxjax("inspect", "x.json")
    )


def test_every_unsupported_operator_is_listed_as_plain_text(mxjax):
    Path("x.json").write_text(SYMBOL.replace('"Pooling"', '"Pool9"').replace('"Flatten"', '"\\u001b[2J"'))
    lines = mxjax("inspect", "x.json", error="Pool9 (node 'pool1')")
    assert {"Pool9 2 x", "\\x1b[2J 1 x"} <= set(lines)
    assert "\x1b" not in "".join(lines)
