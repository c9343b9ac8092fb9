"""Choosing a module's store, and updating the replicas of its parameters with or without one."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax.kvstore import KVStore
from mxjax.kvstore.choosing import choose_store
from mxjax.module.executor_group import DataParallelExecutorGroup
from mxjax.ndarray import NDArray
from mxjax.optimizer import Optimizer


def _create_kvstore(kvstore: Any, num_device: int, arg_params: Mapping[str, NDArray]) -> tuple[Any, bool]:
    """The store, or None if none is needed, and whether it is to run the optimizer."""
    if isinstance(kvstore, str) and kvstore.lower() in Optimizer.opt_registry:  # MXNet lets it pass
        warnings.warn(f"{kvstore!r} was given as the kvstore; write optimizer={kvstore!r}", stacklevel=3)
    return choose_store(kvstore, num_device > 1, (x.size for x in arg_params.values()))


def fill_store(store: Any, group: DataParallelExecutorGroup, arg_params: Mapping[str, NDArray]) -> None:
    """Give a new store the parameters, and every replica the first worker's values."""
    for name, replicas in zip(group.param_names, group.param_arrays):
        if replicas[0].stype == "default":
            store.broadcast(name, arg_params[name], replicas)
        else:
            store.init(name, arg_params[name])


def update(group: DataParallelExecutorGroup, store: Any, updater: Any, positions: Mapping[str, int]) -> None:
    """One step. Without an `updater`, the store runs the optimizer."""
    due: list[Any] = [
        x for x in zip(group.param_names, group.param_arrays, group.grad_arrays) if x[2][0] is not None
    ]
    names, weights, grads = ([member[i] for member in due] for i in range(3))
    if store is not None:
        _exchange(store, names, grads, grads if updater else weights, updater is not None)
    count = len(group.contexts)
    for k in range(count if updater else 0):
        updater(
            [positions[name] * count + k for name in names], [x[k] for x in grads], [x[k] for x in weights]
        )


def _exchange(store: Any, names: Sequence[str], grads: Any, targets: Any, pull_sparse: bool) -> None:
    if not isinstance(store, KVStore):
        for name, values, out in zip(names, grads, targets):
            store.pushpull(name, values, out=out)
        return
    store.push(names, grads)
    # `prepare` fetches the rows of sparse weights that each batch needs.
    pulled = {name: out for name, out in zip(names, targets) if pull_sparse or out[0].stype == "default"}
    store.pull(list(pulled), list(pulled.values()), ignore_sparse=False)
