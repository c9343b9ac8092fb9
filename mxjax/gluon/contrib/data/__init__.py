"""Samplers and data sets beyond those of `gluon.data`."""

from mxjax.gluon.contrib.data import sampler, text
from mxjax.gluon.contrib.data.sampler import IntervalSampler
from mxjax.gluon.contrib.data.text import WikiText2, WikiText103

__all__ = ["IntervalSampler", "WikiText2", "WikiText103", "sampler", "text"]
