"""What a forward pass keeps for the backward pass, and what that computes again."""

import copy
import functools
from collections import ChainMap, Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

from mxjax._core import jax_compat
from mxjax._core.arrays import Array
from mxjax._core.errors import printable
from mxjax._core.graph.cutting import is_read_outside
from mxjax._core.graph.lowering import PREDICTS, call, call_unnamed, keys_from, run, settled
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import is_step
from mxjax._core.graph.passes.carries import stored
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.platforms import for_cpu
from mxjax.ops.convolutions import add_bias

_CHEAP = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "pad", "concatenate", "stack", "split"),
    *("slice", "dynamic_slice", "unstack", "select_n", "convert_element_type", "optimization_barrier"),
    *("add", "sub", "mul", "div", "max", "min", "platform_index"),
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
    updates: dict[Any, Any] = {}
    keys = keys_from(key)
    layers = [_Layer(graph, nodes) for nodes in _layers(graph)]
    counts = Counter(layer.structure for layer in layers)
    shared: dict[Hashable, Callable[..., Any]] = {}
    for layer in layers:
        # The barrier makes a layer's repeated steps wait for its gradient. Without it, XLA would merge
        # them with the forward pass's, or run those of all layers at once.
        checkpoint = functools.partial(
            jax.checkpoint, policy=_is_worth_keeping, prevent_cse=layer is not layers[-1]
        )
        arguments = (
            [values[entry] for entry in layer.inputs],
            [updates.get(variable) for variable in layer.state],
            [next(keys) for node in layer.nodes if node.operator and node.operator.takes_key],
        )
        if counts[layer.structure] == 1:
            outputs, states = checkpoint(functools.partial(layer.run, training))(*arguments)
        else:  # JAX traces, differentiates and lowers a jitted function once
            if layer.structure not in shared:
                shared[layer.structure] = jax.jit(
                    checkpoint(functools.partial(layer.nameless().run, training))
                )
            with jax.named_scope(printable("+".join(dict.fromkeys(node.name for node in layer.nodes)))):
                outputs, states = shared[layer.structure](*arguments)
        values.update(zip(layer.outputs, outputs))
        updates.update((target, x) for target, x in zip(layer.targets, states) if x is not None)
    return [values[entry] for entry in graph.outputs], settled(updates, variables, order)


class _Layer:
    """Some operator nodes in order, as a function of the entries and the state that they read."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        inside, made = set(nodes), [entry for node in nodes for entry in node.outputs]
        self.nodes = nodes
        self.inputs = list(dict.fromkeys(e for node in nodes for e in node.inputs if e.node not in inside))
        self.outputs = [entry for entry in made if is_read_outside(graph, entry, inside)]
        written = [(node.inputs[i].node, node) for node in nodes for i in node.state_positions]
        self.state = list(dict.fromkeys(variable for variable, _ in written))
        self.targets = [*self.state, *written]
        """The keys under which `lowering.run` may put new state."""
        place = {entry: i for i, entry in enumerate((*self.inputs, *made))}
        self.structure = (
            *((node.kind or node, PREDICTS in node.attrs, *map(place.get, node.inputs)) for node in nodes),
            tuple(map(place.get, self.outputs)),
            tuple(variable.operator for variable in self.state),
        )
        """Equal for layers that compute the same."""
        self._call = call

    def nameless(self) -> "_Layer":
        """The layer without its nodes' names, which would be wrong for the others that share its trace."""
        layer = copy.copy(self)
        layer._call = call_unnamed
        return layer

    def run(self, training: bool, inputs: Sequence[Any], state: Sequence[Any], keys: Sequence[Any]) -> Any:
        values = dict(zip(self.inputs, inputs))
        before = {variable: x for variable, x in zip(self.state, state) if x is not None}
        updates: dict[Any, Any] = {}
        step = functools.partial(_keeping_joins, self._call)
        run(self.nodes, values, ChainMap(updates, before), training, iter(keys), step)
        return [values[entry] for entry in self.outputs], list(map(updates.get, self.targets))


def _layers(graph: Graph) -> list[list[Node]]:
    """The operator nodes in order, cut after each convolution and its bias, and after each stored carry.

    That pays on the CPU, where each call maps its scratch memory anew. Older versions of XLA drop a
    checkpoint's barrier before they order the steps.
    """
    nodes = [node for node in graph.nodes if node.operator]
    on_cpu = jax_compat.default_is_cpu() if for_cpu.value is None else for_cpu.value
    if not (on_cpu and jax_compat.keeps_remat_barriers()):
        return [nodes]
    biased = {node.inputs[0].node: node for node in nodes if is_step(Entry(node), add_bias)}
    ends = {biased.get(node, node) for node in nodes if is_step(Entry(node), convolve)}
    layers: list[list[Node]] = [[]]
    for node in nodes:
        layers[-1].append(node)
        if node in ends or is_step(Entry(node), stored):
            layers.append([])
    return layers


def _keeping_joins(call: Callable[..., Any], node: Node, inputs: list[Any], **mode: Any) -> tuple[Any, ...]:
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
