"""The choice of the range that loses the least information when values are rounded to 8 bits."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots
from mxjax._core.sizes import at_least, may_divide

_SMOOTHING = 1e-4


def _distribution(counts: np.ndarray) -> np.ndarray:
    """Counts as probabilities, after the empty bins have taken a little from the others."""
    is_empty = counts == 0
    empty = np.count_nonzero(is_empty)
    smooth = np.where(is_empty, _SMOOTHING, counts - _SMOOTHING * empty / (len(counts) - empty))
    return smooth / smooth.sum()


def _divergence(counts: np.ndarray, start: int, stop: int, levels: int) -> float:
    """From the histogram clipped to some bins, to those bins merged into `levels`."""
    clipped, inside = counts[start:stop].copy(), counts[start:stop].copy()
    clipped[0] += counts[:start].sum()
    clipped[-1] += counts[stop:].sum()
    inside[0] = 0  # MXNet counts the first bin among the outliers
    if not inside.any():
        return np.inf
    starts = np.arange(levels) * (len(inside) // levels)
    means = np.add.reduceat(inside, starts) / np.maximum(np.add.reduceat(np.sign(inside), starts), 1)
    merged = np.repeat(means, np.diff(starts, append=len(inside))) * (clipped != 0)
    p, q = _distribution(clipped), _distribution(merged)
    return float(p @ np.log(p / q)) if min(p.min(), q.min()) > 0 else np.inf


def best_threshold(counts: np.ndarray, edges: np.ndarray, levels: int) -> tuple[float, float]:
    """What `calibrate_entropy` gives, in NumPy's float64."""
    counts, middle = np.asarray(counts, np.float64), len(counts) // 2
    reaches = range(middle, levels // 2 - 1, -1)
    found = [_divergence(counts, middle - reach, middle + reach + 1, levels) for reach in reaches]
    best = int(np.argmin(found))
    return float(edges[middle + reaches[best] + 1]), found[best]


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    outputs[0] = outputs[1] = (1,)


@operator("_contrib_calibrate_entropy", outputs=("threshold", "divergence"), shapes=_shapes)
def calibrate_entropy(
    hist: Array, hist_edges: Array, *, num_quantized_bins: int = 255
) -> tuple[Array, Array]:
    """Find the magnitude to clip at that loses the least information when values are quantized.

    Among the ranges of bins around the middle one, it picks that whose clipped histogram has the least
    Kullback-Leibler divergence from its quantized form. The search runs on the host, and has no gradient.

    Args:
        hist: The counts of the values: an odd number of bins, with zero in the middle one.
        hist_edges: The bins' edges, of which there is one more.
        num_quantized_bins: The number of levels to quantize to. It is odd, and at most the number of bins.

    Returns:
        That magnitude and its divergence, each of shape (1,).
    """
    bins = hist.size
    require(hist_edges.size == bins + 1, f"{bins} bins have {bins + 1} edges, not {hist_edges.size}")
    require(may_divide(2, bins - 1), f"hist must have an odd number of bins, not {bins}")
    require(
        num_quantized_bins > 0 and at_least(bins, num_quantized_bins) and num_quantized_bins % 2 == 1,
        f"num_quantized_bins must be odd and at most {bins}, not {num_quantized_bins}",
    )

    def search(counts: Array, edges: Array) -> np.ndarray:
        return np.array(best_threshold(np.ravel(counts), np.ravel(edges), num_quantized_bins), np.float32)

    inputs = (lax.stop_gradient(x).astype(jnp.float32) for x in (hist, hist_edges))
    found = jax.pure_callback(
        search, jax.ShapeDtypeStruct((2,), jnp.float32), *inputs, vmap_method="sequential"
    )
    return found[:1].astype(hist.dtype), found[1:].astype(hist.dtype)
