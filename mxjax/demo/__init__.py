"""A small digit classifier that MXNet 1.9.1 trained and saved: `mxjax.load(mxjax.demo.PREFIX)`.

It takes `data` of shape (n, 1, 8, 8), valued 0 to 16, and gives the probability of each digit. It
has seen the first 600 images of scikit-learn's `load_digits()`, which is "Optical Recognition of
Handwritten Digits" by E. Alpaydin and C. Kaynak (1998, UCI Machine Learning Repository, CC BY 4.0).
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

__all__ = ["PREFIX", "Samples", "samples"]

PREFIX = Path(__file__).with_name("digits")


class Samples(NamedTuple):
    data: np.ndarray
    label: np.ndarray
    mxnet_output: np.ndarray


def samples() -> Samples:
    """One held-out image of each digit, its label, and the probabilities that MXNet gives for it."""
    with np.load(PREFIX.with_name("samples.npz")) as stored:
        return Samples(**stored)
