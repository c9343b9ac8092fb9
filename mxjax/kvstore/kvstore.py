"""`KVStore`: the built-in stores."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.files import PathLike
from mxjax.base import BadTypeError, _as_list
from mxjax.context import cpu
from mxjax.kvstore import distributed
from mxjax.kvstore.compression import TwoBit
from mxjax.kvstore.interface import KVStoreBase
from mxjax.ndarray import NDArray
from mxjax.optimizer.base import Index, Optimizer
from mxjax.optimizer.updater import Updater, load_states, save_states

__all__ = ["KVStore"]

_LOCAL = ("local", "local_update_cpu", "local_allreduce_cpu", "device", "local_allreduce_device", "nccl")
_DISTRIBUTED = ("dist", "dist_sync", "dist_device_sync", "dist_sync_device")


def _pairs(key: Any, value: Any) -> list[tuple[Index, NDArray]]:
    """Keys and arrays one to one, from a key or a list of keys, each with an array or a list of them."""
    if isinstance(key, list | tuple):
        require(
            isinstance(value, list | tuple) and len(key) == len(value), f"{len(key)} keys need as many values"
        )
        return [pair for member in zip(key, value) for pair in _pairs(*member)]
    if not isinstance(key, int | np.integer | str):
        raise BadTypeError(f"a key must be an integer or a string, not {type(key).__name__}")
    for array in _as_list(value):
        if not isinstance(array, NDArray):
            raise BadTypeError(f"key {key!r} needs an NDArray or a list of them, not {type(array).__name__}")
    return [(key if isinstance(key, str) else int(key), array.as_nd_ndarray()) for array in _as_list(value)]


class KVStore(KVStoreBase):
    """Arrays by integer or string key. `create` makes one. `priority` is a hint that has no effect.

    A "local" store keeps its arrays on the CPU, and a "device" store where they were first given.
    In a distributed store, every worker holds all the arrays and makes the same updates.
    """

    def __init__(self, handle: str) -> None:
        if handle not in _LOCAL + _DISTRIBUTED:
            unknown = f"there is no store of type {handle!r}"
            require("dist" not in handle, f"{unknown}; use local, device, dist_sync or dist_device_sync")
            warnings.warn(f"{unknown}, so this one is local, as in MXNet", stacklevel=3)
        self._type = handle
        self._distributed = handle in _DISTRIBUTED
        self._on_device = "device" in handle or handle == "nccl"
        self._values: dict[Index, NDArray] = {}
        self._updater: Any = None
        self._compression: TwoBit | None = None
        if self._distributed:
            distributed.workers()

    @property
    def type(self) -> str:
        return self._type

    @property
    def rank(self) -> int:
        return distributed.workers().rank if self._distributed else 0

    @property
    def num_workers(self) -> int:
        return distributed.workers().size if self._distributed else 1

    @staticmethod
    def is_capable(capability: str) -> bool:
        require(capability.lower() == KVStoreBase.OPTIMIZER, f"unknown capability {capability!r}")
        return True

    def _stored(self, key: Index, like: NDArray) -> NDArray:
        if key not in self._values:
            raise MXNetError(f"key {key!r} has not been initialised")
        stored = self._values[key]
        if stored.shape != like.shape:
            raise MXNetError(f"key {key!r} holds an array of shape {stored.shape}, not {like.shape}")
        return stored

    def init(self, key: Any, value: Any) -> None:
        """Store a copy of each value under its new key. Among workers, the first one's value counts."""
        new: dict[Index, NDArray] = {}
        for name, array in _pairs(key, value):
            require(name not in self._values and name not in new, f"key {name!r} is already initialised")
            first = next(iter(self._values or new), name)
            require(
                isinstance(name, str) == isinstance(first, str), "keys must be all integers or all strings"
            )
            with autograd.pause():
                new[name] = array.copyto(array.context if self._on_device else cpu())
        arrays = list(new.values())
        if self._distributed:
            arrays = distributed.from_first(arrays, f"init({list(new)})")
        self._values.update(zip(new, arrays))

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's values. The sum goes to the updater if there is one, or else replaces the value."""
        groups: dict[Index, list[NDArray]] = {}
        for name, array in _pairs(key, value):
            self._stored(name, array)
            groups.setdefault(name, []).append(array)
        with autograd.pause():
            totals = [self._sum(name, arrays) for name, arrays in groups.items()]
            if self._distributed:
                totals = distributed.all_reduce(totals, f"push({list(groups)})")
            if isinstance(self._updater, Updater):
                self._updater(list(groups), totals, [self._values[name] for name in groups])
            elif self._updater is not None:
                for name, total in zip(groups, totals):
                    self._updater(name, total.copy(), self._values[name])
            else:
                self._values.update((name, total.copy()) for name, total in zip(groups, totals))

    def _sum(self, key: Index, arrays: list[NDArray]) -> NDArray:
        compress = self._compression
        if compress and not self._distributed:
            arrays = [compress((key, source), array) for source, array in enumerate(arrays)]
        arrays = [array.as_in_context(self._values[key].context) for array in arrays]
        total = arrays[0] if len(arrays) == 1 else nd.add_n(*arrays)
        return compress(key, total) if compress and self._distributed else total

    def pull(self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True) -> None:
        """Copy each key's value into its arrays in `out`. With `ignore_sparse`, sparse ones are skipped."""
        with autograd.pause():
            for name, target in _pairs(key, out):
                if ignore_sparse and target.stype != "default":
                    warnings.warn(
                        "pull skips sparse arrays; use row_sparse_pull or ignore_sparse=False", stacklevel=2
                    )
                else:
                    self._stored(name, target).copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, and then `pull` into `out`, or else into `value`."""
        self.push(key, value, priority)
        self.pull(key, value if out is None else out, priority)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, and then `pull` into `out`."""
        self.init(key, value)
        self.pull(key, out, priority)

    def row_sparse_pull(self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None) -> None:
        """Copy the rows `row_ids`, in any order and with repeats, of row-sparse values into `out`.

        `row_ids` is one array for all of `out`, or one for each.
        """
        targets = _pairs(key, out)
        rows = [ids for group in _as_list(row_ids) for ids in _as_list(group)]
        require(all(isinstance(ids, NDArray) for ids in rows), "row_ids must be an NDArray or a list of them")
        require(len(rows) in (1, len(targets)), f"got {len(rows)} row_ids for {len(targets)} arrays")
        with autograd.pause():
            for (name, target), ids in zip(targets, rows * len(targets)):
                stored = self._stored(name, target)
                require(
                    stored.stype == target.stype == "row_sparse",
                    f"row_sparse_pull copies row_sparse to row_sparse, not {stored.stype} to {target.stype}",
                )
                numbers = ids.asnumpy().astype("int64").reshape(-1)
                require(
                    ((numbers >= 0) & (numbers < len(stored))).all(),
                    f"row_ids must lie from 0 to {len(stored) - 1} for key {name!r}",
                )
                nd.sparse.retain(stored, nd.array(numbers, stored.context, "int64")).copyto(target)

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """Quantize what is pushed, as `{"type": "2bit", "threshold": 0.5}` asks. Not for "local"."""
        require(
            self._on_device or self._distributed, f"a store of type {self._type!r} cannot compress gradients"
        )
        self._compression = TwoBit(compression_params)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        self._set_updater(Updater(optimizer))

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], None]) -> None:
        """Let `updater(key, pushed_sum, stored)` change the stored array in place at each push."""
        self._updater = updater

    set_updater = _set_updater

    def _require_optimizer(self) -> Updater:
        require(isinstance(self._updater, Updater), "the store has no optimizer; call set_optimizer first")
        return self._updater

    def save_optimizer_states(self, fname: PathLike, dump_optimizer: bool = False) -> None:
        """Write the optimizer's states, and the optimizer itself if `dump_optimizer`."""
        save_states(self._require_optimizer(), fname, dump_optimizer)

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read optimizer states that mxjax or MXNet saved."""
        load_states(self._require_optimizer(), fname)

    def _barrier(self) -> None:
        """Wait until every worker has come here."""
        if self._distributed:
            distributed.all_reduce([nd.zeros(1)], "a barrier")
