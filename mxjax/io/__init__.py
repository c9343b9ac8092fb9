"""Iterators over batches of data, for `Module` and for training loops."""

from mxjax.io import io, utils
from mxjax.io.io import *  # noqa: F403

__all__ = ["io", "utils"]
__all__ += io.__all__
