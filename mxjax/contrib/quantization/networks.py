"""Quantization of a Gluon network."""

import inspect
import itertools
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from mxjax import ndarray, symbol
from mxjax.context import Context
from mxjax.contrib.quantization.symbols import CPU, calib_graph, check, collect, names_in, quantize_graph
from mxjax.gluon import HybridBlock, SymbolBlock
from mxjax.io import DataIter
from mxjax.model import load_checkpoint
from mxjax.ndarray import NDArray


def _arrays_of(calib_data: Any) -> Iterator[list[NDArray]]:
    """The arrays of each batch. Those of a `DataLoader` may end with labels."""
    for batch in calib_data:
        arrays = batch.data if isinstance(calib_data, DataIter) else batch
        yield list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _input_count(network: HybridBlock, given: int) -> int:
    """How many of a batch's arrays the network takes."""
    if isinstance(network, SymbolBlock):
        return len(network._cached_graph[0])
    _, *parameters = inspect.signature(network.hybrid_forward).parameters.values()
    if any(x.kind == x.VAR_POSITIONAL for x in parameters):
        return given
    return min(
        given,
        sum(x.kind == x.POSITIONAL_OR_KEYWORD and x.name not in network._reg_params for x in parameters),
    )


def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    exclude_layers: Sequence[str] | None = None,
    exclude_layers_match: Sequence[str] | None = None,
    exclude_operators: Sequence[str] | None = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str | None = "none",
    num_calib_examples: int | None = None,
    ctx: Context = CPU,
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> SymbolBlock:
    """Hybridize a float32 network, and return a quantized copy. `quantize_model` describes the options.

    `calib_data` is a `DataLoader` or a `DataIter`. Without it, `data_shapes` has each input's `DataDesc`.
    A layer is left out if one of the patterns in `exclude_layers_match` is found in its name.
    """
    check(isinstance(network, HybridBlock), f"network must be a HybridBlock, not {type(network).__name__}")
    check(
        calib_data is not None or calib_mode in (None, "none"), f"calib_mode {calib_mode!r} needs calib_data"
    )
    batches = _arrays_of(() if calib_data is None else calib_data)
    first = next(batches, [])
    example = [ndarray.zeros(description[1]) for description in data_shapes] if data_shapes else first
    check(example, "give data_shapes, or calib_data that has a batch")
    example = example[: _input_count(network, len(example))]
    network.hybridize()
    network(*(x.as_in_context(ctx) for x in example))
    with tempfile.TemporaryDirectory() as folder:
        network.export(os.path.join(folder, "network"))
        sym, args, aux = load_checkpoint(os.path.join(folder, "network"), 0)
    inputs = [x.name for x in network._cached_graph[0]]

    patterns, layers = (
        names_in("exclude_layers_match", exclude_layers_match),
        (x.name for x in sym.handle.nodes),
    )
    excluded = names_in("exclude_layers", exclude_layers)
    excluded += [name for name in layers if any(re.search(pattern, name) for pattern in patterns)]
    options = calib_mode, quantized_dtype, quantize_mode, quantize_granularity, LayerOutputCollector, logger
    qsym, qargs, qaux, collector = quantize_graph(sym, args, aux, ctx, excluded, exclude_operators, *options)
    if calib_mode and collector is not None:
        named = (dict(zip(inputs, arrays)) for arrays in itertools.chain([first] if first else [], batches))
        collect(sym, qsym, args | aux, named, collector, num_calib_examples, ctx)
        qsym, qargs, qaux = calib_graph(qsym, qargs, qaux, collector, calib_mode, quantized_dtype, logger)

    block = SymbolBlock(qsym, [symbol.var(name) for name in inputs])
    block.collect_params().load_dict(
        qargs | qaux, ctx, ignore_extra=True, cast_dtype=True, dtype_source="saved"
    )
    block.collect_params().setattr("grad_req", "null")
    return block


def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    exclude_layers: Sequence[str] | None = None,
    exclude_layers_match: Sequence[str] | None = None,
    exclude_operators: Sequence[str] | None = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str | None = "none",
    num_calib_examples: int | None = None,
    ctx: Context = CPU,
    logger: Any = None,
) -> SymbolBlock:
    """`quantize_net_v2`, with one range for each weight and the built-in collectors."""
    options = quantized_dtype, quantize_mode, "tensor-wise", exclude_layers, exclude_layers_match
    calibration = calib_data, data_shapes, calib_mode, num_calib_examples, ctx
    arguments = (*options, exclude_operators, *calibration)
    return quantize_net_v2(network, *arguments, logger=logger)
