"""Keep feature maps channels-last from the first convolution on, with a transpose only at the edges.

Each rewritten node is followed by a transpose back. A reader that also works channels-last looks
through that transpose, which then drops out of the graph if nothing else needs it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp

from mxjax._core.arrays import Array, wide_float
from mxjax._core.graph.inference import Types
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import call, is_step, step
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.cpu_forms import cpu_form
from mxjax._core.kernels.plain import Convolution
from mxjax._core.kernels.windows import is_channels_last
from mxjax._core.operator.registry import Operator
from mxjax.ops import convolutions, resizing
from mxjax.ops.normalization import standardize

CONVOLUTIONS = ("Convolution", "Convolution_v1", "Deconvolution")
AXIS_ATTRIBUTES = {
    "BatchNorm": "axis",
    "_contrib_BatchNormWithReLU": "axis",
    "LayerNorm": "axis",
    "Concat": "dim",
    "SliceChannel": "axis",
    "slice_axis": "axis",
    "softmax": "axis",
    "log_softmax": "axis",
}
"""Operators that work in any layout once this attribute is moved."""


def to_last(array: Array) -> Array:
    return jnp.moveaxis(array, 1, -1)


def to_first(array: Array) -> Array:
    return jnp.moveaxis(array, -1, 1)


@dataclass
class Layout:
    """The pass, with what it learns on the way."""

    types: Types
    cpu_batches: Mapping[Node, int] = field(default_factory=dict)
    """The convolutions to give their CPU form now, each with the number of samples that it gets at once."""
    computed: dict[Entry, Entry] = field(default_factory=dict)
    """Filled by `run`: where the new graph computes each entry, in whichever layout."""
    _transposed: dict[Entry, Entry] = field(default_factory=dict)

    def run(self, graph: Graph) -> Graph:
        def visit(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
            outputs = self._visit(node, inputs) or node.with_inputs(inputs).outputs
            for old, new in zip(node.outputs, outputs):
                self.computed[old] = new.node.inputs[0] if is_step(new, to_first) else new
            return outputs

        return graph.rewrite(visit)

    def last(self, entry: Entry) -> Entry:
        """The channels-last form of an entry of the new graph."""
        if is_step(entry, to_first):
            return entry.node.inputs[0]
        return self._transposed.setdefault(entry, step(to_last, entry.node.name, entry))

    def _visit(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        if not node.operator or not inputs or len(self.types.shape(Entry(node))) < 3:
            return None
        results: Sequence[Entry] | None = None
        if node.op in CONVOLUTIONS:
            return self._convolution(node, inputs)
        if node.op == "Reshape":
            results = self._channel_shuffle(node, inputs)
        elif any(is_step(entry, to_first) for entry in inputs):
            results = self._follow(node, inputs)
        return results and [step(to_first, node.name, entry) for entry in results]

    def _convolution(self, node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        settings, name = node.settings, node.name
        window, groups = convolutions.window_of(settings), settings["num_group"]
        already = is_channels_last(settings["layout"], window.rank)
        _, *sample = self.types.shape(node.inputs[0])
        sample = sample if already else [*sample[1:], sample[0]]
        data, adj = inputs[0] if already else self.last(inputs[0]), None
        if node.op == "Deconvolution":
            window, adj = convolutions.transposed_window(
                window, tuple(sample[:-1]), settings["adj"], settings["target_shape"]
            )
            weight = step(
                convolutions.deconvolution_weight, name, inputs[1], groups=groups, channels_last=already
            )
        else:
            weight = step(convolutions.convolution_weight, name, inputs[1], channels_last=already)
        convolution = Convolution(window, groups, adj)
        if node in self.cpu_batches:
            form = cpu_form(convolution, tuple(sample), settings["num_filter"], self.cpu_batches[node])
            output = step(form.compute, name, data, step(form.arrange, name, weight))
        else:
            output = step(convolve, name, data, weight, convolution=convolution)
        if len(inputs) == 3:
            output = step(convolutions.add_bias, name, output, inputs[2])
        return [output if already else step(to_first, name, output)]

    def _follow(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        """The channels-last form of a node that has a channels-last input, if it has one."""
        assert node.operator
        settings, name, rank = node.settings, node.name, len(self.types.shape(Entry(node)))
        ranks = [len(self.types.shape(entry)) for entry in (*node.inputs, *node.outputs)]
        if ranks[0] != rank:
            return None
        data = self.last(inputs[0])
        if node.operator.elementwise or (
            node.op == "LeakyReLU" and settings["act_type"] not in ("prelu", "rrelu")
        ):
            return node.with_inputs([*map(self.last, inputs)]).outputs if set(ranks) == {rank} else None
        if (
            node.op in AXIS_ATTRIBUTES
            and set(ranks[len(inputs) :]) == {rank}
            and not settings.get("use_length")
        ):
            attribute = AXIS_ATTRIBUTES[node.op]
            axis = [0, rank - 1, *range(1, rank - 1)][settings[attribute]]
            moved = [self.last(entry) if own == rank else entry for entry, own in zip(inputs, ranks)]
            return node.with_attrs(**{attribute: axis}).with_inputs(moved).outputs
        if node.op == "_contrib_SyncBatchNorm" and not settings["output_mean_var"]:
            shared = {key: settings[key] for key in ("eps", "momentum", "fix_gamma", "use_global_stats")}
            return [call("BatchNorm", name, data, *inputs[1:], **shared, axis=rank - 1)]
        if node.op == "Pooling" and not is_channels_last(settings["layout"], rank - 2):
            return node.with_attrs(layout=f"N{'DHW'[2 - rank :]}C").with_inputs([data]).outputs
        if node.op == "LeakyReLU" and settings["act_type"] == "prelu" and ranks[1] == 1:
            return [
                step(
                    _on_rows, name, data, inputs[1], operator=node.operator, settings=tuple(settings.items())
                )
            ]
        if node.op == "InstanceNorm":
            return [step(_instance_norm, name, data, *inputs[1:], eps=settings["eps"])]
        return self._resize(node, inputs) if rank == 4 else None

    def _resize(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        settings, name, data = node.settings, node.name, self.last(inputs[0])
        size, axes = self.types.shape(Entry(node))[2:], (1, 2)
        if node.op == "_contrib_BilinearResize2D":
            corners = settings["align_corners"]
            return [step(resizing.resize_bilinear, name, data, size=size, align_corners=corners, axes=axes)]
        if node.op == "_contrib_AdaptiveAvgPooling2D":
            return [step(resizing.pool_adaptively, name, data, output_size=size, axes=axes)]
        if node.op == "UpSampling" and settings["sample_type"] == "nearest":
            options = {"scale": settings["scale"], "multi_input_mode": settings["multi_input_mode"]}
            return [step(_upsample, name, *map(self.last, inputs), **options)]
        return None

    def _channel_shuffle(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        """Match: split the channels in two axes, swap those, and merge them again."""
        swap, new_swap = node.inputs[0].node, inputs[0].node
        if swap.op != "SwapAxis" or {swap.settings["dim1"], swap.settings["dim2"]} != {1, 2}:
            return None
        split, shape = swap.inputs[0], self.types.shape(Entry(node))
        if split.node.op != "Reshape" or self.types.shape(split.node.inputs[0]) != shape:
            return None
        source, parts = new_swap.inputs[0].node.inputs[0], self.types.shape(split)
        if not is_step(source, to_first) or (parts[0], *parts[3:]) != (shape[0], *shape[2:]):
            return None
        return [step(_shuffle, node.name, self.last(source), groups=parts[1])]


def _on_rows(data: Array, *rest: Array, operator: Operator, settings: Any) -> Array:
    """Call an operator that treats all positions alike, on (positions, channels)."""
    return operator.call([data.reshape(-1, data.shape[-1]), *rest], dict(settings))[0].reshape(data.shape)


def _instance_norm(data: Array, gamma: Array, beta: Array, *, eps: float) -> Array:
    rows = data.reshape(data.shape[0], -1, data.shape[-1]).astype(wide_float(data.dtype))
    return standardize(rows, gamma, beta, over=1, channels=2, eps=eps)[0].reshape(data.shape)


def _upsample(*arrays: Array, scale: int, multi_input_mode: str) -> Array:
    return resizing.upsample_nearest(arrays, scale, multi_input_mode, (1, 2))


def _shuffle(data: Array, *, groups: int) -> Array:
    return jnp.stack(jnp.split(data, groups, axis=-1), axis=-1).reshape(data.shape)
