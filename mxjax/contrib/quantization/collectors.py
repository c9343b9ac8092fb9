"""What calibration keeps of the values that layers give. The private names are MXNet's."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mxjax._core.errors import require
from mxjax.ops.quantized.calibration import best_threshold

Histogram = tuple[np.ndarray, np.ndarray, float, float, float]
"""The counts, the edges, the least and the greatest value, and the magnitude at which the edges end."""


class _Collector:
    def __init__(self, include_layer: Collection[str] | None, logger: Any) -> None:
        self.include_layer, self.logger = include_layer, logger

    def collect(self, name: str | bytes, arr: Any) -> None:
        """Take in one output of a layer. This is a callback for `Executor.set_monitor_callback`."""
        name = name.decode() if isinstance(name, bytes) else name
        if self.include_layer is not None and name not in self.include_layer:
            return
        values = arr.asnumpy()
        low, high = float(values.min()), float(values.max())
        require(np.isfinite([low, high]).all(), f"cannot calibrate {name}, as it holds NaN or infinity")
        self._add(name, values, low, high)
        if self.logger:
            self.logger.debug("Collected %s, from %f to %f", name, low, high)

    def _add(self, name: str, values: np.ndarray, low: float, high: float) -> None:
        raise NotImplementedError


class _LayerOutputMinMaxCollector(_Collector):
    """Keeps the least and the greatest value of each output, in `min_max_dict`."""

    def __init__(
        self, quantized_dtype: str, include_layer: Collection[str] | None = None, logger: Any = None
    ) -> None:
        super().__init__(include_layer, logger)
        self.quantized_dtype = quantized_dtype
        self.min_max_dict: dict[str, tuple[float, float]] = {}

    def _add(self, name: str, values: np.ndarray, low: float, high: float) -> None:
        least, greatest = self.min_max_dict.get(name, (low, high))
        self.min_max_dict[name] = min(least, low), max(greatest, high)


class _LayerHistogramCollector(_Collector):
    """Keeps a histogram of each output, in `hist_dict`."""

    def __init__(
        self, num_bins: int = 8001, include_layer: Collection[str] | None = None, logger: Any = None
    ) -> None:
        super().__init__(include_layer, logger)
        self.num_bins = num_bins
        self.hist_dict: dict[str, Histogram] = {}

    def _add(self, name: str, values: np.ndarray, low: float, high: float) -> None:
        top, old = max(-low, high), self.hist_dict.get(name)
        if old and old[4]:
            self.hist_dict[name] = combine_histogram(old, values, low, high, top)
            return
        counts, edges = np.histogram(values, self.num_bins, (-top, top))
        counts[self.num_bins // 2] += old[0].sum() if old else 0  # all that came before was zero
        self.hist_dict[name] = counts, edges, low, high, top


def combine_histogram(
    old_hist: Histogram, arr: np.ndarray, new_min: float, new_max: float, new_th: float
) -> Histogram:
    """Add values, whose largest magnitude is `new_th`, to a histogram. It grows by bins of the same width."""
    counts, _, low, high, top = old_hist
    if new_th > top:
        width = 2 * top / len(counts)
        more = int((new_th - top) // width) + 1
        counts, top = np.pad(counts, more), top + more * width
    added, edges = np.histogram(arr, len(counts), (-top, top))
    return counts + added, edges, min(low, new_min), max(high, new_max), top


def _is_unsigned(low: float, quantized_dtype: str) -> bool:
    return low >= 0 and quantized_dtype in ("auto", "uint8")


def _get_optimal_threshold(
    hist_data: Histogram, quantized_dtype: str, num_quantized_bins: int = 255
) -> tuple[float, float, float, float]:
    """The least and the greatest value, the best magnitude to clip at, and its divergence."""
    counts, edges, low, high, top = hist_data
    levels = 2 * num_quantized_bins + 1 if _is_unsigned(low, quantized_dtype) else num_quantized_bins
    threshold, divergence = best_threshold(counts, edges, levels) if top else (0.0, 0.0)
    return low, high, min(threshold, max(-low, high)), divergence


def _get_optimal_thresholds(
    hist_dict: Mapping[str, Histogram],
    quantized_dtype: str,
    num_quantized_bins: int = 255,
    logger: Any = None,
) -> dict[str, tuple[float, float]]:
    """The range to quantize each output over."""
    ranges = {}
    for name, histogram in hist_dict.items():
        low, _, threshold, divergence = _get_optimal_threshold(histogram, quantized_dtype, num_quantized_bins)
        ranges[name] = (0.0 if _is_unsigned(low, quantized_dtype) else -threshold, threshold)
        if logger:
            logger.debug("%s is clipped at %f, with a divergence of %f", name, threshold, divergence)
    return ranges
