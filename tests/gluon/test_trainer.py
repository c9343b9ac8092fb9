import gc

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, gluon, nd

TWO = [mx.cpu(0), mx.cpu(1)]
MOMENTUM = {"learning_rate": 1.0, "momentum": 0.5}


def zeros(name, ctx=TWO, **kwargs):
    weight = gluon.Parameter(name, shape=(1,), init="zeros", **kwargs)
    weight.initialize(ctx=ctx)
    return weight


def backward(weight):
    """A gradient of 1 in each context."""
    with autograd.record():
        losses = [x + 1 for x in weight.list_data()]
    autograd.backward(losses)


def values(weight):
    return [x.asscalar() for x in weight.list_data()]


def test_a_stale_gradient_raises_before_any_update_or_is_skipped():
    used, unused = zeros("a"), zeros("b")
    trainer = gluon.Trainer([used, unused, used], "sgd", {"learning_rate": 1.0, "wd": 1.0})
    unused.set_data(nd.ones(1))
    backward(used)
    with pytest.raises(UserWarning, match="`b` on context cpu"):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert (values(used), values(unused)) == ([-2, -2], [1, 1])


def test_gradients_can_change_between_the_halves_of_a_step():
    weight = zeros("w", lr_mult=0.5)
    trainer = gluon.Trainer([weight], "sgd", update_on_kvstore=False)
    trainer.set_learning_rate(1.0)
    backward(weight)
    trainer.allreduce_grads()
    for grad in weight.list_grad():
        grad *= 10
    trainer.update(4)
    assert (values(weight), trainer.learning_rate) == ([-2.5, -2.5], 1)
    with pytest.raises(AssertionError, match="update_on_kvstore=False"):
        gluon.Trainer([weight], "sgd").allreduce_grads()


def test_the_store_sees_new_weights_and_keeps_the_momentum():
    weight = zeros("w")
    trainer = gluon.Trainer([weight], "sgd", MOMENTUM, kvstore=mx.kv.create("local"))
    for _ in range(2):
        weight.set_data(nd.array([10]))
        backward(weight)
        trainer.step(1)
    assert values(weight) == [7, 7]


@pytest.mark.parametrize("ctx, on_store", [(TWO[:1], None), (TWO, True), (TWO, False)])
def test_training_resumes_from_saved_states(tmp_path, ctx, on_store):
    weight = zeros("w", ctx)
    first = gluon.Trainer([weight], "sgd", MOMENTUM, update_on_kvstore=on_store)
    backward(weight)
    first.step(len(ctx))
    first.save_states(tmp_path / "s")
    second = gluon.Trainer([weight], "sgd", update_on_kvstore=on_store)
    second.load_states(tmp_path / "s")
    weight.lr_mult = 2.0
    backward(weight)
    second.step(len(ctx))
    assert (values(weight), second.optimizer.num_update) == ([-3.5] * len(ctx), 2)


def test_gradients_are_compressed_on_request():
    weight, two_bit = zeros("w"), {"type": "2bit", "threshold": 0.25}
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1.0}, compression_params=two_bit)
    backward(weight)
    trainer.step(1)
    assert values(weight) == [-0.5, -0.5]


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="list or dict of Parameters"):
        gluon.Trainer([nd.ones(1)], "sgd")
    with pytest.raises(AssertionError, match="same contexts"):
        gluon.Trainer([zeros("a"), zeros("b", TWO[0])], "sgd")
    with pytest.raises(AssertionError, match="optimizer_params"):
        gluon.Trainer([zeros("a")], mx.optimizer.SGD(), {"wd": 1})


@pytest.mark.parametrize("ctx, hybridize", [(TWO[:1], False), (TWO, True)])
def test_a_sparse_gradient_updates_only_its_rows(ctx, hybridize):
    table = gluon.nn.Embedding(3, 1, sparse_grad=True)
    table.initialize(mx.init.One(), ctx)
    table.hybridize(hybridize)
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 0.5, "wd": 0.5})
    with autograd.record():
        losses = [table(nd.array([2, 2], each)) for each in ctx]
    autograd.backward(losses)
    assert table.weight.grad(ctx[0]).indices.asnumpy().tolist() == [2]
    trainer.step(len(ctx))
    assert table.weight.data(ctx[-1]).asnumpy().tolist() == [[1], [1], [-0.25]]
    table.weight.zero_grad()
    assert not table.weight.grad(ctx[0]).asnumpy().any()


def test_a_sparse_weight_is_pulled_by_rows_and_saved_whole(tmp_path):
    params = gluon.ParameterDict()
    weight = params.get("w", shape=(3, 1), stype="row_sparse", grad_stype="row_sparse")
    params.initialize(mx.init.One())
    with pytest.raises(mx.MXNetError, match="Trainer"):
        weight.row_sparse_data(nd.array([1]))
    trainer = gluon.Trainer(params, "sgd", {"learning_rate": 0.5})
    with autograd.record():
        rows = weight.row_sparse_data(nd.array([1]))
        loss = nd.Embedding(nd.array([1]), rows, input_dim=3, output_dim=1, sparse_grad=True)
    np.testing.assert_array_equal(rows.asnumpy(), [[0], [1], [0]])
    loss.backward()
    trainer.step(1)
    params.save(tmp_path / "p")
    np.testing.assert_array_equal(nd.load(tmp_path / "p")["w"].asnumpy(), [[1], [0.5], [1]])


def test_new_weights_restart_the_momentum_of_the_trainers_own_store():
    weight = zeros("w")
    trainer = gluon.Trainer([weight], "sgd", MOMENTUM)
    for _ in range(2):
        weight.set_data(nd.array([10]))
        assert trainer._kvstore is None
        backward(weight)
        trainer.step(1)
    assert values(weight) == [8, 8]


def test_a_store_without_an_optimizer_still_sums_the_gradients():
    weight = zeros("w")
    trainer = gluon.Trainer([weight], "sgd", MOMENTUM, kvstore="teststore")
    backward(weight)
    trainer.step(1)
    assert (values(weight), trainer._update_on_kvstore) == ([-2, -2], False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.gluon.Trainer([], "sgd", 0.1), "optimizer_params must be a dict.*not float"),
        (lambda: mx.gluon.Trainer([], "sgd").step(0), "batch_size must be a number other than 0"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


@pytest.mark.parametrize("hybridized", [False, True])
def test_steps_at_a_changing_rate_neither_compile_nor_keep_arrays(hybridized, caplog):
    net, data = gluon.nn.Dense(1, weight_initializer="ones"), nd.ones((2, 2))
    net.initialize()
    net.hybridize(hybridized)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.5})

    def arrays_after(steps):
        for step in steps:
            trainer.set_learning_rate(1 / step)
            with autograd.record():
                output = net(data)
            output.backward()
            trainer.step(2)
        gc.collect()
        return len(jax.live_arrays())

    before = arrays_after(range(1, 6))
    with jax.log_compiles():
        assert arrays_after(range(6, 106)) <= before
    assert "Compiling" not in caplog.text
