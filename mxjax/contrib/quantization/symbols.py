"""Quantization of a symbol with its parameters."""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray
from mxjax._core.errors import listed, printable, require
from mxjax._core.graph.nodes import Graph
from mxjax._core.graph.passes import quantizing
from mxjax.context import Context, cpu
from mxjax.contrib.quantization.collectors import (
    _get_optimal_thresholds,
    _LayerHistogramCollector,
    _LayerOutputMinMaxCollector,
)
from mxjax.io import DataIter
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol

Params = dict[str, NDArray]
Quantized = tuple[Symbol, Params, Params]
Batches = Iterable[Mapping[str, NDArray]]
CPU = cpu()


def check(condition: object, message: str) -> None:
    """MXNet reports a bad option as a `ValueError`."""
    if not condition:
        raise ValueError(message)


def _check_choice(name: str, value: object, *choices: str) -> None:
    check(value in choices, f"{name} must be one of {listed(choices)}, not {value!r}")


def names_in(option: str, names: Sequence[str] | None) -> list[str]:
    check(
        names is None or isinstance(names, list | tuple), f"{option} must be a list of names, not {names!r}"
    )
    return list(names or ())


def _parameters(qsym: Symbol, arg_params: Params, aux_params: Params) -> Quantized:
    """The symbol with the parameters that it takes, among them the integers of its stored weights."""
    known = dict(arg_params)
    for name in qsym.list_arguments():
        weight = arg_params.get(name.removesuffix(quantizing.SUFFIX))
        if name not in known and weight is not None:
            parts = ndarray.contrib.quantize(weight, weight.min(), weight.max(), out_type="int8")
            known.update(zip((name, f"{name}_min", f"{name}_max"), parts))
    return qsym, {name: known[name] for name in qsym.list_arguments() if name in known}, dict(aux_params)


def quantize_graph(
    sym: Symbol,
    arg_params: Params,
    aux_params: Params,
    ctx: Context = CPU,
    excluded_sym_names: Sequence[str] | None = None,
    excluded_op_names: Sequence[str] | None = None,
    calib_mode: str | None = "entropy",
    quantized_dtype: str = "int8",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> tuple[Symbol, Params, Params, Any]:
    """The first half of `quantize_model`: the graph without ranges, its parameters, and a collector.

    Run the float symbol with `collector.collect` as its monitor callback, and then call `calib_graph`. With
    `calib_mode="customize"` the collector is `LayerOutputCollector`, which must fill its `min_max_dict`.
    """
    check(isinstance(sym, Symbol), f"sym must be a Symbol, not {type(sym).__name__}")
    check(isinstance(ctx, Context), f"ctx must be one Context, not {ctx!r}")
    mode = calib_mode or "none"
    _check_choice("calib_mode", mode, "none", "naive", "entropy", "customize")
    _check_choice("quantized_dtype", quantized_dtype, "int8", "uint8", "auto")
    _check_choice("quantize_mode", quantize_mode, "full", "smart")
    _check_choice("quantize_granularity", quantize_granularity, "tensor-wise", "channel-wise")
    check(
        mode != "customize" or LayerOutputCollector is not None,
        "calib_mode 'customize' needs a LayerOutputCollector",
    )
    nodes = names_in("excluded_sym_names", excluded_sym_names)
    operators = names_in("excluded_op_names", excluded_op_names)
    graph = quantizing.Quantizer(
        sym.handle,
        {name: x.shape for name, x in {**arg_params, **aux_params}.items() if x.dtype == np.float32},
        lambda name, operator: name in nodes or operator in operators,
        quantized_dtype,
        is_full=quantize_mode == "full",
        is_channel_wise=quantize_granularity == "channel-wise",
        will_calibrate=mode != "none",
    ).run()
    graph = quantizing.without_idle_relus(graph) if mode == "none" else graph
    layers = list(dict.fromkeys(quantizing.calibration_points(graph).values()))
    collectors = {
        "naive": _LayerOutputMinMaxCollector(quantized_dtype, layers, logger),
        "entropy": _LayerHistogramCollector(include_layer=layers, logger=logger),
        "customize": LayerOutputCollector,
    }
    if logger:
        logger.info("Quantized the graph, in which %d outputs need a range", len(layers))
    return *_parameters(Symbol(graph), arg_params, aux_params), collectors.get(mode)


def calib_graph(
    qsym: Symbol,
    arg_params: Params,
    aux_params: Params,
    collector: Any,
    calib_mode: str = "entropy",
    quantized_dtype: str = "int8",
    logger: Any = logging,
) -> Quantized:
    """The second half of `quantize_model`: write the ranges that `collector` found into `qsym`."""
    _check_choice("calib_mode", calib_mode, "naive", "entropy", "customize")
    if calib_mode == "entropy":
        ranges = _get_optimal_thresholds(collector.hist_dict, quantized_dtype, logger=logger)
    else:
        ranges = collector.min_max_dict
    for node, name in quantizing.calibration_points(qsym.handle).items():
        if node.attrs.get("out_type") == "uint8" and name in ranges and ranges[name][0] < 0:
            warnings.warn(
                f"{printable(name)} has negative values, which uint8 makes 0; use quantized_dtype='auto'",
                stacklevel=2,
            )
    return _parameters(Symbol(quantizing.calibrate(qsym.handle, ranges)), arg_params, aux_params)


def collect(
    sym: Symbol,
    qsym: Symbol,
    params: Params,
    batches: Batches,
    collector: Any,
    most: int | None,
    ctx: Context,
) -> int:
    """Show the collector the float values that `qsym` needs ranges of. Returns the number of examples."""
    names = set(quantizing.calibration_points(qsym.handle).values())
    entries = tuple(entry for node in sym.handle.nodes for entry in node.outputs if entry.name in names)
    if not entries:
        return 0
    probe, count = Symbol(Graph(entries)), 0
    arguments, states = probe.list_arguments(), probe.list_auxiliary_states()
    for batch in batches:
        given = {name: x.as_in_context(ctx) for name, x in {**params, **batch}.items()}
        missing = [name for name in (*arguments, *states) if name not in given]
        require(not missing, f"neither the parameters nor calib_data hold {listed(missing)}")
        executor = probe.bind(
            ctx, [given[x] for x in arguments], grad_req="null", aux_states=[given[x] for x in states]
        )
        for entry, values in zip(entries, executor.forward()):
            collector.collect(entry.name, values)
        count += next(iter(batch.values())).shape[0]
        if most is not None and count >= most:
            break
    check(count, "calib_data has no batches; an iterator that was used needs reset()")
    return count


def quantize_model(
    sym: Symbol,
    arg_params: Params,
    aux_params: Params,
    data_names: Sequence[str] = ("data",),
    label_names: Sequence[str] | None = ("softmax_label",),
    ctx: Context = CPU,
    excluded_sym_names: Sequence[str] | None = None,
    excluded_op_names: Sequence[str] | None = None,
    calib_mode: str | None = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "int8",
    quantize_mode: str = "smart",
    quantize_granularity: str = "tensor-wise",
    logger: Any = None,
) -> Quantized:
    """Quantize a float32 model, and return the new symbol, arguments and auxiliary states.

    `calib_mode` chooses each layer's range: "naive" takes the extremes on `calib_data`, "entropy" the range
    that loses the least information there, and "none" finds it anew at every call. `quantized_dtype` is
    the type that floats are converted to, where "auto" means uint8 for those that are never negative.
    With `quantize_mode="smart"`, pooling, sums and the like are quantized only if their inputs already are.
    "channel-wise" gives each row of a fully connected layer its own range, as each filter always has.
    """
    _check_choice("calib_mode", calib_mode or "none", "none", "naive", "entropy")
    options = calib_mode, quantized_dtype, quantize_mode, quantize_granularity
    qsym, qargs, qaux, collector = quantize_graph(
        sym, arg_params, aux_params, ctx, excluded_sym_names, excluded_op_names, *options, logger=logger
    )
    if collector is None:
        return qsym, qargs, qaux
    check(isinstance(calib_data, DataIter), f"calib_mode {calib_mode!r} needs a DataIter as calib_data")
    assert calib_mode
    names = [description[0] for description in calib_data.provide_data]
    check(
        sorted(names) == sorted(data_names),
        f"calib_data holds {listed(names)}, but data_names are {listed(data_names)}",
    )
    batches = (
        dict([*zip(names, batch.data), *zip(label_names or (), batch.label or ())]) for batch in calib_data
    )
    count = collect(sym, qsym, {**arg_params, **aux_params}, batches, collector, num_calib_examples, ctx)
    if logger:
        logger.info("Calibrated on %d examples", count)
    return calib_graph(qsym, qargs, qaux, collector, calib_mode, quantized_dtype, logger)


quantize_model_mkldnn = quantize_model
"""The same function, as `quantize_model` always writes the fused layers that oneDNN runs."""
