"""Sums over the processes of `jax.distributed`. Every process must make the same calls in one order."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mxjax import ndarray as nd
from mxjax._core.arrays import x64_scope
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import place
from mxjax._core.errors import MXNetError, listed, require
from mxjax.ndarray import NDArray

_VARIABLES = ("DMLC_PS_ROOT_URI", "DMLC_PS_ROOT_PORT", "DMLC_NUM_WORKER", "DMLC_WORKER_ID")


def join() -> None:
    """Connect to the other workers by MXNet's environment variables, unless the program has done so."""
    if jax.distributed.is_initialized():
        return
    role = os.environ.get("DMLC_ROLE", "worker")
    require(role == "worker", f"mxjax needs no {role}; start only the workers")
    missing = [name for name in _VARIABLES if name not in os.environ]
    require(
        not missing,
        f"a distributed store needs jax.distributed.initialize(), or the variables {listed(missing)}",
    )
    host, port, count, rank = (os.environ[name] for name in _VARIABLES)
    try:
        jax.distributed.initialize(
            f"{host}:{port}",
            num_processes=int(count),
            process_id=int(rank),
            coordinator_bind_address=f"{host}:{port}",
            cluster_detection_method="deactivate",
        )
    except (RuntimeError, ValueError) as error:
        raise MXNetError(f"cannot join the workers (create the store before any array): {error}") from error


@functools.cache
def _collective() -> tuple[NamedSharding, Any]:
    """The sharding with one row on each process's first device, and the program that sums the rows."""
    mesh = Mesh(np.array([jax.local_devices(i)[0] for i in range(jax.process_count())]), "workers")
    return NamedSharding(mesh, PartitionSpec("workers")), jax.jit(
        lambda arrays: [jnp.sum(x, 0, x.dtype) for x in arrays],
        out_shardings=NamedSharding(mesh, PartitionSpec()),
    )


def _sum_dense(arrays: Sequence[NDArray]) -> list[NDArray]:
    by_worker, add = _collective()
    with x64_scope(*(x.dtype for x in arrays)):
        stacks = [
            jax.make_array_from_single_device_arrays(
                (jax.process_count(), *x.shape),
                by_worker,
                [jax.device_put(x.asjax()[None], jax.local_devices()[0])],
            )
            for x in arrays
        ]
        # Waiting keeps two collectives from overlapping in a different order on each worker.
        totals = [total.addressable_data(0) for total in jax.block_until_ready(add(stacks))]
    return [wrap(place(total, x.context), x.context) for total, x in zip(totals, arrays)]


def all_reduce(arrays: Sequence[NDArray]) -> list[NDArray]:
    """Each array summed over the workers. A row-sparse sum has every row that any worker has."""
    sparse = {i: x for i, x in enumerate(arrays) if x.stype == "row_sparse"}
    marks = [nd.array(np.bincount(x.indices.asnumpy(), minlength=len(x)), x.context) for x in sparse.values()]  # type: ignore[attr-defined]
    totals = _sum_dense([*(x.tostype("default") for x in arrays), *marks])
    for i, mark in zip(sparse, totals[len(arrays) :]):
        rows = np.flatnonzero(mark.asnumpy())
        parts = totals[i].asnumpy()[rows], rows
        totals[i] = nd.sparse.row_sparse_array(parts, arrays[i].shape, arrays[i].context, arrays[i].dtype)
    return [total if total.stype == x.stype else total.tostype(x.stype) for total, x in zip(totals, arrays)]


def from_first(arrays: Sequence[NDArray]) -> list[NDArray]:
    """The first worker's arrays, on every worker."""
    if jax.process_index():
        arrays = [nd.zeros(x.shape, x.context, x.dtype, stype=x.stype) for x in arrays]
    return all_reduce(arrays)
