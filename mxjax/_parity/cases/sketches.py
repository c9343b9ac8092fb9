"""MXNet has these operators on GPUs only."""

import numpy as np

from mxjax._parity.case import Case, real


def fft(x: np.ndarray) -> np.ndarray:
    return np.fft.fft(x).astype("complex64").view("float32")


def ifft(x: np.ndarray) -> np.ndarray:
    return (np.fft.ifft(x.view("complex64")).real * (x.shape[-1] // 2)).astype("float32")


def count_sketch(x: np.ndarray, h: np.ndarray, s: np.ndarray) -> np.ndarray:
    return (x * s[0]) @ np.eye(3, dtype="float32")[h[0].astype(int)]


HASHES = [[[2, 0, 2, 2]], [[1, -1, -1, 1]]]

CASES = [
    Case("_contrib_fft", [real(2, 5)], formula=fft),
    Case("_contrib_ifft", [real(2, 1, 2, 6)], formula=ifft),
    Case("_contrib_count_sketch", [real(2, 4), *HASHES], dict(out_dim=3), formula=count_sketch),
    Case("_contrib_count_sketch", [real(2, 1, 2, 4), *HASHES], dict(out_dim=3), formula=count_sketch),
]
