"""Data sets of images, and transforms for them."""

from mxjax.gluon.data.vision import datasets, transforms
from mxjax.gluon.data.vision.datasets import *  # noqa: F403

__all__ = ["datasets", "transforms"]
__all__ += datasets.__all__
