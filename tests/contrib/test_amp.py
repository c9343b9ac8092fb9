import importlib

import numpy as np
import pytest

import mxjax as mx
from mxjax import nd, sym
from mxjax._core.frontend import autocast
from mxjax.contrib import amp
from mxjax.contrib.amp.lists import defaults


@pytest.fixture
def initialized(monkeypatch):
    """`init` lasts for the process, so what it sets is put back afterwards."""
    for name in ("casts", "loss_scaler"):
        monkeypatch.setattr(autocast, name, None)
    monkeypatch.setattr(amp.amp, "_amp_initialized", False)
    amp.init()


def dtype_of(net, output, **dtypes):
    return np.dtype(net.get_internals()[output].infer_type(**dtypes)[1][0]).name


def layer():
    return sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc")


def test_the_older_paths_are_the_contrib_operators():
    assert mx.contrib.nd is importlib.import_module("mxjax.contrib.ndarray") is nd.contrib
    assert mx.contrib.sym is importlib.import_module("mxjax.contrib.symbol") is sym.contrib


def test_the_lists_part_the_operators():
    plain = [amp.list_lp16_ops, amp.list_fp32_ops, amp.list_lp16_fp32_ops, amp.list_widest_type_cast]
    names = [name for function in plain for name in function("float16")]
    names += [case[0] for case in amp.list_conditional_fp32_ops("float16")]
    assert sorted(names) == sorted(defaults.KINDS)
    assert amp.list_lp16_ops("bfloat16") == ["Convolution", "Deconvolution", "FullyConnected", "RNN"]


def test_convert_symbol_follows_the_arguments_and_the_lists(monkeypatch):
    net = sym.sin(layer(), name="sin")

    def dtypes(**arguments):
        converted = amp.convert_symbol(net, **arguments)
        assert converted.list_arguments() == net.list_arguments()
        types = dict.fromkeys(net.list_arguments(), "float32")
        return [dtype_of(converted, name, **types) for name in ("fc_output", "sin_output")]

    assert dtypes() == ["float16", "float16"]
    assert dtypes(fp32_ops=["sin"]) == ["float16", "float32"]
    assert dtypes(target_dtype_ops=["sin"]) == ["float32", "float16"]
    assert dtypes(excluded_sym_names=["fc"]) == ["float32", "float32"]
    assert dtypes(conditional_fp32_ops=[("FullyConnected", "no_bias", ["False"])]) == ["float32", "float32"]
    monkeypatch.setattr(amp.lists.symbol_fp16, "FP32_FUNCS", ["sin"])
    assert dtypes() == ["float16", "float32"]


@pytest.mark.parametrize(
    "arguments",
    [
        dict(target_dtype="float32"),
        dict(target_dtype_ops=["sin"], fp32_ops=["sin"]),
        dict(fp32_ops=["elemwise_add"]),
        dict(fp32_ops=["no_such_operator"]),
        dict(excluded_sym_names="fc"),
    ],
)
def test_bad_arguments_fail_as_in_mxnet(arguments):
    with pytest.raises(AssertionError):
        amp.convert_symbol(layer(), **arguments)


@pytest.mark.parametrize(("cast", "stored"), [(False, np.float32), (True, np.float16)])
def test_a_fused_rnn_converts(cast, stored):
    states = dict(state=sym.zeros((1, 1, 2)), state_cell=sym.zeros((1, 1, 2)))
    net = sym.RNN(sym.var("data"), **states, mode="lstm", state_size=2, num_layers=1, name="rnn")
    params, data = {"rnn_parameters": nd.array(np.linspace(-1, 1, 40))}, nd.ones((3, 1, 1))
    half, args, _ = amp.convert_model(net, params, {}, cast_optional_params=cast)
    assert (args["rnn_parameters"].dtype, params["rnn_parameters"].dtype) == (stored, np.float32)
    assert dtype_of(half, "rnn_output", data="float32") == "float16"
    expected, got = net.eval(data=data, **params)[0], half.eval(data=data, **args)[0]
    assert got.dtype == np.float32
    np.testing.assert_allclose(got.asnumpy(), expected.asnumpy(), atol=2e-3)


def test_init_casts_arrays_and_symbols(initialized):
    x = nd.ones((1, 1))
    y = nd.FullyConnected(x, x, num_hidden=1, no_bias=True)
    assert [a.dtype for a in (y, y * 2, y + x, y.exp())] == [np.float16, np.float16, np.float32, np.float32]
    assert nd.dot(x.tostype("csr"), y).dtype == np.float32
    net = sym.SequenceMask(layer() * 2, sym.var("length"), use_sequence_length=True)
    arguments, outputs, _ = net.infer_type(
        data="float32", fc_weight="float32", fc_bias="float32", length="float32"
    )
    assert outputs == [np.float16]
    assert set(arguments) == {np.float32}
    with pytest.warns(UserWarning, match="earlier settings stay"):
        amp.init("bfloat16")


def test_a_symbolic_loop_carries_float32_after_init(initialized):
    def body(row, total):
        return [], sym.FullyConnected(row + total, num_hidden=1, no_bias=True, name="fc")

    last = sym.contrib.foreach(body, sym.var("data"), sym.zeros((1, 1)))[1]
    assert last.eval(data=nd.array([[[1]], [[2048]]]), fc_weight=nd.ones((1, 1)))[0].asscalar() == 2048


def new_block():
    block = mx.gluon.nn.Dense(1, use_bias=False)
    block.initialize(mx.init.One())
    return block


def scaled_step(block, trainer, x, unscale=False):
    with mx.autograd.record(), amp.scale_loss(block(nd.array([[x]])), trainer) as scaled:
        scaled.backward()
    if unscale:
        amp.unscale(trainer)
    trainer.step(1)
    return next(iter(block.collect_params().values())).data().asscalar()


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("head", [False, True])
def test_a_trainer_skips_an_overflow_and_then_steps_by_the_true_gradient(initialized, hybrid, head):
    block = mx.gluon.nn.HybridSequential()
    block.add(new_block(), *[mx.gluon.nn.HybridLambda(lambda F, x: F.MakeLoss(x))] * head)
    block.hybridize(hybrid)
    trainer = mx.gluon.Trainer(block.collect_params(), "sgd", {"learning_rate": 0.5})
    amp.init_trainer(trainer)
    assert scaled_step(block, trainer, 0.5) == 1  # float16 cannot hold the first scale
    assert scaled_step(block, trainer, 0.5) == 0.75
    assert scaled_step(block, trainer, 0.5, unscale=True) == 0.5
    assert block[0].weight.grad().asscalar() == 0.5


def test_trainer_states_are_saved_and_loaded_with_amp_on(initialized, tmp_path):
    block, settings = new_block(), {"learning_rate": 0.5, "momentum": 0.5}
    first, second = (mx.gluon.Trainer(block.collect_params(), "sgd", settings) for _ in range(2))
    amp.init_trainer(first)
    assert [scaled_step(block, first, 0.5) for _ in range(2)] == [1, 0.75]
    first.save_states(tmp_path / "states")
    amp.init_trainer(second)
    second.load_states(tmp_path / "states")
    assert scaled_step(block, second, 0.5) == 0.375


def test_convert_hybrid_block_leaves_the_original_alone():
    block, x = new_block(), nd.array([[2049]])
    with pytest.raises(AssertionError, match="hybridize"):
        amp.convert_hybrid_block(block)
    block.hybridize()
    block(x)
    half = amp.convert_hybrid_block(block, cast_optional_params=True)
    assert half.collect_params()[block.weight.name].data().dtype == np.float16
    assert (half(x).dtype, half(x).asscalar(), block(x).asscalar()) == (np.float32, 2048, 2049)


@pytest.mark.parametrize("cast", [False, True])
def test_convert_bucketing_module_converts_old_and_new_buckets(cast):
    def sym_gen(key):
        return layer() + key, ["data"], []

    module, shapes = mx.mod.BucketingModule(sym_gen, default_bucket_key=2), [("data", (1, 1))]
    module.bind(shapes, for_training=False)
    module.init_params(mx.init.One())
    half = amp.convert_bucketing_module(module, cast_optional_params=cast)
    half.bind(shapes, for_training=False)
    for key in (2, 4):
        batch = mx.io.DataBatch([nd.array([[2049]])], bucket_key=key, provide_data=shapes)
        for each in (module, half):
            each.forward(batch)
        assert [each.get_outputs()[0].asscalar() for each in (module, half)] == [2049 + key, 2048 + key]


@pytest.mark.parametrize("value", [1.0, np.inf, np.nan])
def test_an_overflow_is_found_among_gradients_of_any_dtype_and_storage(value):
    params = [
        mx.gluon.Parameter("a", shape=(2, 1), grad_stype="row_sparse"),
        mx.gluon.Parameter("b", shape=(2,), dtype="float16"),
    ]
    for param in params:
        param.initialize(mx.init.One())
    params[1].grad()[0] = value
    scaler = amp.loss_scaler.LossScaler()
    assert (scaler.has_overflow(params), scaler.loss_scale) == (
        (False, 2**16) if value == 1 else (True, 2**15)
    )


def test_the_loss_scale_survives_a_write_before_backward(monkeypatch, back_end):
    monkeypatch.setattr(autocast, "loss_scaler", amp.loss_scaler.LossScaler())
    net = nd.CachedOp(sym.LinearRegressionOutput(sym.var("data") * 2, sym.var("label")))
    data, label = nd.ones((1, 1)), nd.zeros((1, 1))
    data.attach_grad()
    with mx.autograd.record():
        output = net(data, label)
    label[:] = 1
    output.backward()
    assert data.grad.asscalar() == 2 * 2**16
