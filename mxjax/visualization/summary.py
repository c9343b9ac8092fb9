"""The table of layers, in MXNet's layout."""

from collections.abc import Mapping, Sequence

from mxjax._core.errors import printable
from mxjax._core.graph.nodes import Node
from mxjax.base import BadValueError
from mxjax.loader import Model, roles
from mxjax.loader.layers import count_layers, total_parameters
from mxjax.symbol import Symbol
from mxjax.visualization.network import Network

_HEADINGS = ("Layer (type)", "Output Shape", "Param #", "Previous Layer")


def print_summary(
    symbol: Symbol | Model,
    shape: Mapping[str, Sequence[int]] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each layer with its output shape (less the batch axis), its parameter count and its inputs.

    `shape` gives the inputs' shapes by name. `positions` are where the four columns end: in
    characters, or as fractions of `line_length` if the last is at most 1.
    """
    if len(positions) != len(_HEADINGS):
        raise BadValueError(f"positions must give the ends of {len(_HEADINGS)} columns, not {positions}")
    ends = [int(line_length * end if positions[-1] <= 1 else end) for end in positions]
    network = Network(symbol, shape)
    layers = count_layers(network.graph, network.weights, network.shapes)
    counts = {layer.node: str(layer.parameters) if layer.exact else "?" for layer in layers}
    hidden = {*network.weights, *roles.label_names(network.graph)}

    def is_shown(node: Node) -> bool:
        return bool(node.operator) or node.name not in hidden

    def line(*cells: str) -> str:
        text = ""
        for cell, end in zip(cells, ends):
            text = (text + printable(cell))[:end].ljust(end)
        return text

    def row(node: Node) -> str:
        first, *others = [source.name for source, _ in node.inputs if is_shown(source)] or [""]
        shapes = ", ".join(dict.fromkeys(filter(None, map(network.shape_text, node.outputs))))
        lines = [line(f"{node.name}({node.op})", shapes, counts.get(node, "0"), first)]
        return "\n".join(lines + [line("", "", "", name) for name in others])

    thin, thick = "_" * line_length, "=" * line_length
    rows = f"\n{thin}\n".join(map(row, filter(is_shown, network.graph.nodes)))
    total = f"Total params: {total_parameters(layers)}"
    print(thin, line(*_HEADINGS), thick, rows, thick, total, thin, sep="\n")
