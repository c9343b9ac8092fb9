"""Sums over the workers. Every worker must make the same calls in one order."""

import functools
from collections.abc import Sequence

import jax
import numpy as np

from mxjax import ndarray as nd
from mxjax._core.cluster import launcher, meeting
from mxjax.kvstore.transports import OverJax, OverSockets
from mxjax.ndarray import NDArray


@functools.cache
def workers() -> OverJax | OverSockets:
    """This process's way to the others, which all its stores share. The first call waits for them all."""
    if jax.distributed.is_initialized():
        return OverJax()
    meeting.take_role()  # for a program that sets the variables after its imports
    return OverSockets(meeting.join(launcher.read_job()))


def all_reduce(arrays: Sequence[NDArray], call: str) -> list[NDArray]:
    """Each array summed over the workers. A row-sparse sum has every row that any worker has."""
    sparse = {i: x for i, x in enumerate(arrays) if x.stype == "row_sparse"}
    marks = [nd.array(np.bincount(x.indices.asnumpy(), minlength=len(x)), x.context) for x in sparse.values()]  # type: ignore[attr-defined]
    totals = workers().sum([*(x.tostype("default") for x in arrays), *marks], call)
    for i, mark in zip(sparse, totals[len(arrays) :]):
        rows = np.flatnonzero(mark.asnumpy())
        parts = totals[i].asnumpy()[rows], rows
        totals[i] = nd.sparse.row_sparse_array(parts, arrays[i].shape, arrays[i].context, arrays[i].dtype)
    return [total if total.stype == x.stype else total.tostype(x.stype) for total, x in zip(totals, arrays)]


def from_first(arrays: Sequence[NDArray], call: str) -> list[NDArray]:
    """The first worker's arrays, on every worker."""
    if workers().rank:
        arrays = [nd.zeros(x.shape, x.context, x.dtype, stype=x.stype) for x in arrays]
    return all_reduce(arrays, call)
