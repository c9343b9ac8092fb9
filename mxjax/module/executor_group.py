"""One executor for each context, each with a replica of the parameters and a share of the batch."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax._core.errors import MXNetError, listed, warn_of_unknown
from mxjax.base import BadValueError, _as_list, check
from mxjax.context import Context
from mxjax.executor import Executor
from mxjax.io import DataDesc
from mxjax.module.checkpoints import Params
from mxjax.ndarray import NDArray

__all__ = ["DataParallelExecutorGroup"]


def assign(name: str, source: Any, target: NDArray) -> None:
    """Copy an NDArray or a NumPy array into `target`, in the target's dtype and storage type."""
    if source.shape != target.shape:
        raise MXNetError(f"{name} must have shape {target.shape}, not {source.shape}")
    (source if isinstance(source, NDArray) else nd.array(source, dtype=target.dtype)).copyto(target)


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """A run of the batch for each context, in proportion to its load. The last takes up any rounding."""
    sizes = [round(load * batch_size / sum(work_load_list)) for load in work_load_list[:-1]]
    bounds = list(itertools.pairwise([0, *itertools.accumulate(sizes), batch_size]))
    if any(start >= stop for start, stop in bounds):
        raise BadValueError(
            f"Too many slices: a batch of {batch_size} leaves one of {len(bounds)} contexts empty"
        )
    return [slice(start, stop) for start, stop in bounds]


def _batch_axis(description: Any) -> int:
    return DataDesc.get_batch_axis(getattr(description, "layout", None))


def _merged(parts: Sequence[NDArray], axis: int) -> NDArray:
    if len(parts) == 1 or axis < 0:
        return parts[0]
    return nd.concat(*(x.as_in_context(parts[0].context) for x in parts), dim=axis)


def _mean(replicas: Sequence[NDArray]) -> NDArray:
    first = replicas[0]
    return (
        first
        if len(replicas) == 1
        else nd.add_n(*(x.as_in_context(first.context) for x in replicas)) / len(replicas)
    )


def _per_context(group2ctxs: Any, count: int) -> list[Any]:
    if isinstance(group2ctxs, Mapping):
        lists = {group: _as_list(contexts) for group, contexts in group2ctxs.items()}
        check(
            all(len(x) in (1, count) for x in lists.values()),
            f"each of group2ctxs needs 1 or {count} contexts",
        )
        return [{group: x[i % len(x)] for group, x in lists.items()} for i in range(count)]
    check(
        group2ctxs is None or len(group2ctxs) == count,
        f"group2ctxs needs {count} dicts, one for each context",
    )
    return group2ctxs or [None] * count


class DataParallelExecutorGroup:
    """`param_arrays`, `grad_arrays`, `aux_arrays` and `state_arrays` list the replicas of each array."""

    def __init__(
        self,
        symbol: Any,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Any,
        label_shapes: Any,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: "DataParallelExecutorGroup | None" = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: Any = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        self.symbol, self.contexts, self.workload = symbol, contexts, workload
        self.logger = logging.root if logger is logging else logger  # which can be pickled
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.arg_names, self.aux_names = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.param_names, self.output_names = param_names, symbol.list_outputs()
        self.fixed_param_names, self.state_names = fixed_param_names or [], state_names or []
        self.group2ctxs = _per_context(group2ctxs, len(contexts))
        self.output_layouts = [DataDesc.get_batch_axis(output.attr("__layout__")) for output in symbol]
        self.grad_req = self._requests(grad_req if for_training else "null", [x[0] for x in data_shapes])
        self.shared_data_arrays: list[Params] = (
            shared_group.shared_data_arrays if shared_group else [{} for _ in contexts]
        )
        self.execs: list[Executor] = []
        self._monitors: list[Any] = []
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def _requests(self, grad_req: Any, data_names: Sequence[str]) -> dict[str, str]:
        if isinstance(grad_req, list | tuple):
            check(len(grad_req) == len(self.arg_names), f"grad_req needs {len(self.arg_names)} items")
            return dict(zip(self.arg_names, grad_req))
        if not isinstance(grad_req, str | Mapping):
            raise BadValueError(f"grad_req must be a string, a list or a dict, not {grad_req!r}")
        trained = {*self.param_names} - {*self.fixed_param_names} | {
            *(data_names if self.inputs_need_grad else ())
        }
        usual, chosen = (grad_req, {}) if isinstance(grad_req, str) else ("write", grad_req)
        warn_of_unknown("grad_req", chosen, self.arg_names, stacklevel=4)
        return {name: chosen.get(name, usual if name in trained else "null") for name in self.arg_names}

    def bind_exec(
        self, data_shapes: Any, label_shapes: Any, shared_group: Any = None, reshape: bool = False
    ) -> None:
        """Make the executors, on the parameters of `shared_group`, or with `reshape` on the present ones."""
        inputs = [*data_shapes, *(label_shapes or ())]
        sizes = [x[1][_batch_axis(x)] for x in inputs if _batch_axis(x) >= 0]
        check(
            len(self.contexts) == 1 or len(set(sizes)) == 1,
            f"to be divided among contexts, the inputs need one batch size, not {sizes}",
        )
        batch_size = sizes[0] if sizes else 1
        slices = _split_input_slice(batch_size, self.workload)
        lenders = self.execs if reshape else shared_group.execs if shared_group else [None] * len(slices)
        # A label that the module was not told of counts as a parameter, yet follows the batch's shape.
        shared = [name for name in self.param_names if not (reshape and name.endswith("label"))]
        execs = [
            self.symbol.simple_bind(
                ctx,
                self.grad_req,
                {x[0]: x.dtype for x in inputs if isinstance(x, DataDesc) and x[0] in self.arg_names},
                group2ctx=groups,
                shared_arg_names=shared,
                shared_exec=lender,
                shared_buffer=buffer,
                **{x[0]: self._part_shape(x, part) for x in inputs if x[0] in self.arg_names},
            )
            for ctx, part, groups, lender, buffer in zip(
                self.contexts, slices, self.group2ctxs, lenders, self.shared_data_arrays
            )
        ]
        for monitor in self._monitors:
            monitor.exes = [x for x in monitor.exes if x not in self.execs]
            for executor in execs:
                monitor.install(executor)
        self.execs, self.batch_size, self.slices = execs, batch_size, slices
        self.data_shapes, self.label_shapes = data_shapes, label_shapes
        self.data_names, self.label_names = [x[0] for x in data_shapes], [x[0] for x in label_shapes or ()]
        read = [name for name in self.data_names if name in self.arg_names]
        self.data_arrays = self._sliced(read)
        self.label_arrays = None if label_shapes is None else self._sliced(self.label_names)
        self.input_grad_arrays = self._replicas("grad_dict", read) if self.inputs_need_grad else None
        self.param_arrays = self._replicas("arg_dict", self.param_names)
        self.state_arrays = self._replicas("arg_dict", self.state_names)
        self.aux_arrays = self._replicas("aux_dict", self.aux_names)
        self.grad_arrays: Any = self._replicas("grad_dict", self.param_names) if self.for_training else None

    def _replicas(self, table: str, names: Sequence[str]) -> list[list[Any]]:
        return [[getattr(executor, table)[name] for executor in self.execs] for name in names]

    def _sliced(self, names: Sequence[str]) -> list[list[tuple[slice, NDArray]]]:
        """For each input that the symbol reads, each context's run of the batch and its array."""
        read = [name for name in names if name in self.arg_names]
        return [list(zip(self.slices, replicas)) for replicas in self._replicas("arg_dict", read)]

    @property
    def _total_exec_bytes(self) -> int:
        """The size of the executors' outputs. XLA owns what lies between them and the inputs."""
        return sum(x.size * np.dtype(x.dtype).itemsize for executor in self.execs for x in executor.outputs)

    def _part_shape(self, description: Any, part: slice) -> tuple[int, ...]:
        shape, axis = list(description[1]), _batch_axis(description)
        if axis >= 0 and len(self.contexts) > 1:
            shape[axis] = part.stop - part.start
        return tuple(shape)

    def _parts(self, array: Any, axis: int) -> Sequence[Any]:
        """Each context's share of an array, unless it is a list of the shares already."""
        if isinstance(array, list | tuple):
            check(len(array) == len(self.execs), f"got {len(array)} parts for {len(self.execs)} contexts")
            return array
        if axis < 0 or len(self.execs) == 1:
            return [array] * len(self.execs)
        return [array[(slice(None),) * axis + (part,) if axis else part] for part in self.slices]

    def reshape(self, data_shapes: Any, label_shapes: Any) -> None:
        if (data_shapes, label_shapes) != (self.data_shapes, self.label_shapes):
            self.bind_exec(data_shapes, label_shapes, reshape=True)

    def set_params(self, arg_params: Any, aux_params: Any, allow_extra: bool = False) -> None:
        """Copy the given parameters to every context."""
        for given, table, kind in (
            (arg_params, "arg_dict", "arguments"),
            (aux_params, "aux_dict", "auxiliary states"),
        ):
            known = getattr(self.execs[0], table)
            if not allow_extra and (extra := [name for name in given or () if name not in known]):
                raise BadValueError(
                    f"{listed(extra)}: not among the symbol's {kind}; allow_extra skips such names"
                )
            names = [name for name in given or () if name in known]
            for name, replicas in zip(names, self._replicas(table, names)):
                for replica in replicas:
                    assign(name, given[name], replica)

    def get_params(self, arg_params: Params, aux_params: Params) -> None:
        """Copy the mean of each parameter's replicas into the array under its name."""
        kinds = (
            (arg_params, self.param_names, self.param_arrays),
            (aux_params, self.aux_names, self.aux_arrays),
        )
        for into, names, arrays in kinds:
            for name, replicas in zip(names, arrays):
                if name in into and into[name].shape == replicas[0].shape:
                    _mean(replicas).copyto(into[name])
                else:
                    into[name] = _mean(replicas).copyto(Context("cpu"))

    def _load(self, descriptions: Sequence[Any], arrays: Sequence[Any]) -> None:
        for description, array in zip(descriptions, arrays):
            if (name := description[0]) in self.execs[0].arg_dict:
                for executor, part in zip(self.execs, self._parts(array, _batch_axis(description))):
                    assign(name, part, executor.arg_dict[name])

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Run on a batch, or on a list that has a batch for each context."""
        labels: Any
        if isinstance(data_batch, list):
            data, labels = (
                list(zip(*(getattr(x, field) or () for x in data_batch))) for field in ("data", "label")
            )
        else:
            data, labels = data_batch.data, getattr(data_batch, "label", None)
        self._load(self.data_shapes, data)
        self._load(self.label_shapes or (), labels or ())
        for executor in self.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def backward(self, out_grads: Any = None) -> None:
        check(self.for_training, "backward needs a module that is bound with for_training=True")
        heads = [] if out_grads is None else _as_list(out_grads)
        parts = [self._parts(head, axis) for head, axis in zip(heads, self.output_layouts)]
        for i, executor in enumerate(self.execs):
            executor.backward([part[i].as_in_context(self.contexts[i]) for part in parts])

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        shapes = []
        for name, parts, axis in zip(self.output_names, self.get_outputs(False), self.output_layouts):
            total = sum(x.shape[axis] for x in parts)
            shapes.append((name, tuple(total if i == axis else n for i, n in enumerate(parts[0].shape))))
        return shapes

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        outputs = [list(parts) for parts in zip(*(executor.outputs[begin:end] for executor in self.execs))]
        return list(map(_merged, outputs, self.output_layouts[begin:end])) if merge_multi_context else outputs

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        check(self.inputs_need_grad, "input gradients need a module that is bound with inputs_need_grad=True")
        grads = self._replicas("grad_dict", self.data_names)
        return list(map(_merged, grads, map(_batch_axis, self.data_shapes))) if merge_multi_context else grads

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return (
            [_merged(parts, 0) for parts in self.state_arrays] if merge_multi_context else self.state_arrays
        )

    def set_states(self, states: Any = None, value: Any = None) -> None:
        check((states is None) != (value is None), "give either states or value")
        if states is not None:
            self._load([(name,) for name in self.state_names], states)
            return
        for replicas in self.state_arrays:
            for replica in replicas:
                replica[:] = value

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool) -> None:
        """Give the metric each context's labels and outputs in turn."""
        labels = list(zip(*labels)) if pre_sliced else [] if labels is None else _as_list(labels)
        described = self.label_shapes or [(f"label{i}",) for i in range(len(labels))]
        parts = {x[0]: self._parts(label, _batch_axis(x)) for x, label in zip(described, labels)}
        for i, executor in enumerate(self.execs):
            eval_metric.update_dict(
                {name: part[i] for name, part in parts.items()},
                dict(zip(self.output_names, executor.outputs)),
            )

    def install_monitor(self, mon: Any) -> None:
        if mon not in self._monitors:
            self._monitors.append(mon)
            for executor in self.execs:
                mon.install(executor)
