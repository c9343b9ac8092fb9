"""Automatic mixed precision: a cast policy for models and for `ops` code, and loss scaling."""

from mxjax.amp.models import convert
from mxjax.amp.policy import Policy
from mxjax.amp.scaling import LossScaler, all_finite, keep_if_finite
from mxjax.amp.scope import autocast

__all__ = ["convert", "autocast", "Policy", "LossScaler", "all_finite", "keep_if_finite"]
