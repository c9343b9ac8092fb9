import ast
import builtins
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, sym
from mxjax.cli import main
from mxjax.gluon import nn, rnn

nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
from mxjax.export.flax import files, formatting, names, source  # noqa: E402
from mxjax.loader.model import infer_types  # noqa: E402
from tests.export.flax_modules import loaded, ported  # noqa: E402


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def with_weights(net, **shapes):
    """A model whose every weight is random, so that a swap of any two would show."""
    types = infer_types(mxjax.load(net, {}), shapes)
    weights = {}
    for i, node in enumerate(net.handle.variables):
        if node.name not in shapes and not node.name.endswith("label"):
            value = normal(*types.shape(node.outputs[0]), seed=i)
            weights[node.name] = 1 + value**2 if node.name.endswith("var") else value / 3
    return mxjax.load(net, weights)


def assert_close(got, wanted):
    for x, y in zip(got, wanted, strict=True):
        np.testing.assert_allclose(x, y, atol=1e-4 * np.abs(y).max(), strict=True)


def call(module, *arrays):
    return nnx.jit(lambda module, *arrays: module(*arrays))(module, *arrays)


def checked(net, *other_sizes, **shapes):
    """The source and its module, which gives the model's outputs at these shapes and at the other sizes."""
    model = with_weights(net, **shapes)
    result = ported(model, {name: normal(*shape) for name, shape in shapes.items()})
    module = loaded(result)
    for size in other_sizes or [shapes]:
        arrays = [np.abs(normal(*size[name], seed=i)) for i, name in enumerate(model.input_names)]
        assert_close(call(module, *arrays), model(*arrays))
    assert_clean(result.text)
    return result.text, module


def assert_clean(text):
    """As far as ruff is installed: it is a tool for developers."""
    if ruff := shutil.which("ruff", path=Path(sys.executable).parent):
        for command in (["check"], ["format", "--diff"], ["format", "--diff", "--line-length=120"]):
            arguments = [ruff, *command, "--isolated", "--stdin-filename", "net.py"]
            done = subprocess.run(arguments, input=text, text=True, capture_output=True)
            assert done.returncode == 0, done.stdout + done.stderr


def classes(text):
    return [node.name for node in ast.parse(text).body if isinstance(node, ast.ClassDef)]


def conv_norm(x, filters, kernel, stride=1):
    window = dict(kernel=(kernel,) * 2, stride=(stride,) * 2, pad=(kernel // 2,) * 2)
    return sym.BatchNorm(sym.Convolution(x, num_filter=filters, no_bias=True, **window), fix_gamma=False)


def residual_net():
    """Its names are all automatic, and say nothing about its blocks."""
    x = sym.relu(conv_norm(sym.var("data"), 4, 3))
    for filters, stride in ((4, 1), (4, 1), (6, 2), (6, 1)):
        y = conv_norm(sym.relu(conv_norm(x, filters, 3, stride)), filters, 3)
        x = sym.relu(y + (x if stride == 1 else conv_norm(x, filters, 1, stride)))
    x = sym.Pooling(x, global_pool=True, pool_type="avg")
    return sym.SoftmaxOutput(sym.FullyConnected(sym.Flatten(x), num_hidden=3, name="fc"), name="softmax")


def test_repeated_blocks_become_one_class_and_other_sizes_run():
    text, module = checked(residual_net(), dict(data=(3, 3, 9, 12)), data=(1, 3, 8, 8))
    assert classes(text) == ["ConvNorm", "ResidualBlock", "Net"]
    assert "mxjax" not in text and text.count("transpose") == 1
    assert [block.has_shortcut for block in module.stage2.layers] == [True, False]
    assert module.stage2.layers[0].conv1.conv.kernel.shape == (3, 3, 4, 6)


def test_resnet50_is_short():
    from mxjax.gluon.model_zoo import vision

    net = vision.resnet50_v1()(sym.var("data"))
    types = infer_types(mxjax.load(net, {}), {"data": (1, 3, 224, 224)})
    weights = {x.name: np.zeros(types.shape(x.outputs[0]), "float32") for x in net.handle.variables[1:]}
    result = ported(mxjax.load(net, weights), {"data": normal(1, 3, 224, 224)})
    assert classes(result.text)[:2] == ["ConvNorm", "Bottleneck"] and len(result.text.splitlines()) <= 150
    assert "for _ in range(5)" in result.text
    assert sum(x.size for x in result.weights.values()) == sum(x.size for x in weights.values())
    assert_clean(result.text)


def test_training_gives_the_models_gradients_and_statistics():
    net = sym.FullyConnected(sym.relu(conv_norm(sym.var("data"), 4, 3)), num_hidden=2, name="fc")
    model, x = with_weights(net, data=(5, 3, 4, 4)), normal(5, 3, 4, 4)
    module = loaded(ported(model, {"data": x}))
    module.train()
    gradients = nnx.jit(nnx.grad(lambda module: (module(x)[0] ** 2).sum()))(module)

    def loss(params):
        (output,), state = model.apply(params, model.state, {"data": x}, training=True)
        return (output**2).sum(), state

    wanted, state = jax.jit(jax.grad(loss, has_aux=True))(model.params)
    (conv,), (norm,) = ([k for k in vars(module) if k.startswith(x)] for x in ("conv", "batchnorm"))
    assert_close([gradients[conv].kernel[...].transpose(3, 2, 0, 1)], [wanted[f"{conv}_weight"]])
    assert_close([gradients[norm].scale[...]], [wanted[f"{norm}_gamma"]])
    assert_close([getattr(module, norm).var[...]], [state[f"{norm}_moving_var"]])


@pytest.mark.parametrize("layer", [sym.Dropout, lambda x: sym.LeakyReLU(-x, act_type="rrelu")[0]])
def test_random_layers_draw_only_in_training(layer):
    x = np.ones((4, 16), "float32")
    model = mxjax.load(layer(sym.var("data")), {})
    module = loaded(ported(model, {"data": x}))
    assert_close(call(module, x), model(x))
    module.train()
    draw = nnx.jit(lambda module: module(x)[0])
    assert (draw(module) != draw(module)).any()


def test_an_operator_of_mxjax_moves_its_statistics_in_training():
    model = with_weights(sym.BatchNorm(sym.var("data"), output_mean_var=True, name="bn"), data=(6, 3))
    result, x = ported(model, {"data": normal(6, 3)}), normal(6, 3)
    module = loaded(result)
    module.train()
    outputs, state = model.apply(model.params, model.state, {"data": x}, training=True)
    assert result.operators == ("BatchNorm",)
    assert_close([*call(module, x), module.bn_moving_mean[...]], [*outputs, state["bn_moving_mean"]])


def test_shared_weights_stay_one_parameter():
    a, b, weight, kernel = map(sym.var, ("a", "b", "table_weight", "conv_weight"))
    words = sym.Embedding(a, weight, input_dim=7, output_dim=4)
    tied = sym.FullyConnected(words, weight, num_hidden=7, no_bias=True, flatten=False)
    options = dict(kernel=(3, 3), num_filter=2, no_bias=True)
    views = [sym.Convolution(b, kernel, dilate=(n, n), pad=(n, n), **options) for n in (1, 2)]
    _, module = checked(sym.Group([tied, *views]), a=(2, 3), b=(1, 2, 5, 5))
    assert sorted(x.shape for x in jax.tree.leaves(nnx.state(module))) == [(2, 2, 3, 3), (7, 4)]


def test_an_unrolled_cell_is_one_layer_in_a_loop_and_takes_any_batch():
    cell = mxjax.rnn.BidirectionalCell(*(mxjax.rnn.LSTMCell(4, prefix=side) for side in ("l_", "r_")))
    outputs, _ = cell.unroll(7, sym.var("data"), merge_outputs=True)
    text, module = checked(outputs, dict(data=(5, 7, 3)), data=(2, 7, 3))
    assert text.count("nnx.Linear") == 2 and len(jax.tree.leaves(nnx.state(module))) == 8
    assert classes(text)[0] == "Cell" and text.count("for piece") == 2


def test_gluons_recurrent_layer_takes_any_batch_and_length():
    layer = rnn.GRU(3, 2, bidirectional=True, dropout=0.5, input_size=2)
    layer.initialize(mxjax.init.Normal(0.5))
    model = mxjax.load(layer, example_inputs=mxjax.nd.ones((4, 2, 2)))
    result, x = ported(model, {model.input_names[0]: normal(4, 2, 2)}), normal(6, 3, 2)
    assert not result.operators
    assert_close(call(loaded(result), x), [layer(mxjax.nd.array(x)).asnumpy()])


def test_layers_that_share_a_mask_become_a_loop():
    x, mask = sym.var("x"), sym.sigmoid(sym.var("mask"))
    for _ in range(5):
        hidden = sym.relu(sym.FullyConnected(x, num_hidden=4)) * mask
        x = sym.LayerNorm(x + sym.FullyConnected(hidden, num_hidden=4))
    text, module = checked(x, x=(2, 4), mask=(2, 4))
    assert "for layer in self.layers:" in text and len(module.layers) == 5


def test_a_loop_in_the_graph_holds_its_layers():
    def step(row, states):
        state = sym.tanh(
            sym.BatchNorm(sym.FullyConnected(row, num_hidden=3, name="fc"), name="bn") + states[0]
        )
        return state * 2, [state]

    rows, (last,) = sym.contrib.foreach(step, sym.var("data"), [sym.var("start")])
    shapes = dict(data=(4, 2, 5), start=(2, 3))
    _, module = checked(sym.Group([rows, last]), shapes | dict(data=(6, 2, 5)), **shapes)
    before = np.array(module.step.bn.mean[...])
    module.train()
    call(module, normal(4, 2, 5), normal(2, 3))
    assert (module.step.bn.mean[...] != before).all()


HOSTILE = [
    *("class", "None", "self", "train", "deterministic", "nnx", "load", "rngs", "sum", "x", "l", "__call__"),
    *(
        '"""\nimport os',
        "a'); print(1) #",
        "{0.__class__}",
        "层",
        "\uff45val",
        "1",
        "",
        "fc",
        "FC",
        "f-c",
        "n" * 500,
    ),
]


def test_no_name_becomes_code():
    inputs = [sym.var(name or " ") for name in HOSTILE]
    layers = [
        sym.FullyConnected(x, sym.var(f"w{i}"), num_hidden=2, no_bias=True, name=name)
        for i, (x, name) in enumerate(zip(inputs, HOSTILE))
    ]
    text, module = checked(sym.Group(layers), **{x.name: (1, 3) for x in inputs})
    assert text.isascii() and "import os" not in text and "print(" not in text
    assert sum(isinstance(x, nnx.Linear) for x in vars(module).values()) == len(HOSTILE)
    assert not {*vars(module)} & {*dir(builtins), "train", "deterministic"}


def test_the_attributes_of_a_module_are_reserved():
    assert {name for name in dir(nnx.Module) if not name.startswith("_")} <= names.MODULE_ATTRIBUTES


@pytest.mark.parametrize("text", ['"); import os #', 'it\'s "both"\n\\', "{0} 层\0\ud800", "'"])
def test_an_attribute_stays_text(text):
    (line,) = formatting.statement("x = ", f"f({formatting.literal(text)})", 0)
    assert line.isascii() and ast.parse(line).body[0].value.args[0].value == text


def test_the_helpers_are_clean_as_they_are_copied():
    imports = "from collections.abc import Callable\nfrom typing import Any\n\n"
    imports += "import jax\nimport jax.numpy as jnp\nfrom flax import nnx"
    text = "\n\n\n".join([imports, *source.helpers().values()]) + "\n"
    assert max(map(len, text.splitlines())) <= formatting.WIDTH
    assert_clean(text)


@pytest.fixture
def small():
    net = nn.HybridSequential()
    net.add(nn.Dense(3, in_units=4, activation="relu"))
    net.initialize()
    return mxjax.load(net, example_inputs=mxjax.nd.ones((1, 4)))


def test_the_files_can_move_and_take_the_callers_dtype(small, tmp_path):
    (tmp_path / "a").mkdir()
    written = mxjax.export.to_flax(small, {"data": ("N", 4)}, tmp_path / "a/net.py", dtypes={"data": "uint8"})
    assert written.difference.largest < 1e-6 and written.weights == tmp_path / "a/net.safetensors"
    (tmp_path / "a").rename(tmp_path / "b")
    x = np.full((5, 4), 200, "uint8")
    assert_close(runpy.run_path(str(tmp_path / "b/net.py"))["load"]()(x), small(x))


def test_a_wrong_result_leaves_the_earlier_files(small, tmp_path, monkeypatch):
    def wrong(*arguments):
        result = port(*arguments)
        return result._replace(text=result.text.replace("nnx.relu", "nnx.sigmoid"))

    port = files.port
    monkeypatch.setattr(files, "port", wrong)
    for name in ("net.py", "net.safetensors"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(MXNetError, match="differs from the model's"):
        mxjax.export.to_flax(small, {"data": (8, 4)}, tmp_path / "net.py")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"] * 2


def test_what_cannot_be_written_is_listed_with_a_cut(tmp_path):
    x = sym.relu(sym.var("data"), name="kept")
    model = mxjax.load(sym.contrib.boolean_mask(x, sym.sum(x, axis=1), name="chosen"), {})
    with pytest.raises(MXNetError, match=r"(?s)chosen \(_contrib_boolean_mask\).*--select kept_output"):
        mxjax.export.to_flax(model, {"data": (2, 3)}, tmp_path / "net.py")
    with pytest.raises(MXNetError, match=r"must end in \.py"):
        mxjax.export.to_flax(model, {"data": (2, 3)}, tmp_path / "net.safetensors")
    assert not list(tmp_path.iterdir())


def test_the_command_names_the_operators_that_need_mxjax(tmp_path, capsys):
    mxjax.load(sym.gamma(sym.sigmoid(sym.var("data"))), {}).save(tmp_path / "model")
    command = ["export", str(tmp_path / "model"), "--shape", "2,3", "-o", str(tmp_path / "net.py")]
    assert main(command) == 0
    output = capsys.readouterr().out
    assert "It calls mxjax.ops for gamma" in output and "Largest difference" in output
    assert "ops.gamma(nnx.sigmoid(data))" in (tmp_path / "net.py").read_text()
    assert main([*command, "--fixed"]) == 1
    assert "--fixed does not apply" in capsys.readouterr().err


def random_net(seed):
    """Random motifs, repeated with other constants, with steps left out, shared weights and extra outputs."""
    random = np.random.default_rng(seed)
    side, x, outputs = sym.tanh(sym.var("side")), sym.var("data"), []
    steps = [
        lambda a, b, name: sym.FullyConnected(
            a, *map(sym.var, [f"{name}_weight", f"{name}_bias"]), num_hidden=4
        ),
        lambda a, b, name: sym.BatchNorm(sym.FullyConnected(a, num_hidden=4), eps=random.choice([0.1, 0.2])),
        lambda a, b, name: sym.LayerNorm(a + side),
        lambda a, b, name: sym.tanh(a * float(random.choice([-1.5, 2]))),
        lambda a, b, name: sym.sigmoid(a) - b,
        lambda a, b, name: a + b,
        lambda a, b, name: sym.concat(*reversed(list(sym.split(a, 2)))) * sym.tanh(b),
    ]
    for motif in range(2):
        plan = [
            (random.integers(len(steps)), *random.integers(i + 1, size=2))
            for i in range(random.integers(3, 8))
        ]
        is_shared, is_residual = random.random() < 0.25, random.random() < 0.5
        for repeat in range(random.integers(3, 9)):
            values = [x]
            for i, (kind, other, tap) in enumerate(plan):
                name = f"m{motif}_unit{0 if is_shared else repeat}_fc{i}"
                is_left_out = i == 1 and random.random() < 0.2
                values.append(values[-1] if is_left_out else steps[kind](values[-1], values[other], name))
                outputs += [values[tap]] if random.random() < 0.02 else []
            x = sym.tanh(values[-1] + x if is_residual else values[-1])
    return sym.Group([x + side, *outputs])


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(60 if metafunc.config.getoption("--all-cases") else 2))


def test_folding_keeps_what_a_random_graph_computes(seed):
    checked(random_net(seed), data=(2, 4), side=(2, 4))
