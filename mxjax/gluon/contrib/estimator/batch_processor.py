"""What an `Estimator` does with one batch."""

from typing import Any

from mxjax import autograd
from mxjax.gluon.utils import split_and_load

__all__ = ["BatchProcessor"]


class BatchProcessor:
    """What an `Estimator` does with one batch. Subclass it for batches that are not (data, label).

    `fit_batch` and `evaluate_batch` both return the data, labels, predictions and losses, each as a list over
    the contexts. Neither updates the weights: `GradientUpdateHandler` does.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> _, _, _, losses = estimator.BatchProcessor().fit_batch(model, next(iter(data)))
        >>> losses[0].asnumpy().tolist()
        [0.5]
    """

    def _get_data_and_label(self, batch: Any, ctx: Any, batch_axis: int = 0) -> tuple[Any, Any]:
        return split_and_load(batch[0], ctx, batch_axis), split_and_load(batch[1], ctx, batch_axis)

    def evaluate_batch(self, estimator: Any, val_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Run the validation network and loss."""
        data, label = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        pred = list(map(estimator.val_net, data))
        return data, label, pred, list(map(estimator.val_loss, pred, label))

    def fit_batch(self, estimator: Any, train_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Run the network and loss, and compute the gradients."""
        data, label = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            pred = list(map(estimator.net, data))
            loss = list(map(estimator.loss, pred, label))
        autograd.backward(loss)
        return data, label, pred, loss
