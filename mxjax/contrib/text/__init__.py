"""Counting tokens, numbering them, and their vectors."""

from mxjax.contrib.text import embedding, utils, vocab

__all__ = ["embedding", "utils", "vocab"]
