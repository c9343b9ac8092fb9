"""Counting tokens, and numbering them."""

from mxjax.contrib.text import utils, vocab

__all__ = ["utils", "vocab"]
