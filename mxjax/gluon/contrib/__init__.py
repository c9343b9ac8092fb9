"""Gluon's less common layers and cells."""

from mxjax.gluon.contrib import nn

__all__ = ["nn"]
