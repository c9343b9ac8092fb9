"""Samplers beyond those of `gluon.data`."""

from mxjax.gluon.contrib.data.sampler import IntervalSampler

__all__ = ["IntervalSampler"]
