"""Converting a symbol, a checkpoint, a block or a module after it was built."""

from collections.abc import Mapping
from typing import Any

import mxjax
from mxjax._core.errors import listed, warn_of_unknown
from mxjax._core.graph.inference import declared_dtype
from mxjax._core.graph.nodes import Graph
from mxjax.amp.graphs import declared, insert_casts, node_names, store_weights_in
from mxjax.base import check
from mxjax.contrib.amp.listing import Conditions, Names, list_widest_type_cast, policy_for, target_name
from mxjax.ndarray import NDArray
from mxjax.symbol import Symbol


def _with_casts(
    sym: Symbol,
    dtype: Any,
    low: Names,
    float32: Names,
    conditional: Conditions,
    excluded: Names,
    known: Mapping[str, str],
) -> Graph:
    check(isinstance(sym, Symbol), f"sym must be a Symbol, not {type(sym).__name__}")
    check(isinstance(excluded or [], list | tuple), f"excluded_sym_names must be a list, not {excluded!r}")
    policy = policy_for(dtype, low, float32, conditional)
    fixed = {*(low or ()), *(float32 or ())}.intersection(list_widest_type_cast(dtype))
    check(not fixed, f"{listed(sorted(fixed))} follows its widest input here; mxjax.amp.Policy can move it")
    names = node_names(sym.handle)
    warn_of_unknown("excluded_sym_names", excluded or (), names, stacklevel=3)
    return insert_casts(sym.handle, target_name(dtype), policy, known, names.intersection(excluded or ()))


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    data_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """`sym` with the casts of mixed precision. Its outputs are float32.

    `target_dtype_ops` replaces the list of narrow operators; `fp32_ops` and `conditional_fp32_ops` add
    to theirs. The nodes in `excluded_sym_names` run in float32. With `cast_optional_params`, a variable
    outside `data_names` that is only read in `target_dtype` is declared in it, and needs no cast.
    """
    graph = _with_casts(
        sym, target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names, {}
    )
    if cast_optional_params:
        weights = {
            n.name: declared_dtype(n) or "float32"
            for n in graph.variables
            if n.name not in (data_names or ())
        }
        graph, _ = store_weights_in(graph, weights, target_name(target_dtype))
    return Symbol(graph)


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """`convert_symbol` for a checkpoint. Returns it and two new dicts, in the dtypes that it declares."""
    check(
        isinstance(arg_params, Mapping) and isinstance(aux_params, Mapping),
        "the parameters must be two dicts",
    )
    known = {name: array._storage.dtype.name for name, array in {**arg_params, **aux_params}.items()}
    graph = _with_casts(
        sym, target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names, known
    )
    if cast_optional_params:
        graph, stored = store_weights_in(graph, known, target_name(target_dtype))
        known |= dict.fromkeys(stored, target_name(target_dtype))
    graph = graph.rewrite(
        lambda node, _: (
            declared(node, known[node.name]).outputs if not node.operator and node.name in known else None
        )
    )
    args, states = (
        {name: array.astype(known[name], copy=False) for name, array in part.items()}
        for part in (arg_params, aux_params)
    )
    return Symbol(graph), args, states


def convert_hybrid_block(
    block: Any,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    ctx: Any = None,
    cast_optional_params: bool = False,
) -> Any:
    """A `SymbolBlock` in mixed precision with a copy of the parameters, in `ctx` or else where they are.

    `block` must have been hybridized and run once.
    """
    check(
        isinstance(block, mxjax.gluon.HybridBlock), f"block must be a HybridBlock, not {type(block).__name__}"
    )
    check(block._cached_graph, "the block has no graph yet: call hybridize(), and then run it once")
    inputs, outputs = block._cached_graph
    used = set(outputs.list_inputs())
    params = {name: param for name, param in block.collect_params().items() if name in used}
    converted, arrays, _ = convert_model(
        outputs,
        {name: param._reduce() for name, param in params.items()},
        {},
        target_dtype,
        target_dtype_ops,
        fp32_ops,
        conditional_fp32_ops,
        excluded_sym_names,
        cast_optional_params,
    )
    result = mxjax.gluon.SymbolBlock(converted, inputs)
    result._in_format, result._out_format = block._in_format, block._out_format
    for name, param in result.collect_params().items():
        source = params[name]
        param.grad_req, param.lr_mult, param.wd_mult = source.grad_req, source.lr_mult, source.wd_mult
        param._load_init(arrays[name], ctx or source.list_ctx())
    return result


def convert_bucketing_module(
    bucketing_mod: Any,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> Any:
    """A new, unbound `BucketingModule` in mixed precision, with a copy of the parameters.

    Buckets that first appear later are converted too. `excluded_sym_names` are nodes of the default bucket.
    """
    source, kind = bucketing_mod, mxjax.module.BucketingModule
    check(isinstance(source, kind), f"bucketing_mod must be a BucketingModule, not {type(source).__name__}")
    check(source.params_initialized, "the module has no parameters yet: initialise or load them first")
    default, lists = source._default_module, (target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    params = source.get_params() if source.binded else (default._arg_params, default._aux_params)
    _, args, states = convert_model(
        default.symbol, params[0], params[1], *lists, excluded_sym_names, cast_optional_params
    )

    def converted(symbol: Symbol) -> Symbol:
        excluded = list(node_names(symbol.handle).intersection(excluded_sym_names or ()))
        return convert_model(symbol, params[0], params[1], *lists, excluded, cast_optional_params)[0]

    def sym_gen(key: Any) -> tuple[Any, ...]:
        symbol, *names = source._sym_gen(key)
        return converted(symbol), *names

    options = "context work_load_list fixed_param_names state_names group2ctxs compression_params"
    symbols = {key: converted(module.symbol) for key, module in source._buckets.items()}
    return kind.load_dict(
        symbols,
        sym_gen,
        source._default_bucket_key,
        args,
        states,
        logger=source.logger,
        **{name: getattr(source, f"_{name}") for name in options.split()},
    )
