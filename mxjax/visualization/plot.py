"""The drawing of a graph, through Graphviz."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.errors import import_extra, listed, printable
from mxjax._core.graph.nodes import Entry, Node
from mxjax.base import BadValueError
from mxjax.loader import Model
from mxjax.symbol import Symbol
from mxjax.visualization.network import Network

_STYLE = {"shape": "box", "style": "filled", "fontname": "Helvetica", "fontsize": "11", "height": "0.4"}
_COLORS = {  # by a part of the operator's name, from ColorBrewer's Set3
    "null": "#8dd3c7",
    "onvolution|FullyConnected|Embedding|RNN": "#fb8072",
    "Norm": "#bebada",
    "Activation|ReLU|relu": "#ffffb3",
    "Pooling": "#80b1d3",
    "Concat|Flatten|Reshape": "#fdb462",
    "[Ss]oftmax|Output": "#b3de69",
    "": "#fccde5",
}
_LONGEST_NAME = 200


def plot_network(
    symbol: Symbol | Model,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Sequence[int]] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """A `graphviz.Digraph` of the network, which Jupyter shows inline and `.render()` writes to a file.

    `shape` and `dtype` give those of the inputs by name, and label the edges. `node_attrs` are Graphviz
    attributes for every node. It needs the `viz` extra, and drawing needs Graphviz's `dot` program.
    """
    network = Network(symbol, shape)
    graphviz = import_extra("graphviz", "viz")
    from mxjax.visualization.drawing import Drawing

    if str(save_format).lower() not in graphviz.FORMATS:
        raise BadValueError(f"Graphviz has no format {save_format!r}; try pdf, svg or png")
    dtypes = None if dtype is None else network.dtypes(dtype)
    nodes = [node for node in network.graph.nodes if not (hide_weights and network.is_weight(Entry(node)))]
    ids = _identifiers(nodes)

    def text(*lines: str) -> str:
        # Graphviz gives a meaning to backslashes, to entities such as &lt;, and to a label in <>.
        escaped = (graphviz.escape(printable(line[:_LONGEST_NAME]).replace("&", "&amp;")) for line in lines)
        return graphviz.nohtml("\n".join(escaped))

    drawing = Drawing(name=text(title), filename=f"{title}.gv", format=save_format)
    drawing.graph_attr["ranksep"] = "0.25"
    drawing.edge_attr.update(fontname="Helvetica", fontsize="10")
    for node in nodes:
        color = next(color for pattern, color in _COLORS.items() if re.search(pattern, node.op))
        style = {**_STYLE, "fillcolor": color, **({} if node.operator else {"shape": "oval"})}
        label = text(node.name, _description(node)) if node.operator else text(node.name)
        drawing.node(ids[node], **{"label": label, **style, **(node_attrs or {})})
        for entry in node.inputs:
            if entry.node in ids:
                label = network.shape_text(entry) + (f"({dtypes[entry]})" if dtypes else "")
                drawing.edge(ids[entry.node], ids[node], label=f" {label}" if label else None)
    return drawing


def _identifiers(nodes: Sequence[Node]) -> dict[Node, str]:
    """A node's name, where Graphviz can take it as it is. A colon in it, for one, would name a port."""
    counts = Counter(node.name for node in nodes)
    if repeated := [printable(name) for name, count in counts.items() if count > 1]:
        warnings.warn(
            "There are multiple variables with the same name in your graph; "
            f"each is drawn on its own: {listed(repeated)}",
            RuntimeWarning,
            stacklevel=3,
        )
    plain = {name for name, count in counts.items() if count == 1 and re.fullmatch(r"[\w.-]{1,200}", name)}
    return {node: node.name if node.name in plain else f"node {i}" for i, node in enumerate(nodes)}


def _description(node: Node) -> str:
    """The operator with the settings that tell layers apart, such as `Convolution 3x3/2x2, 64`."""
    settings = node.settings
    window = "/".join("x".join(map(str, settings[key])) for key in ("kernel", "stride") if settings.get(key))
    kind = settings.get("act_type") or settings.get("pool_type")
    width = settings.get("num_filter") or settings.get("num_hidden")
    details = (kind, "global" if settings.get("global_pool") else window, width)
    return f"{node.op} {', '.join(str(detail) for detail in details if detail)}".rstrip()
