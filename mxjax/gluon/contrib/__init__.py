"""Gluon's less common layers, cells and samplers."""

from mxjax.gluon.contrib import cnn, data, nn, rnn

__all__ = ["cnn", "data", "nn", "rnn"]
