"""Saving an `Estimator`'s weights and optimizer states as it trains, and resuming from them."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.base import BadValueError
from mxjax.gluon.contrib.estimator.events import BatchEnd, EpochEnd, TrainBegin, direction
from mxjax.metric import EvalMetric


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves the weights and the trainer's states as `PREFIX-epochEbatchB.params` and `.states`.

    For a hybridized network it also writes `PREFIX-symbol.json`.

    Args:
        model_dir: The folder for the files, which is made if need be.
        model_prefix: The start of their names.
        monitor: For `save_best`, one of the estimator's own `train_metrics` or `val_metrics`.
        verbose: Log each save, unless it is 0.
        save_best: At each checkpoint, also write `PREFIX-best` if `monitor` is at its best so far.
        mode: Whether the "min" or the "max" of `monitor` is best. "auto" takes the maximum of a metric with
            "acc" or "f1" in its name.
        epoch_period: Save after every so many epochs, or with None never.
        batch_period: The same for batches.
        max_checkpoints: How many of the checkpoints that it wrote are kept. Older ones are deleted.
        resume_from_checkpoint: Start from the latest checkpoint in the folder, and do only what is left of
            the epochs or batches.

    Examples:
        >>> from mxjax.gluon.contrib import estimator
        >>> net = mx.gluon.nn.Dense(1, in_units=1)
        >>> net.initialize(mx.init.Zero())
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> model = estimator.Estimator(net, mx.gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        >>> model.logger.setLevel("WARNING")
        >>> data = mx.gluon.data.DataLoader([(nd.zeros(1), nd.ones(1))] * 2, batch_size=1)
        >>> saver = estimator.CheckpointHandler("saved", max_checkpoints=1)
        >>> model.fit(data, epochs=2, event_handlers=[saver])
        >>> saver.saved_checkpoints
        ['epoch1batch4']
    """

    def __init__(
        self,
        model_dir: PathLike,
        model_prefix: str = "model",
        monitor: EvalMetric | None = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor: Any = monitor
        self.save_best, self._sign = save_best, direction(monitor, mode) if save_best else 1
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.max_checkpoints, self.resume_from_checkpoint = max_checkpoints, resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self.current_epoch = self.current_batch = 0
        self._earlier_epochs = self._earlier_batches = 0
        Path(model_dir).mkdir(parents=True, exist_ok=True)

    def _file(self, ending: str) -> Path:
        return Path(self.model_dir, f"{self.model_prefix}-{ending}")

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0
        self.best = -self._sign * math.inf
        pattern = re.compile(re.escape(self.model_prefix) + r"-epoch(\d+)batch(\d+)\.params")
        matches = filter(None, (pattern.fullmatch(path.name) for path in Path(self.model_dir).iterdir()))
        if self.resume_from_checkpoint and (saved := [(int(x[1]), int(x[2])) for x in matches]):
            self._resume(estimator, *max(saved))

    def _resume(self, estimator: Any, epoch: int, batch: int) -> None:
        limit, done = ("max_epoch", epoch + 1) if estimator.max_epoch else ("max_batch", batch)
        if getattr(estimator, limit) <= done:
            raise BadValueError(f"nothing is left to train after epoch {epoch}, batch {batch}; ask for more")
        estimator.net.load_parameters(self._file(f"epoch{epoch}batch{batch}.params"), estimator.context)
        estimator.trainer.load_states(self._file(f"epoch{epoch}batch{batch}.states"))
        setattr(estimator, limit, getattr(estimator, limit) - done)
        self._earlier_epochs, self._earlier_batches = epoch + 1, batch
        left = f"{getattr(estimator, limit)} {'epochs' if estimator.max_epoch else 'batches'}"
        estimator.logger.info(
            "CheckpointHandler: Checkpoint resumed from epoch %d batch %d, continue to train for %s ",
            epoch,
            batch,
            left,
        )

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.current_batch == 0 and (traced := getattr(estimator.net, "_cached_graph", None)):
            traced[1].save(self._file("symbol.json"))
        if self.batch_period and (self.current_batch + 1) % self.batch_period == 0:
            self._checkpoint(estimator)
        self.current_batch += 1

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.epoch_period and (self.current_epoch + 1) % self.epoch_period == 0:
            self._checkpoint(estimator)
        self.current_epoch += 1

    def _save(self, estimator: Any, stem: str) -> None:
        estimator.trainer.save_states(self._file(f"{stem}.states"))  # first, as resuming looks for the other
        estimator.net.save_parameters(self._file(f"{stem}.params"))

    def _report(self, estimator: Any, message: str) -> None:
        if self.verbose:
            estimator.logger.info("[Epoch %d] CheckpointHandler: %s", self.current_epoch, message)

    def _place(self, stem: str) -> str:
        return f"model at {self.model_dir} with prefix: {self.model_prefix}-{stem}"

    def _checkpoint(self, estimator: Any) -> None:
        epoch, batch = self._earlier_epochs + self.current_epoch, self._earlier_batches + self.current_batch
        stem = f"epoch{epoch}batch{batch}"
        self._save(estimator, stem)
        self._report(estimator, f"trained total {self.current_batch + 1} batches, saving {self._place(stem)}")
        self.saved_checkpoints = [*(x for x in self.saved_checkpoints if x != stem), stem]
        if len(self.saved_checkpoints) > self.max_checkpoints:
            oldest = self.saved_checkpoints.pop(0)
            for suffix in ("params", "states"):
                self._file(f"{oldest}.{suffix}").unlink(missing_ok=True)
        if self.save_best:
            name, value = self.monitor.get()
            if math.isnan(value):
                warnings.warn(
                    f"{name} has no value; monitor one of the estimator's own metrics", stacklevel=2
                )
            elif self._sign * (value - self.best) > 0:
                self._save(estimator, "best")
                change = f"improved from {self.best:.5f} to {value:.5f}"
                self._report(estimator, f"{name} {change}, updating best {self._place('best')}")
                self.best = value
            else:
                self._report(
                    estimator, f"{name} did not improve from {self.best:.5f}, skipping updating best model"
                )
