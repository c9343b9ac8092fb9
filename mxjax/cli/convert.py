"""Convert weights between .params, .npz and .safetensors."""

import argparse
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mxjax._core.errors import listed, printable, require
from mxjax._core.formats import checkpoints, exchange, params
from mxjax.cli import options
from mxjax.cli.progress import Progress

_READERS: dict[str, Callable[[str], Any]] = {
    ".params": params.load,
    ".npz": exchange.load_npz,
    ".safetensors": exchange.load_safetensors,
}
_WRITERS = {".npz": exchange.save_npz, ".safetensors": exchange.save_safetensors}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a file of one of these kinds, or a model as for run"
    )
    parser.add_argument("target", metavar="TARGET", help="the file to write; its suffix chooses the format")
    options.add_epoch(parser)


def run(arguments: argparse.Namespace) -> None:
    target, suffix = arguments.target, _suffix(arguments.target)
    require(suffix in _READERS, f"cannot tell a format from {target}: end it with one of {listed(_READERS)}")
    with Progress("Reading") as progress:
        arrays = _read(arguments.source, arguments.epoch)
        progress.show("Writing")
        unnamed = [f"arr_{i}" for i in range(len(arrays))]
        if suffix in _WRITERS:
            _WRITERS[suffix](target, _dense(arrays))
        else:
            params.save(target, [arrays[x] for x in unnamed] if arrays.keys() == set(unnamed) else arrays)
    print(printable(f"Wrote {len(arrays)} arrays to {target}"))


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _read(source: str, epoch: int | None) -> Mapping[str, params.Stored]:
    arrays: Mapping[str, params.Stored] | list[params.Stored]
    if _suffix(source) in _READERS:
        require(epoch is None, f"--epoch does not apply to the single file {source}")
        arrays = _READERS[_suffix(source)](source)
    else:
        arrays = checkpoints.read_arrays(source, epoch)
    named = arrays if isinstance(arrays, Mapping) else {f"arr_{i}": array for i, array in enumerate(arrays)}
    if empty := [name for name, array in named.items() if array is None]:
        warnings.warn(f"left out the entries that hold no array: {listed(empty)}", stacklevel=1)
    return {name: array for name, array in named.items() if array is not None}


def _dense(arrays: Mapping[str, params.Stored]) -> dict[str, np.ndarray]:
    sparse = {
        name: array.to_dense() for name, array in arrays.items() if isinstance(array, params.SparseRecord)
    }
    if sparse:
        warnings.warn(f"these sparse arrays are written as dense ones: {listed(sparse)}", stacklevel=1)
    return {name: np.asarray(sparse.get(name, array)) for name, array in arrays.items()}
