import copy
import gc
import pickle
import weakref

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, gluon, nd, sym
from mxjax._core.eager import tape
from mxjax.gluon import nn
from tests.samples import IMPOSTORS, MXNET_FILES

X = np.array([[1, 2], [3, 5]], "float32")


def values(array):
    return array.asnumpy().tolist()


def summing(**kwargs):
    net = nn.HybridSequential(**kwargs)
    with net.name_scope():
        net.add(nn.Dense(1, weight_initializer="ones"))
    net.initialize()
    return net


class Nested(gluon.HybridBlock):
    traces = 0

    def hybrid_forward(self, F, pair, extra=None):
        self.traces += F is sym
        return pair[0] + pair[1], [None, F.split(pair[0] if extra is None else extra, 2)]


def test_a_hybridized_block_is_traced_once_and_keeps_its_nesting():
    block, x = Nested(), nd.array(X)
    block.hybridize()
    for args in ([(x, x)], [[x, x], None]):
        total, (nothing, halves) = block(*args)
        assert (values(total), nothing, values(halves[1])) == ([[2, 4], [6, 10]], None, [[2], [5]])
    assert (block.traces, block._in_format, block._out_format) == (1, [[0, 0]], [0, [-1, 2]])
    with pytest.raises(ValueError, match="was traced with"):
        block([x, x], x)
    with pytest.raises(ValueError, match="not 3 of type int"):
        block([x, 3])
    with pytest.raises(ValueError, match="one context"):
        block([x, x.copyto(mx.cpu(1))])
    with pytest.raises(ValueError, match="not both"):
        block([x, sym.var("x")])


def test_a_hybridized_block_is_one_node_on_the_tape_and_sees_new_weights():
    net = summing()
    net.add(nn.Activation("relu"))
    net.hybridize()
    assert values(net(nd.array(X))) == [[3], [8]]
    net[0].weight.data()[0, 1] = 0
    assert values(net(nd.array(X))) == [[1], [3]]
    with autograd.record():
        y = net(nd.array(X))
    assert len(tape.reachable([y._entry])[0]) == 1
    y.backward()
    assert values(net[0].weight.grad()) == [[4, 7]]


def test_a_hybridized_block_has_second_derivatives():
    block, x = nn.HybridLambda(lambda F, x: x * x * x), nd.array([2])
    block.hybridize()
    x.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(block(x), [x], create_graph=True)
    slope.backward()
    assert (slope.asscalar(), x.grad.asscalar()) == (12, 12)


def test_a_block_runs_under_jax_transformations():
    net = summing()
    net.add(nn.Dropout(0.5))
    net.hybridize()
    net(nd.array(X))
    assert jax.jit(jax.grad(lambda x: net(nd.NDArray(x)).asjax().sum()))(X).tolist() == [[1, 1], [1, 1]]


def test_hybridized_dropout_draws_anew_in_training_only():
    block, x = nn.Dropout(0.5), nd.ones(64)
    block.hybridize()
    with autograd.train_mode():
        first, second = values(block(x)), values(block(x))
    assert first != second and set(first) == {0, 2} and values(block(x)) == [1] * 64


def test_infer_shape_and_cast_reach_the_children():
    net = summing()
    net.add(nn.BatchNorm())
    net.infer_shape(nd.array(X))
    net.cast("float16")
    found = [(p.shape, np.dtype(p.dtype).name) for p in (net[0].weight, net[1].gamma)]
    assert found == [((1, 2), "float16"), ((1,), "float32")]
    net[0].infer_type(nd.array(X, dtype="float64"))
    assert net[0].bias.dtype == np.float64


def test_hooks_run_until_they_are_detached():
    net, seen = summing(prefix="n_"), []
    net(nd.array(X))
    with net[0].register_forward_pre_hook(lambda block, args: seen.append(args[0].shape)):
        handle = net.register_forward_hook(lambda block, args, y: seen.append(values(y)))
        net(nd.array(X))
    handle.detach()
    net.hybridize()
    net.register_op_hook(lambda name, operator, y: seen.append((name, operator, values(y))))
    net(nd.array(X))
    assert seen == [(2, 2), [[3], [8]], (b"n_dense0_fwd_output", b"FullyConnected", [[3], [8]])]


def test_mistakes_in_the_tree_are_reported():
    net = summing()
    with pytest.raises(ValueError, match="must be HybridBlocks"):
        net.add(nn.Sequential())
    with pytest.raises(TypeError, match="cannot become"):
        net[0].weight = 1
    with pytest.raises(mx.MXNetError, match="hybridize"):
        net.export("unused")
    net.layers = [nn.Dense(1)]
    with pytest.warns(UserWarning, match="unregistered container"):
        net.collect_params()


def test_a_block_can_be_copied_and_is_freed_without_the_collector():
    net = summing()
    net.hybridize()
    net(nd.array(X))
    for twin in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        twin[0].bias.set_data(nd.ones(1))
        assert (values(twin(nd.array(X))), values(net(nd.array(X)))) == ([[4], [9]], [[3], [8]])
    gc.disable()
    try:
        weight = weakref.ref(net[0].weight.data())
        del net
        assert weight() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("save", ["save_parameters", "save_params"])
@pytest.mark.filterwarnings("ignore:save_params is deprecated")
def test_parameters_load_under_another_prefix(tmp_path, save):
    net, other = summing(), summing()
    net(nd.array(X))
    net[0].bias.set_data(nd.ones(1))
    getattr(net, save)(tmp_path / "p")
    other.load_parameters(tmp_path / "p")
    assert values(other(nd.array(X))) == [[4], [9]]


def test_a_file_that_does_not_fit_changes_nothing(tmp_path):
    net, path = summing(), tmp_path / "p"
    net(nd.array(X))
    nd.save(path, {"0.weight": nd.zeros((1, 2)), "0.bias": nd.ones(1, dtype="float64"), "1.x": nd.ones(1)})
    with pytest.raises(ValueError, match=r"'1\.x' in .* is not present"):
        net.load_parameters(path)
    with pytest.raises(AssertionError, match="cast_dtype"):
        net.load_parameters(path, ignore_extra=True)
    assert values(net[0].weight.data()) == [[1, 1]]
    net.load_parameters(path, ignore_extra=True, cast_dtype=True)
    assert (net[0].bias.data().dtype, values(net[0].weight.data())) == (np.float32, [[0, 0]])
    net.load_parameters(path, ignore_extra=True, cast_dtype=True, dtype_source="saved")
    assert net[0].bias.data().dtype == np.float64
    net.add(nn.Dense(1))
    with pytest.raises(AssertionError, match=r"'1\.weight', '1\.bias' is missing"):
        net.load_parameters(path)


def test_a_shared_parameter_can_be_saved_once(tmp_path):
    net = summing()
    net(nd.array(X))
    net.add(nn.Dense(1, params=net[0].params))
    net.save_parameters(tmp_path / "p", deduplicate=True)
    net[0].weight.set_data(nd.zeros((1, 2)))
    net.load_parameters(tmp_path / "p")
    assert (len(nd.load(tmp_path / "p")), values(net[1].weight.data())) == (2, [[1, 1]])


def test_load_matches_children_whose_names_have_changed(tmp_path):
    def build():
        net, layer = nn.HybridSequential(), nn.Dense(1)
        net.register_child(layer, layer.name)
        return net

    net, other = build(), build()
    net.initialize(mx.init.One())
    net.hybridize()
    net(nd.array(X))
    net.save(tmp_path / "m")
    other.load(tmp_path / "m")
    assert other._active and values(other(nd.array(X))) == [[3], [8]]
    with pytest.raises(mx.MXNetError, match="for a Dense"):
        nn.Dense(1).load(tmp_path / "m")


def test_a_symbol_block_shares_given_parameters_and_nests_in_other_blocks():
    net, data = summing(), sym.var("data")
    outer = nn.HybridSequential()
    outer.add(gluon.SymbolBlock(net(data) * 2, data, net.collect_params()), nn.Activation("relu"))
    assert values(outer(nd.array(X))) == [[6], [16]]
    net[0].bias.set_data(nd.array([-4]))
    outer.hybridize()
    outer.cast("float64")
    assert values(outer(nd.array(X, dtype="float64"))) == [[0], [8]]
    with pytest.raises(AssertionError, match="must be variables"):
        gluon.SymbolBlock(data, data + 1)


def test_mxnets_export_imports_with_its_outputs():
    expected = np.load(MXNET_FILES / "gluon_1.9.1.expected.npz")
    block = gluon.SymbolBlock.imports(
        MXNET_FILES / "gluon_1.9.1-symbol.json", "data", MXNET_FILES / "gluon_1.9.1-0000.params"
    )
    np.testing.assert_allclose(
        block(nd.array(expected["input:data"])).asnumpy(), expected["output:0"], atol=1e-6
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.gluon.nn.Dense(1).initialize(mx.init.Xavier), "write Xavier\\(\\)"),
        (lambda: mx.gluon.nn.Dense(1, weight_initializer=mx.init.One).initialize(), "write One\\(\\)"),
        (lambda: mx.gluon.nn.Dense(1).initialize(ctx="cpu"), "ctx must be a context.*not str"),
        (lambda: mx.gluon.nn.Sequential().add([mx.gluon.nn.Dense(1)]), "one Block.*not list"),
        (lambda: mx.gluon.nn.Sequential().add(mx.gluon.nn.Dense), "not the class Dense"),
        (lambda: mx.gluon.nn.HybridSequential().add(abs), "one Block"),
        (lambda: mx.gluon.nn.Conv2D("3", 3), "channels must be a whole number, not str"),
        (lambda: mx.gluon.loss.L2Loss(mx.nd.ones(1), mx.nd.ones(1)), "make the loss first"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_a_misspelt_input_of_a_symbol_block_warns():
    with pytest.warns(UserWarning, match="dta; did you mean data"):
        mx.gluon.SymbolBlock(mx.sym.var("data") + 1, mx.sym.var("dta"))


@pytest.mark.parametrize(("words", "data"), [*IMPOSTORS.items(), ("cut off", b'{"dense0": {')])
def test_a_bad_file_of_blocks_gets_its_cause(tmp_path, words, data):
    (tmp_path / "net-model.json").write_bytes(data)
    with pytest.raises(mx.MXNetError, match=rf"net-model\.json: it is .*{words}"):
        nn.Dense(1).load(tmp_path / "net")


def test_a_failed_export_replaces_neither_file(tmp_path):
    net = nn.Dense(1)
    net.initialize()
    net.optimize_for(nd.array(X))
    (tmp_path / "net-0000.params").write_bytes(b"earlier")
    (tmp_path / "net-symbol.json").mkdir()
    with pytest.raises(mx.MXNetError, match="it is a folder"):
        net.export(tmp_path / "net")
    assert (tmp_path / "net-0000.params").read_bytes() == b"earlier"
