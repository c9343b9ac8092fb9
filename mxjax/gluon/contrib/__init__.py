"""Gluon's less common layers, cells and samplers."""

from mxjax.gluon.contrib import cnn, data, estimator, nn, rnn

__all__ = ["cnn", "data", "estimator", "nn", "rnn"]
