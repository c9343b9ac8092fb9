import logging
import pickle

import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from tests.compat.scenario import assert_same, numbers, plain
from tests.module.scenarios import SGD, batches, network, start


def bound(**options):
    module, data = mx.mod.Module(network(mx), **options), batches(mx)
    module.bind(data.provide_data, data.provide_label)
    module.init_params(arg_params=start(mx), allow_missing=True)
    return module


def test_training_resumes_from_a_checkpoint_as_if_unbroken(tmp_path):
    whole = bound()
    saving = mx.callback.module_checkpoint(whole, tmp_path / "net", save_optimizer_states=True)
    with pytest.warns(UserWarning, match="already initialized"):
        whole.fit(batches(mx), optimizer_params=SGD, num_epoch=2, epoch_end_callback=saving)
        resumed = mx.mod.Module.load(tmp_path / "net", 1, load_optimizer_states=True)
        resumed.fit(batches(mx), optimizer_params=SGD, begin_epoch=1, num_epoch=2)
    assert_same(plain(resumed.get_params()), plain(mx.model.load_params(tmp_path / "net", 2)))


def test_a_batch_may_change_its_size_and_lose_its_labels():
    module = bound()
    whole = module.predict(numbers(4, 3)).asnumpy()
    np.testing.assert_allclose(module.predict(numbers(2, 3)).asnumpy(), whole[:2], rtol=1e-6)
    assert module.score(batches(mx), "ce") == bound().score(batches(mx), "ce")


def test_set_params_reaches_the_store():
    module = bound(context=[mx.cpu(0), mx.cpu(1)])
    module.init_optimizer(optimizer_params={"learning_rate": 0})
    module.set_params({"fc_bias": nd.ones(2)}, {}, allow_missing=True)
    module.forward_backward(next(batches(mx)))
    module.update()
    assert module.get_params()[0]["fc_bias"].asnumpy().tolist() == [1, 1]


def test_summing_on_the_store_and_updating_on_the_contexts_gives_the_same(monkeypatch):
    results = []
    for on_store in "01":
        monkeypatch.setenv("MXNET_UPDATE_ON_KVSTORE", on_store)
        module = bound(context=[mx.cpu(0), mx.cpu(1)])
        module.init_optimizer(optimizer_params=SGD)
        for batch in batches(mx):
            module.forward_backward(batch)
            module.update()
        results.append(plain(module.get_params()))
    assert_same(*results)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: mx.mod.Module(network(mx), ["x"]), "inputs are data, softmax_label"),
        (lambda: mx.mod.Module(network(mx)).forward(None), "call bind first"),
        (lambda: bound().update(), "call init_optimizer first"),
        (lambda: bound().set_params({}, {}), "lack bn_beta"),
        (lambda: bound().set_params({"fc_bias": nd.ones(3)}, {}, True), r"fc_bias must have shape \(2,\)"),
        (lambda: bound().set_params({"other": nd.ones(3)}, {}, True), "allow_extra"),
        (lambda: bound(context=[mx.cpu()] * 5), "Too many slices"),
    ],
)
def test_misuse_names_its_cause(misuse, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        misuse()


def test_a_file_of_plain_names_is_no_checkpoint(tmp_path):
    nd.save(tmp_path / "net-0001.params", {"weight": nd.ones(1)})
    with pytest.raises(mx.MXNetError, match="arg: or aux:"):
        mx.model.load_params(tmp_path / "net", 1)


def test_callbacks_log_in_mxnets_words(caplog):
    metric = mx.metric.Loss()
    callbacks = mx.callback.ProgressBar(7, 10), mx.callback.log_train_metric(2), mx.callback.Speedometer(4, 2)
    with caplog.at_level(logging.INFO):
        for number in (1, 2):
            metric.update(None, nd.array([number]))
            for callback in callbacks:
                callback(mx.model.BatchEndParam(3, number, metric, None))
    *lines, speed = caplog.messages
    assert lines == ["[=---------] 15%\r", "[===-------] 29%\r", "Iter[3] Batch[2] Train-loss=1.500000"]
    assert speed.startswith("Epoch[3] Batch [0-2]\tSpeed: ") and speed.endswith("samples/sec\tloss=1.500000")
    assert (metric.num_inst, metric.get_global()) == (0, ("loss", 1.5))


def test_the_executor_group_shows_each_contexts_share():
    module = mx.mod.Module(mx.sym.var("data") * 2, label_names=None, context=[mx.cpu(0), mx.cpu(1)])
    module.bind([("data", (4, 3))])
    group = module._exec_group
    assert [(part, x.shape) for part, x in group.data_arrays[0]] == [
        (slice(0, 2), (2, 3)),
        (slice(2, 4), (2, 3)),
    ]
    assert (group.label_arrays, module._total_exec_bytes) == (None, 48)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.mod.Module("net"), "takes a Symbol"),
        (lambda: mx.mod.Module(network(mx), "data"), "write \\['data'\\]"),
        (lambda: mx.mod.Module(network(mx)).bind(("data", (4, 3))), "data_shapes must be a list"),
        (lambda: mx.mod.Module(network(mx)).bind({"data": (4, 3)}), "data_shapes must be a list"),
        (lambda: bound().init_params(mx.init.Xavier, force_init=True), "write Xavier\\(\\)"),
        (lambda: bound().init_params("xavier", force_init=True), "must be an instance.*not str"),
        (lambda: bound().init_optimizer(optimizer_params=0.1, force_init=True), "must be a dict.*not float"),
        (lambda: bound().forward([mx.nd.ones((4, 3))]), "DataBatch"),
        (lambda: bound().fit(numbers(4, 3), num_epoch=1), "NDArrayIter.*not ndarray"),
        (lambda: bound().score(numbers(4, 3), "acc"), "NDArrayIter.*not ndarray"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_an_optimizer_in_the_place_of_the_store_warns():
    with pytest.warns(UserWarning, match="write optimizer='adam'"):
        bound().init_optimizer("adam", force_init=True)


def test_a_pickled_module_goes_on_training():
    loss = mx.sym.LinearRegressionOutput(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1), name="softmax"
    )
    batches = mx.io.NDArrayIter(mx.nd.eye(2), mx.nd.ones((2, 1)), 2)
    module = mx.mod.Module(loss)
    module.fit(batches, eval_metric="mse", optimizer_params={"momentum": 0.5}, num_epoch=1)
    results = []
    for each in (pickle.loads(pickle.dumps(module)), module):
        each.forward_backward(mx.io.DataBatch([mx.nd.eye(2)], [mx.nd.ones((2, 1))]))
        each.update()
        results.append(each.predict(batches).asnumpy().tolist())
    assert results[0] == results[1]
