"""Statistical checks of a `generator`: a function from a count to that many samples."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.stats

from mxjax.test_utils.comparison import to_numpy

__all__ = ["chi_square_check", "gen_buckets_probs_with_ppf", "mean_check", "var_check", "verify_generator"]

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Equally likely intervals of the distribution with quantile function `ppf`, and their chances."""
    edges = [ppf(i / nbuckets) for i in range(nbuckets + 1)]
    return list(itertools.pairwise(edges)), [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`."""
    return bool(abs(to_numpy(generator(nsamples)).mean(dtype=float) - mu) < 3 * sigma / np.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' variance is within three standard errors of `sigma ** 2`, for normal samples."""
    variance = to_numpy(generator(nsamples)).var(ddof=1, dtype=float)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * np.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, np.ndarray, np.ndarray]:
    """The p-value of Pearson's test, the counts, and the expected counts.

    A bucket is an interval (low, high), or for a discrete distribution one value.
    """
    if len(buckets) != len(probs):
        raise ValueError(f"there are {len(buckets)} buckets, but {len(probs)} chances")
    samples = to_numpy(generator(nsamples))
    inside = (samples == b if np.ndim(b) == 0 else (b[0] <= samples) & (samples < b[1]) for b in buckets)
    counts, expected = np.array([np.count_nonzero(x) for x in inside]), nsamples * np.asarray(probs, float)
    statistic = ((counts - expected) ** 2 / expected).sum()
    return float(scipy.stats.chi2.sf(statistic, len(buckets) - 1)), counts, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of `nrepeat` chi-square checks. Raises unless a share `success_rate` exceed `alpha`."""
    checks = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    values = [check[0] for check in checks]
    if sum(p > alpha for p in values) < nrepeat * success_rate:
        _, counts, expected = checks[-1]
        raise AssertionError(f"the p-values are {values}; the last counts are {counts}, against {expected}")
    return values
