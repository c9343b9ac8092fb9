"""Show a model's inputs, outputs, layers and parameter count."""

import argparse
from typing import TYPE_CHECKING

from mxjax._core.errors import listed, printable
from mxjax._core.formats import checkpoints
from mxjax.cli import options
from mxjax.cli.progress import Progress
from mxjax.cli.text import print_table

if TYPE_CHECKING:
    from mxjax._core.graph.inference import Types
    from mxjax._core.graph.nodes import Entry
    from mxjax.loader import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_params(parser)
    options.add_per_input(
        parser,
        "--shape",
        options.named_shape,
        "N,C,H,W",
        "an input's shape, from which the layers' shapes follow; repeat it for each input",
    )


def run(arguments: argparse.Namespace) -> None:
    with Progress("Reading the model"):
        from mxjax._core.graph.serialization import from_record, unsupported_operators
        from mxjax.loader.loading import stored_weights, unused_weights
        from mxjax.loader.model import from_weights, infer_types

        found = checkpoints.read(arguments.model, arguments.params, arguments.epoch)
    print_table([("Symbol", found.graph_source), ("Weights", found.arrays_source or "none found")])
    if unsupported := unsupported_operators(found.graph):
        print("\nUnsupported operators")
        print_table([(op, f"{count} x") for op, count in unsupported.most_common()], "  ", right=[1])
    with Progress("Building the graph") as progress:
        graph = from_record(found.graph, found.graph_source)
        weights = stored_weights(graph, found)
        model = from_weights(graph, weights)
        shapes = options.by_input("--shape", arguments.shape, model.input_names + model.label_names)
        progress.show("Inferring shapes")
        types = infer_types(model, shapes)
    _print_ends(model, types)
    _print_layers(model, types)
    if found.arrays is not None and model.missing_weights:
        print(printable(f"Weights that the file lacks: {', '.join(model.missing_weights)}"))
    if unused := unused_weights(graph, weights):
        print(printable(f"Arrays that the graph does not use: {', '.join(unused)}"))


def _print_ends(model: "Model", types: "Types") -> None:
    from mxjax._core.operator.rules import describe, is_complete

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
    from mxjax._core.operator.rules import describe
    from mxjax.loader.layers import count_layers, total_parameters

    layers = count_layers(model.graph, {*model.params, *model.missing_weights}, types.shapes)
    rows = [("Layer", "Operator", "Output shape", "Parameters")]
    for node, count, _ in layers:
        outputs = listed((describe(types.shapes[entry]) for entry in node.outputs), 2)
        rows.append((node.name, node.op, outputs, f"{count:,}" if count else ""))
    print()
    print_table(rows, right=[3])
    state = sum(array.size for array in model.state.values())
    print(f"\n{len(layers):,} layers, {total_parameters(layers, ',')} parameters, {state:,} state values")
