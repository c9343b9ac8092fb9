"""Run a model on .npy, .npz or image files."""

import argparse
import os
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import exchange, files
from mxjax.cli import images, options
from mxjax.cli.progress import Progress
from mxjax.cli.text import print_table

if TYPE_CHECKING:
    from mxjax.loader import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    add = parser.add_argument
    add(
        "files",
        metavar="[NAME=]FILE",
        nargs="*",
        default=[],
        help="a .npy file for the next input, a .npz file of inputs by name, or images for one batch; "
        "a .params file gives the weights",
    )
    add("-o", "--output", metavar="FILE.npz", help="write the outputs, by name")
    add("--select", action="append", metavar="NAME", help="return this inner output or node; may be repeated")
    add("--top", type=int, metavar="K", help="print the K best classes of the first output")
    add("--labels", metavar="FILE", help="class names, one on each line; implies --top 5")
    images.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require(arguments.top is None or arguments.top > 0, "--top must be 1 or more")
    require((arguments.output or ".npz").lower().endswith(".npz"), "--output must name a .npz file")
    labels = None if arguments.labels is None else _read_labels(arguments.labels)
    weights = [word for word in arguments.files if word.endswith(".params")]
    require(len(weights) <= 1, f"give one .params file, not {listed(weights)}")
    with Progress("Reading the model") as progress:
        from mxjax.loader import load

        model = load(arguments.model, *weights, epoch=arguments.epoch, outputs=arguments.select)
        progress.show("Reading the inputs")
        words = [word for word in arguments.files if word not in weights]
        inputs, pictures = _read_inputs(model, words, arguments, progress)
        progress.show("Running the model")
        outputs = dict(zip(_distinct(model.output_names), map(np.asarray, model(**inputs))))
        if arguments.output:
            progress.show("Writing the outputs")
            exchange.save_npz(arguments.output, outputs)
    if arguments.top or labels is not None:
        _print_classes(*next(iter(outputs.items())), arguments.top or 5, labels, pictures)
    else:
        print_table([(name, x.dtype.name, str(x.shape), _summary(x)) for name, x in outputs.items()])


def _read_inputs(
    model: "Model", words: list[str], arguments: argparse.Namespace, progress: Progress
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The inputs by name, and the files of the first batch of images."""
    from mxjax.loader.model import infer_types

    given: list[tuple[str | None, np.ndarray | list[str]]] = []
    batches: dict[str | None, list[str]] = {}
    for word in words:
        name, path = (None, word) if "=" not in word or os.path.exists(word) else word.split("=", 1)
        if path.lower().endswith(".npy"):
            given.append((name, exchange.load_npy(path)))
        elif path.lower().endswith(".npz"):
            given.extend(_from_npz(name, path))
        elif name in batches:
            batches[name].append(path)
        else:
            given.append((name, batches.setdefault(name, [path])))
    flags = images.given_flags(arguments)
    require(batches or not flags, f"no input is an image, so {listed(flags)} would do nothing")

    names = model.input_names + model.label_names
    free = (name for name in names if name not in dict(given))
    inputs: dict[str, np.ndarray] = {}
    for name, value in given:
        name = name or next(free, "")
        require(name, f"there are more files than the model has inputs ({listed(names) or 'none'})")
        require(name not in inputs, f"input {name!r} is given twice")
        if isinstance(value, list):
            shapes = {
                entry.name: x for entry, x in infer_types(model, {}).shapes.items() if not entry.node.operator
            }
            value = images.read_batch(progress.over("Reading images", value), shapes.get(name), arguments)
        inputs[name] = value
    return inputs, next(iter(batches.values()), [])


def _from_npz(name: str | None, path: str) -> list[tuple[str | None, np.ndarray]]:
    arrays = exchange.load_npz(path)
    if name is None:  # `np.savez` calls unnamed arrays arr_0, arr_1 and so on
        return [(None if key == f"arr_{i}" else key, array) for i, (key, array) in enumerate(arrays.items())]
    require(name in arrays or len(arrays) == 1, f"{path} has no array {name!r}; it holds {listed(arrays)}")
    return [(name, arrays[name] if name in arrays else next(iter(arrays.values())))]


def _read_labels(path: str) -> list[str]:
    with files.reading(path) as stream:
        try:
            return [line.strip() for line in stream.read().decode("utf-8-sig").rstrip().splitlines()]
        except UnicodeDecodeError:
            raise MXNetError(f"cannot read {path}: it is not UTF-8 text") from None


def _distinct(names: tuple[str, ...]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}:{i}" for i, name in enumerate(names)]


def _summary(array: np.ndarray) -> str:
    values = array.astype("float64").ravel()
    if values.size <= 4:
        return " ".join(f"{value:.6g}" for value in values)
    return f"min {values.min():.6g}  mean {values.mean():.6g}  max {values.max():.6g}"


def _print_classes(
    name: str, scores: np.ndarray, top: int, labels: list[str] | None, pictures: list[str]
) -> None:
    require(
        scores.ndim >= 2 and scores.size and scores.size == scores.shape[0] * max(scores.shape[1:]),
        f"top classes need a row of scores for each input, but {name} has shape {scores.shape}",
    )
    scores = scores.reshape(len(scores), -1).astype("float64")
    count = scores.shape[1]
    if labels is not None:
        require(len(labels) == count, f"--labels has {len(labels)} lines, but {name} has {count} classes")
    titles = pictures if len(pictures) == len(scores) else [f"item {i}" for i in range(len(scores))]
    for title, row in zip(titles, scores):
        print_table([[title]])
        best = np.argsort(-row, kind="stable")[:top]
        print_table(
            [(f"{row[i]:.4f}", str(i), labels[i] if labels else "") for i in best], "  ", right=[0, 1]
        )
