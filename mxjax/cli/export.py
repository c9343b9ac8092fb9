"""Write a model and its weights in a format that runs without mxjax. The file's suffix chooses which."""

import argparse
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from mxjax._core.errors import import_extra, listed, require
from mxjax._core.formats.files import path_text
from mxjax.cli import options
from mxjax.cli.text import print_table

if TYPE_CHECKING:
    from jax.export import Exported

    from mxjax.export.signature import Shapes
    from mxjax.loader import Model

_SUFFIX = ".jaxexport"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_params(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", default=f"model{_SUFFIX}", help="the file (default: %(default)s)")
    options.add_per_input(
        parser,
        "--shape",
        _open_shape,
        "N,C,H,W",
        "an input's shape, in which letters stand for free lengths; repeat it for each input",
    )
    options.add_per_input(
        parser,
        "--dtype",
        options.named,
        "DTYPE",
        "the dtype that callers will pass for an input, if not the graph's own",
    )
    add(
        "--platforms",
        metavar="LIST",
        help="for StableHLO, any of cpu, cuda, rocm and tpu (default: cpu,cuda,tpu)",
    )
    add(
        "--tolerance",
        type=float,
        metavar="X",
        help="the largest difference from the model to accept, as a share of an output's largest value "
        "(default: 1e-3, or 5e-2 in float16)",
    )
    add("--fixed", action="store_true", help="keep the given batch size, where the default is to free it")
    add("--select", action="append", metavar="NAME", help="return this inner output or node; may be repeated")


def run(arguments: argparse.Namespace) -> None:
    from mxjax.loader import load

    suffix = os.path.splitext(arguments.output)[1].lower()
    require(
        suffix not in (".params", ".json", ".gz"),
        f"{arguments.output} is named like another kind of file; end it with {listed([*_WRITERS, _SUFFIX])}",
    )
    model = load(arguments.model, arguments.params, epoch=arguments.epoch, outputs=arguments.select)
    shapes = options.by_input("--shape", arguments.shape, model.input_names)
    dtypes = options.by_input("--dtype", arguments.dtype, model.input_names)
    require(
        suffix not in _WRITERS or arguments.platforms is None,
        f"--platforms applies only to StableHLO, not to a {suffix} file",
    )
    _WRITERS.get(suffix, _write_stablehlo)(model, shapes, dtypes, arguments)


def _write_stablehlo(
    model: "Model", shapes: "Shapes", dtypes: Mapping[str, str], arguments: argparse.Namespace
) -> None:
    from mxjax import export

    import_extra("flatbuffers", "export")
    require(
        arguments.tolerance is None, "--tolerance does not apply to StableHLO, which is JAX's own program"
    )
    platforms = "cpu,cuda,tpu" if arguments.platforms is None else arguments.platforms
    exported = export.to_stablehlo(
        model,
        shapes,
        dtypes=dtypes,
        platforms=[name.strip() for name in platforms.split(",")],
        fixed=arguments.fixed,
    )
    export.save(exported, arguments.output)
    print_table([[f"Wrote {arguments.output} for {', '.join(exported.platforms)}"]])
    _print_signature(model, exported)


def _write_onnx(
    model: "Model", shapes: "Shapes", dtypes: Mapping[str, str], arguments: argparse.Namespace
) -> None:
    from mxjax import export

    difference = export.save_onnx(
        model, shapes, arguments.output, dtypes=dtypes, fixed=arguments.fixed, tolerance=arguments.tolerance
    )
    onnx = import_extra("onnx", "onnx")
    proto = onnx.load(path_text(arguments.output), "protobuf", load_external_data=False)
    external = any(x.external_data for x in proto.graph.initializer)
    print_table([[f"Wrote {arguments.output}" + f", and its weights to {arguments.output}.data" * external]])
    print_table([[str(difference)]])
    for title, values in (("Inputs", proto.graph.input), ("Outputs", proto.graph.output)):
        rows = []
        for value in values:
            kind = value.type.tensor_type
            lengths = [
                str(n.dim_value) if n.HasField("dim_value") else n.dim_param or "?" for n in kind.shape.dim
            ]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            rows.append((value.name, str(dtype), f"({', '.join(lengths)})"))
        print(f"\n{title}")
        print_table(rows, "  ")


def _write_flax(
    model: "Model", shapes: "Shapes", dtypes: Mapping[str, str], arguments: argparse.Namespace
) -> None:
    from mxjax import export

    require(not arguments.fixed, "--fixed does not apply to Flax source, which states no input's shape")
    written = export.to_flax(model, shapes, arguments.output, dtypes=dtypes, tolerance=arguments.tolerance)
    operators = listed(written.operators, len(written.operators))
    print_table([[f"Wrote {written.module}, and its weights to {written.weights}"]])
    print_table([[f"It calls mxjax.ops for {operators}" if written.operators else "It needs no mxjax"]])
    print_table([[str(written.difference)]])


_WRITERS: dict[str, Callable[["Model", "Shapes", Mapping[str, str], argparse.Namespace], None]] = {
    ".onnx": _write_onnx,
    ".py": _write_flax,
}
"""By suffix. Any other file is StableHLO."""


def _open_shape(text: str) -> tuple[str | None, tuple[int | str, ...]]:
    """Parse `data=N,3,224,224`."""
    name, shape = options.named(text)
    parts = [part.strip() for part in shape.strip("()[], ").split(",")]
    return name, tuple(
        x for part in parts for x in ([part] if part.isidentifier() else options.lengths(part))
    )


def _print_signature(model: "Model", exported: "Exported") -> None:
    for title, names, types in (
        ("Inputs", (*model.input_names, "(a random key)"), exported.in_avals),
        ("Outputs", model.output_names, exported.out_avals),
    ):
        print(f"\n{title}")
        print_table([(name, str(x.dtype), str(x.shape)) for name, x in zip(names, types)], "  ")
