import pytest

import mxjax as mx
from mxjax import gluon, nd
from mxjax.gluon.contrib import estimator


@pytest.fixture
def loader():
    data = gluon.data.ArrayDataset(nd.array([[1, 0], [0, 1]] * 2), nd.array([0, 1, 0, 1]))
    return gluon.data.DataLoader(data, 2)


def new_estimator():
    net = gluon.nn.Dense(2, in_units=2)
    net.initialize(mx.init.Zero())
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1, "momentum": 0.5})
    return estimator.Estimator(net, gluon.loss.SoftmaxCELoss(prefix="loss_"), trainer=trainer)


def test_fit_takes_a_step_for_each_batch_and_then_validates(loader):
    est = new_estimator()
    est.fit(loader, loader, batches=1)
    assert est.net.weight.data().asnumpy().tolist() == [[0.25, -0.25], [-0.25, 0.25]]
    assert dict(x.get() for x in est.train_metrics + est.val_metrics) == pytest.approx(
        {
            "training accuracy": 0.5,
            "training loss": 0.693147,
            "validation accuracy": 1,
            "validation loss": 0.474077,
        },
        abs=1e-6,
    )


def test_early_stopping_waits_for_its_patience(loader):
    est = new_estimator()
    handler = estimator.EarlyStoppingHandler(est.train_metrics[0], patience=2)
    est.fit(loader, epochs=9, event_handlers=handler)
    assert (handler.stopped_epoch, handler.best) == (3, 1)


def test_resumed_training_ends_where_unbroken_training_does(loader, tmp_path):
    whole, first, second = new_estimator(), new_estimator(), new_estimator()
    whole.fit(loader, epochs=3)
    saving = estimator.CheckpointHandler(
        tmp_path, "m", first.train_metrics[1], save_best=True, max_checkpoints=1
    )
    first.fit(loader, epochs=2, event_handlers=saving)
    resuming = estimator.CheckpointHandler(tmp_path, "m", resume_from_checkpoint=True)
    second.fit(loader, epochs=3, event_handlers=resuming)
    assert second.net.weight.data().asnumpy().tolist() == whole.net.weight.data().asnumpy().tolist()
    assert sorted(x.stem for x in tmp_path.glob("*.params")) == ["m-best", "m-epoch1batch4", "m-epoch2batch6"]


def test_fit_needs_exactly_one_limit(loader):
    with pytest.raises(ValueError, match="either epochs or batches"):
        new_estimator().fit(loader)


def test_a_handler_may_report_only_the_estimators_metrics(loader):
    with pytest.raises(ValueError, match="'mse' that is not the estimator's"):
        new_estimator().fit(
            loader, epochs=1, event_handlers=estimator.LoggingHandler(metrics=mx.metric.MSE())
        )


def test_a_context_that_does_not_exist_is_refused():
    with pytest.raises(AssertionError, match=r"gpu\(99\) is not available"):
        estimator.Estimator(gluon.nn.Dense(1), gluon.loss.L2Loss(), context=mx.gpu(99))
