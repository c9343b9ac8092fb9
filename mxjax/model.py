"""Checkpoints of a symbol and its parameters, and the old `FeedForward` estimator."""

from mxjax.module.base_module import BatchEndParam
from mxjax.module.checkpoints import load_checkpoint, load_params, save_checkpoint
from mxjax.module.feed_forward import FeedForward
from mxjax.module.updating import _create_kvstore  # noqa: F401 (programs with their own modules import it)

__all__ = ["BatchEndParam", "save_checkpoint", "load_checkpoint", "load_params", "FeedForward"]
