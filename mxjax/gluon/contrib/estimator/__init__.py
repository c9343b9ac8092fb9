"""A ready-made training loop, which handlers extend."""

from mxjax.gluon.contrib.estimator import batch_processor, estimator, event_handler
from mxjax.gluon.contrib.estimator.batch_processor import BatchProcessor
from mxjax.gluon.contrib.estimator.estimator import Estimator
from mxjax.gluon.contrib.estimator.event_handler import *  # noqa: F403

__all__ = ["Estimator", "BatchProcessor", "batch_processor", "estimator", "event_handler"]
__all__ += event_handler.__all__
