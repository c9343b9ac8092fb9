"""Show a model's inputs, outputs, layers and parameter count."""

import argparse
import math
from typing import TYPE_CHECKING

from mxjax.cli import options
from mxjax.cli.text import print_table, printable
from mxjax.errors import listed, require
from mxjax.formats import checkpoints

if TYPE_CHECKING:
    from mxjax.graph.inference import Types
    from mxjax.graph.nodes import Entry
    from mxjax.loader import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "params", metavar="PARAMS", nargs="?", help="a .params file, if MODEL does not imply it"
    )
    parser.add_argument(
        "--shape",
        type=options.named_shape,
        action="append",
        default=[],
        metavar="[NAME=]N,C,H,W",
        help="an input's shape, from which the layers' shapes follow; repeat it for each input",
    )


def run(arguments: argparse.Namespace) -> None:
    from mxjax.graph.serialization import from_record, unsupported_operators
    from mxjax.loader.loading import stored_weights, unused_weights
    from mxjax.loader.model import from_weights, infer_types

    found = checkpoints.read(arguments.model, arguments.params, arguments.epoch)
    print_table([("Symbol", found.graph_source), ("Weights", found.arrays_source or "none found")])
    if unsupported := unsupported_operators(found.graph):
        print("\nUnsupported operators")
        print_table([(op, f"{count} x") for op, count in unsupported.most_common()], "  ", right=[1])
    graph = from_record(found.graph, found.graph_source)
    weights = stored_weights(graph, found)
    model = from_weights(graph, weights)
    types = infer_types(model, _given_shapes(model, arguments.shape))
    _print_ends(model, types)
    _print_layers(model, types)
    if found.arrays is not None and model.missing_weights:
        print(printable(f"Weights that the file lacks: {', '.join(model.missing_weights)}"))
    if unused := unused_weights(graph, weights):
        print(printable(f"Arrays that the graph does not use: {', '.join(unused)}"))


def _given_shapes(
    model: "Model", given: list[tuple[str | None, tuple[int, ...]]]
) -> dict[str, tuple[int, ...]]:
    names, shapes = model.input_names + model.label_names, {}
    for i, (name, shape) in enumerate(given):
        name = name or (names[i] if i < len(names) else "")
        require(name in names, f"--shape names no input ({name!r}); the model's inputs are {listed(names)}")
        require(name not in shapes, f"--shape is given twice for {name!r}")
        shapes[name] = shape
    return shapes


def _print_ends(model: "Model", types: "Types") -> None:
    from mxjax.ops.rules import describe, is_complete

    def row(entry: "Entry", note: str = "") -> tuple[str, ...]:
        return entry.name, types.dtypes[entry], describe(types.shapes[entry]), note

    variables = {node.name: node.outputs[0] for node in model.graph.variables}
    inputs = [row(variables[name]) for name in model.input_names]
    print("\nInputs")
    print_table(inputs + [row(variables[name], "optional label") for name in model.label_names], "  ")
    if unknown := [name for name in model.input_names if not is_complete(types.shapes[variables[name]])]:
        print(printable(f"  The files leave ? open. To see every shape, add --shape {unknown[0]}=N,..."))
    print("\nOutputs")
    print_table([row(entry) for entry in model.graph.outputs], "  ")


def _print_layers(model: "Model", types: "Types") -> None:
    from mxjax.ops.rules import describe, is_complete

    graph, learned = model.graph, {*model.params, *model.missing_weights}
    variables = [node for node in graph.variables if node.name in learned and node not in graph.auxiliary]
    shapes = {node.name: types.shapes[node.outputs[0]] for node in variables}
    sizes = {name: math.prod(shape or ()) for name, shape in shapes.items() if is_complete(shape)}
    total = sum(sizes.values())
    at_least = "" if len(sizes) == len(shapes) else "at least "
    rows = [("Layer", "Operator", "Output shape", "Parameters")]
    for node in graph.nodes:
        if node.operator:
            # A shared weight counts at its first use.
            count = sum(sizes.pop(source.name, 0) for source, _ in node.inputs if not source.operator)
            outputs = listed((describe(types.shapes[entry]) for entry in node.outputs), 2)
            rows.append((node.name, node.op, outputs, f"{count:,}" if count else ""))
    print()
    print_table(rows, right=[3])
    state = sum(array.size for array in model.state.values())
    print(f"\n{len(rows) - 1:,} layers, {at_least}{total:,} parameters, {state:,} state values")
