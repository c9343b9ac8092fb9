"""Keep feature maps channels-last from the first convolution on, with a transpose only at the edges.

Each rewritten node is followed by a transpose back. A reader that also works channels-last looks
through that transpose, which then drops out of the graph if nothing else needs it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import jax.numpy as jnp

from mxjax import ops
from mxjax._core.arrays import Array
from mxjax._core.graph.inference import Types
from mxjax._core.graph.lowering import PREDICTS
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.building import call, is_step, pick, step
from mxjax._core.kernels.convolve import convolve
from mxjax._core.kernels.cpu_forms import cpu_form, form_with_check
from mxjax._core.kernels.plain import Convolution
from mxjax._core.kernels.windows import is_channels_last
from mxjax.ops import convolutions

CONVOLUTIONS = (ops.convolution, ops.convolution_v1, ops.deconvolution)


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
    checks: dict[Node, Entry] | None = None
    """If given, `run` may choose forms that are right only while a sum is finite, and puts the sums here."""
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
        if node.calls(*CONVOLUTIONS):
            return self._convolution(node, inputs)
        if node.calls(ops.reshape):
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
        if node.calls(ops.deconvolution):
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
            layer = convolution, tuple(sample), settings["num_filter"], self.cpu_batches[node]
            with_check = self.checks is not None and form_with_check(*layer)
            form = with_check or cpu_form(*layer)
            output = step(form.compute, name, data, step(form.arrange, name, weight))
            if self.checks is not None and with_check:
                output, self.checks[node] = pick(output, 0), pick(output, 1)
        else:
            output = step(convolve, name, data, weight, convolution=convolution)
        if len(inputs) == 3:
            output = step(convolutions.add_bias, name, output, inputs[2])
        return [output if already else step(to_first, name, output)]

    def _follow(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        """The channels-last form of a node that has a channels-last input, if it has one."""
        assert node.operator
        operator, rank = node.operator, len(self.types.shape(Entry(node)))
        shapes = [self.types.shape(entry) for entry in node.inputs]
        if any(len(self.types.shape(entry)) != rank for entry in node.outputs):
            return None
        moved = [self.last(entry) if len(shape) == rank else entry for entry, shape in zip(inputs, shapes)]
        ranks = set(map(len, shapes))
        if operator.elementwise:
            return node.with_inputs(moved).outputs if ranks <= {0, rank} else None
        if len(shapes[0]) != rank:
            return None
        if (attribute := operator.axis_attribute) and ranks <= {1, rank}:  # a vector lies along the axis
            axis = [0, rank - 1, *range(1, rank - 1)][node.settings[attribute]]
            return node.with_attrs(**{attribute: axis}).with_inputs(moved).outputs
        form = operator.channels_last(node.settings, shapes) if operator.channels_last else None
        if form is None:
            return None
        if not hasattr(form.func, "operator"):
            return [step(form.func, node.name, *moved, **form.keywords)]
        if node.calls(form.func):
            return node.with_attrs(**form.keywords).with_inputs(moved).outputs
        mode = {PREDICTS: True} if PREDICTS in node.attrs else {}
        return [call(form.func, node.name, *moved, **form.keywords, **mode)]

    def _channel_shuffle(self, node: Node, inputs: list[Entry]) -> Sequence[Entry] | None:
        """Match: split the channels in two axes, swap those, and merge them again."""
        swap, new_swap = node.inputs[0].node, inputs[0].node
        if not swap.calls(ops.swap_axis) or {swap.settings["dim1"], swap.settings["dim2"]} != {1, 2}:
            return None
        split, shape = swap.inputs[0], self.types.shape(Entry(node))
        if not split.node.calls(ops.reshape) or self.types.shape(split.node.inputs[0]) != shape:
            return None
        source, parts = new_swap.inputs[0].node.inputs[0], self.types.shape(split)
        if not is_step(source, to_first) or (parts[0], *parts[3:]) != (shape[0], *shape[2:]):
            return None
        return [step(_shuffle, node.name, self.last(source), groups=parts[1])]


def _shuffle(data: Array, *, groups: int) -> Array:
    return jnp.stack(jnp.split(data, groups, axis=-1), axis=-1).reshape(data.shape)
