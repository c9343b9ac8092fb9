"""What a forward pass keeps for the backward pass, and what that computes again."""

import functools
from collections import ChainMap, OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

from mxjax._core import jax_compat
from mxjax._core.arrays import Array
from mxjax._core.graph.cutting import is_read_outside
from mxjax._core.graph.lowering import call, keys_from, run, settled
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import is_step
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.platforms import for_cpu
from mxjax.ops.convolutions import add_bias

_CHEAP = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "pad", "concatenate", "stack", "split"),
    *("slice", "dynamic_slice", "unstack", "select_n", "convert_element_type", "optimization_barrier"),
    *("add", "sub", "mul", "div", "max", "min"),
}
_ORDERS = {"gt", "ge", "lt", "le"}


def gains_by_layers(graph: Graph) -> bool:
    """Whether the graph gets several checkpoints, which save memory even within one program."""
    return len(_layers(graph)) > 1


@jax_compat.classic_scan_and_remat()
def evaluate_with_remat(
    graph: Graph,
    variables: Mapping[Node, Any],
    *,
    training: bool,
    key: Array | None,
    order: Sequence[Node] | None,
) -> tuple[list[Any], dict[Node, Any]]:
    """`evaluate`, with gradients that keep a layer's output but no scaled, rectified or padded copy of it.

    This policy overrides any `jax.checkpoint` inside. What passes through `checkpoint_name` is kept.
    """
    values = {Entry(node): variables[node] for node in graph.variables}
    updates: dict[Node, Any] = {}
    keys = keys_from(key)

    def results_of(layer: Sequence[Node]) -> tuple[OrderedDict[Entry, Any], OrderedDict[Node, Any]]:
        own: OrderedDict[Entry, Any] = OrderedDict()  # JAX would sort the keys of a plain dict
        changed: OrderedDict[Node, Any] = OrderedDict()
        run(layer, ChainMap(own, values), ChainMap(changed, updates), training, keys, _keeping_joins)
        inside = set(layer)
        return OrderedDict((e, x) for e, x in own.items() if is_read_outside(graph, e, inside)), changed

    layers = _layers(graph)
    for layer in layers:
        # The barrier makes a layer's repeated steps wait for its gradient. Without it, XLA would merge
        # them with the forward pass's, or run those of all layers at once.
        outputs, states = jax.checkpoint(
            functools.partial(results_of, layer),
            policy=_is_worth_keeping,
            prevent_cse=layer is not layers[-1],
        )()
        values.update(outputs)
        updates.update(states)
    return [values[entry] for entry in graph.outputs], settled(updates, variables, order)


def _layers(graph: Graph) -> list[list[Node]]:
    """The nodes in order, cut after each convolution and its bias where that pays.

    It does on the CPU, where each call maps its scratch memory anew. Older versions of XLA drop a
    checkpoint's barrier before they order the steps.
    """
    on_cpu = jax_compat.default_is_cpu() if for_cpu.value is None else for_cpu.value
    if not (on_cpu and jax_compat.keeps_remat_barriers()):
        return [list(graph.nodes)]
    biased = {node.inputs[0].node: node for node in graph.nodes if is_step(Entry(node), add_bias)}
    ends = {biased.get(node, node) for node in graph.nodes if is_step(Entry(node), convolve)}
    layers: list[list[Node]] = [[]]
    for node in graph.nodes:
        layers[-1].append(node)
        if node in ends:
            layers.append([])
    return layers


def _keeping_joins(node: Node, inputs: list[Any], **mode: Any) -> tuple[Any, ...]:
    """Keep a sum of two whole arrays, or a residual network would be computed again from its start."""
    results = call(node, inputs, **mode)
    if node.operator and node.operator.elementwise and sum(x.shape == results[0].shape for x in inputs) > 1:
        return checkpoint_name(results, "join")
    return results


def _is_worth_keeping(primitive: Any, *operands: Any, **parameters: Any) -> bool:
    return not _is_cheap(primitive.name, operands, parameters)


def _is_cheap(name: str, operands: Sequence[Any], parameters: dict[str, Any]) -> bool:
    if (steps := jax_compat.inner_equations(name, parameters)) is not None:
        return all(_is_cheap(s.primitive.name, [x.aval for x in s.invars], s.params) for s in steps)
    if name in ("eq", "ne", *_ORDERS):
        # Computed again, a float may round otherwise, and then no longer tie with its own maximum.
        is_threshold = name in _ORDERS and any(x.shape == () for x in operands)
        return is_threshold or not jnp.issubdtype(operands[0].dtype, jnp.floating)
    return name in _CHEAP
