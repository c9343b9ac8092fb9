"""Write a model and its weights as a StableHLO program, which runs without mxjax."""

import argparse
import os
from typing import TYPE_CHECKING

from mxjax._core.errors import import_extra, require
from mxjax.cli import options
from mxjax.cli.text import print_table

if TYPE_CHECKING:
    from jax.export import Exported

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
        default="cpu,cuda,tpu",
        help="any of cpu, cuda, rocm and tpu (default: %(default)s)",
    )
    add("--fixed", action="store_true", help="keep the given batch size, where the default is to free it")
    add("--select", action="append", metavar="NAME", help="return this inner output or node; may be repeated")


def run(arguments: argparse.Namespace) -> None:
    from mxjax import export
    from mxjax.loader import load

    import_extra("flatbuffers", "export")
    require(
        os.path.splitext(arguments.output)[1].lower() not in (".params", ".json", ".gz", ".onnx"),
        f"{arguments.output} is named like another kind of file; end it with {_SUFFIX}, for example",
    )
    model = load(arguments.model, arguments.params, epoch=arguments.epoch, outputs=arguments.select)
    exported = export.to_stablehlo(
        model,
        options.by_input("--shape", arguments.shape, model.input_names),
        dtypes=options.by_input("--dtype", arguments.dtype, model.input_names),
        platforms=[name.strip() for name in arguments.platforms.split(",")],
        fixed=arguments.fixed,
    )
    export.save(exported, arguments.output)
    print_table([[f"Wrote {arguments.output} for {', '.join(exported.platforms)}"]])
    _print_signature(model, exported)


def _open_shape(text: str) -> tuple[str | None, tuple[int | str, ...]]:
    """Parse `data=N,3,224,224`."""
    name, shape = options.named(text)
    parts = [part.strip() for part in shape.strip("()[], ").split(",")]
    return name, tuple(x for part in parts for x in ([part] if part.isalpha() else options.lengths(part)))


def _print_signature(model: "Model", exported: "Exported") -> None:
    for title, names, types in (
        ("Inputs", (*model.input_names, "(a random key)"), exported.in_avals),
        ("Outputs", model.output_names, exported.out_avals),
    ):
        print(f"\n{title}")
        print_table([(name, str(x.dtype), str(x.shape)) for name, x in zip(names, types)], "  ")
