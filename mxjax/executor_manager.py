"""Dividing a batch among contexts."""

import itertools
from collections.abc import Sequence

from mxjax.base import BadValueError

__all__ = ["_split_input_slice"]


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """A run of the batch for each context, in proportion to its load. The last takes up any rounding."""
    sizes = [round(load * batch_size / sum(work_load_list)) for load in work_load_list[:-1]]
    bounds = list(itertools.pairwise([0, *itertools.accumulate(sizes), batch_size]))
    if any(start >= stop for start, stop in bounds):
        raise BadValueError(
            f"Too many slices: a batch of {batch_size} leaves one of {len(bounds)} contexts empty"
        )
    return [slice(start, stop) for start, stop in bounds]
