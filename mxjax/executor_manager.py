"""Data parallelism without a `Module`: the caller owns the parameters, and updates them."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from mxjax._core.errors import listed
from mxjax.base import BadValueError, check
from mxjax.context import Context
from mxjax.module import executor_group
from mxjax.module.executor_group import _split_input_slice

__all__ = ["DataParallelExecutorGroup", "DataParallelExecutorManager", "_split_input_slice"]


def _check_arguments(symbol: Any) -> None:
    for names in (symbol.list_arguments(), symbol.list_auxiliary_states()):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise BadValueError(f"several variables are named {listed(repeated)}; give each its own name")


class DataParallelExecutorGroup:
    """An executor for each context, which gets its one of `slices` of a batch shaped as in `train_data`."""

    def __init__(
        self,
        sym: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        ctx: Sequence[Context],
        slices: Sequence[slice],
        train_data: Any,
        shared_group: "DataParallelExecutorGroup | None" = None,
    ) -> None:
        _check_arguments(sym)
        self.param_idx = [i for i, name in enumerate(arg_names) if name in param_names]
        self.param_names = [arg_names[i] for i in self.param_idx]
        self._group: Any = executor_group.DataParallelExecutorGroup(
            sym,
            ctx,
            [part.stop - part.start for part in slices],
            train_data.provide_data,
            train_data.provide_label,
            self.param_names,
            for_training=True,
            inputs_need_grad=False,
            shared_group=shared_group._group if shared_group else None,
        )
        group = self._group
        self.train_execs, self.slices, self.aux_names = group.execs, group.slices, group.aux_names
        self.data_names, self.label_names = group.data_names, group.label_names
        self.data_arrays, self.label_arrays = group.data_arrays, group.label_arrays
        self.param_arrays, self.grad_arrays = group.param_arrays, group.grad_arrays
        self.aux_arrays = group.aux_arrays

    def load_data_batch(self, data_batch: Any) -> None:
        """Copy each context's share of a batch to its executor."""
        self._group._load(self._group.data_shapes, data_batch.data)
        self._group._load(self._group.label_shapes or (), data_batch.label or ())

    def forward(self, is_train: bool = False) -> None:
        """Run every executor on the loaded batch."""
        for executor in self.train_execs:
            executor.forward(is_train)

    def backward(self) -> None:
        """Fill `grad_arrays`."""
        self._group.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the metric each context's labels and outputs in turn."""
        self._group.update_metric(metric, labels, pre_sliced)


class DataParallelExecutorManager:
    """Divides batches among contexts. With `sym_gen`, each `bucket_key` gets executors of its own."""

    def __init__(
        self,
        symbol: Any,
        ctx: Sequence[Context],
        train_data: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        aux_names: Sequence[str],
        work_load_list: Sequence[float] | None = None,
        logger: Any = None,
        sym_gen: Callable[[Any], Any] | None = None,
    ) -> None:
        (logger or logging).info("Start training with %s", ctx)
        loads = [1] * len(ctx) if work_load_list is None else work_load_list
        check(len(loads) == len(ctx), f"work_load_list needs {len(ctx)} items, one for each context")
        self.symbol, self.ctx, self.sym_gen = symbol, ctx, sym_gen
        self.arg_names, self.param_names, self.aux_names = arg_names, param_names, aux_names
        self.slices = _split_input_slice(train_data.batch_size, loads)
        self.execgrp = self.curr_execgrp = self._bind(symbol, train_data, None)
        self.execgrp_bucket = {train_data.default_bucket_key: self.execgrp} if sym_gen else {}

    def _bind(self, symbol: Any, data: Any, shared: Any) -> DataParallelExecutorGroup:
        names = self.arg_names if shared is None else symbol.list_arguments()
        return DataParallelExecutorGroup(symbol, names, self.param_names, self.ctx, self.slices, data, shared)

    def install_monitor(self, monitor: Any) -> None:
        """Let a `Monitor` watch the default bucket's executors."""
        self.execgrp._group.install_monitor(monitor)

    def set_params(self, arg_params: Any, aux_params: Any) -> None:
        """Copy parameters to every context."""
        self.execgrp._group.set_params(arg_params, aux_params)

    def copy_to(self, arg_params: Any, aux_params: Any) -> None:
        """Copy the mean of each parameter's replicas into the array under its name."""
        self.execgrp._group.get_params(arg_params, aux_params)

    @property
    def param_arrays(self) -> Any:
        """Each parameter's replicas."""
        return self.execgrp.param_arrays

    @property
    def grad_arrays(self) -> Any:
        """Each parameter's gradient on each context."""
        return self.execgrp.grad_arrays

    @property
    def aux_arrays(self) -> Any:
        """Each auxiliary state's replicas."""
        return self.execgrp.aux_arrays

    def load_data_batch(self, data_batch: Any) -> None:
        """Choose a batch's executors, and copy it to them."""
        if self.sym_gen:
            if (key := data_batch.bucket_key) not in self.execgrp_bucket:
                self.execgrp_bucket[key] = self._bind(self.sym_gen(key), data_batch, self.execgrp)
            self.curr_execgrp = self.execgrp_bucket[key]
        self.curr_execgrp.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Run on the loaded batch."""
        self.curr_execgrp.forward(is_train)

    def backward(self) -> None:
        """Fill `grad_arrays`."""
        self.curr_execgrp.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the metric each context's labels and outputs in turn."""
        self.curr_execgrp.update_metric(metric, labels, pre_sliced)
