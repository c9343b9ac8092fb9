"""Finding, reading and writing the two files of a checkpoint: `P-symbol.json` and `P-0001.params`."""

import operator
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import archives, files, params, symbol_json
from mxjax._core.formats.archives import Listing
from mxjax._core.formats.files import PathLike

__all__ = ["Checkpoint", "read", "read_arrays", "read_symbol", "save"]

_SYMBOL = "-symbol.json"
_PARAMS = re.compile(r"(?P<prefix>.*?)(-(?P<epoch>[0-9]+))?\.params", re.DOTALL)
_FIRST_HOST = "model_algo-1"
"""What SageMaker's own algorithms call the model. Further hosts add `model_algo-2` and so on."""
MAX_NESTING = 3


@dataclass(frozen=True)
class Checkpoint:
    """What the two files hold, and their names for messages."""

    graph: symbol_json.GraphRecord
    graph_source: str
    arrays: params.Contents | None = None
    """None if the symbol has no .params file beside it."""
    arrays_source: str = ""


def read(path: PathLike, params_path: PathLike | None = None, epoch: int | None = None) -> Checkpoint:
    """Read the checkpoint at a prefix, a folder, an archive, or either of its two files.

    The weights come from `params_path`, or else from `epoch`, or else from the newest epoch.
    """
    name = files.path_text(path)
    if params_path is not None:
        require(epoch is None, "give either a .params file or an epoch, not both")
        other = files.path_text(params_path)
        swapped = _holds_arrays(name) and files.describe_contents(_start(other)) == files.SYMBOL_JSON
        require(not swapped, f"the files are swapped: give the symbol file {other} first, and then {name}")
        found = read_symbol(name)
        return Checkpoint(found.graph, found.graph_source, params.load(other), other)
    with _locate(name) as (listing, symbol, searched):
        graph = _graph(listing, symbol)
        if _holds_arrays(name):
            require(epoch is None, "give either a .params file or an epoch, not both")
            return Checkpoint(graph, listing.label(symbol), params.load(name), name)
        chosen = _choose_params(listing, symbol, epoch, searched)
        if chosen is None:
            return Checkpoint(graph, listing.label(symbol))
        return Checkpoint(graph, listing.label(symbol), _arrays(listing, chosen), listing.label(chosen))


def read_arrays(path: PathLike, epoch: int | None = None) -> params.Contents:
    """As `read`, but only the weights, which need no graph beside them."""
    name = files.path_text(path)
    if _holds_arrays(name):
        require(epoch is None, "give either a .params file or an epoch, not both")
        return params.load(name)
    with _locate(name, needs_graph=False) as (listing, symbol, searched):
        if symbol and not searched:
            _graph(listing, symbol)  # says so, if the file is something else
        chosen = _choose_params(listing, symbol, epoch, searched)
        if chosen is None:
            raise MXNetError(f"found no .params file for {name}")
        return _arrays(listing, chosen)


def read_symbol(path: PathLike) -> Checkpoint:
    """As `read`, without the weights."""
    with _locate(files.path_text(path)) as (listing, symbol, _):
        return Checkpoint(_graph(listing, symbol), listing.label(symbol))


def save(
    prefix: PathLike, epoch: int, symbol: str, arrays: Mapping[str, Any], *, numpy_shapes: bool = False
) -> None:
    """Write both files. Neither replaces an earlier one until both are written."""
    name = files.path_text(prefix)
    params_name = f"{name}-{_epoch_number(epoch):04d}.params"
    with files.replacing(name + _SYMBOL) as stream:
        stream.write(symbol.encode())
        stream.flush()
        params.save(params_name, arrays, numpy_shapes=numpy_shapes)


def _epoch_number(epoch: Any) -> int:
    require(hasattr(epoch, "__index__") and epoch >= 0, f"epoch must be a whole number from 0, not {epoch!r}")
    return operator.index(epoch)


def _start(name: str) -> bytes:
    if not os.path.isfile(name):
        return b""
    with files.reading(name) as stream:
        return stream.read(files.START_BYTES)


def _holds_arrays(name: str) -> bool:
    return files.holds_arrays(_start(name))


def _arrays(listing: Listing, name: str) -> params.Contents:
    with listing.open(name) as stream:
        return params.read(stream, listing.label(name), listing.sizes[name])


def _graph(listing: Listing, symbol: str) -> symbol_json.GraphRecord:
    with listing.open(symbol) as stream:
        return symbol_json.read(stream, listing.label(symbol))


@contextmanager
def _locate(name: str, needs_graph: bool = True) -> Iterator[tuple[Listing, str, bool]]:
    """The files around the symbol, its name among them, and whether a whole folder or archive was meant."""
    parent, base = os.path.split(name)
    if os.path.isfile(name) and archives.is_archive(name, _start(name)):
        with (
            files.reading(name) as stream,
            archives.archive(stream, name) as outer,
            _search(outer, needs_graph) as (listing, symbol),
        ):
            yield listing, symbol, True
    elif _holds_arrays(name):
        match = _PARAMS.fullmatch(base)
        symbol = (match["prefix"] if match else base) + _SYMBOL
        listing = archives.folder(parent)
        require(
            symbol in listing.names,
            f"{name} is a .params file, which holds no graph, and there is no {symbol} beside it; "
            "give the symbol file first",
        )
        yield listing, symbol, False
    elif os.path.isfile(name + _SYMBOL):
        yield archives.folder(parent), base + _SYMBOL, False
    elif os.path.isdir(name):
        with _search(archives.folder(name), needs_graph) as (listing, symbol):
            yield listing, symbol, True
    elif os.path.exists(name) or "://" in name or name.endswith((".json", ".params", ".gz")):
        with files.reading(name):  # says why, if it cannot be opened
            yield archives.folder(parent), base, False
    else:
        names = archives.folder(parent).names if os.path.isdir(parent or ".") else []
        prefixes = [other.removesuffix(_SYMBOL) for other in names if other.endswith(_SYMBOL)]
        hint = f"; the prefixes there are {listed(prefixes)}" if prefixes else ""
        raise MXNetError(f"cannot read {name}: there is no such file or folder, nor {name}{_SYMBOL}{hint}")


@contextmanager
def _search(listing: Listing, needs_graph: bool, depth: int = 1) -> Iterator[tuple[Listing, str]]:
    """The one symbol among these files, or else in an archive among them. Its name is empty if none is."""
    symbols = [name for name in listing.names if name.endswith(_SYMBOL)]
    symbols = symbols or sorted(
        name for name in listing.sizes if name.endswith(".json") and b'nodes"' in listing.start(name)
    )
    is_enough = symbols or (not needs_graph and any(map(_PARAMS.fullmatch, listing.names)))
    inner = [] if is_enough else _sniffed(listing, archives.SUFFIXES, archives.is_archive)
    advice = "name one" if os.path.isdir(listing.source) else "unpack it and name one"
    models = symbols or inner
    require(len(models) <= 1, f"{listing.source} holds several models, so {advice}: {listed(models)}")
    if inner:
        require(depth < MAX_NESTING, f"{listing.source} nests archives past the limit of {MAX_NESTING} deep")
        with (
            listing.open(inner[0]) as stream,
            archives.archive(stream, listing.label(inner[0])) as opened,
            _search(opened, needs_graph, depth + 1) as found,
        ):
            yield found
        return
    if needs_graph and not symbols:
        has_arrays = any(map(_PARAMS.fullmatch, listing.names)) or _bare_arrays(listing)
        hint = ". `mxjax convert` reads arrays that have no graph" if has_arrays else ""
        contents = listed(listing.names) or "no files"
        raise MXNetError(f"{listing.source} has no symbol file (*{_SYMBOL}); it holds {contents}{hint}")
    yield listing, next(iter(symbols), "")


def _sniffed(listing: Listing, suffixes: tuple[str, ...], test: Callable[[str, bytes], bool]) -> list[str]:
    """The files with one of these suffixes, or with none, whose names and first bytes pass a test."""
    names = [name for name in listing.sizes if name.endswith(suffixes) or "." not in posixpath.basename(name)]
    first = [name for name in names if posixpath.basename(name) == _FIRST_HOST]
    return sorted(name for name in first or names if test(name, listing.start(name)))


def _bare_arrays(listing: Listing) -> list[str]:
    """The .params file without a suffix, if there is one."""
    found = _sniffed(listing, (), lambda _, start: files.holds_arrays(start))
    require(len(found) <= 1, f"{listing.source} holds several .params files, so name one: {listed(found)}")
    return found


def _choose_params(listing: Listing, symbol: str, epoch: int | None, searched: bool) -> str | None:
    matches = [match for name in listing.names if (match := _PARAMS.fullmatch(name))]
    prefix = symbol.removesuffix(_SYMBOL).removesuffix(".json")
    own = [match for match in matches if match["prefix"] == prefix]
    # SageMaker's Neural Topic Model writes `symbol.json` and `params`.
    companions = f"{prefix}.params", symbol.removesuffix("symbol.json") + "params"
    unnumbered = [name for name in companions if name in listing.sizes]
    if searched and not own and not unnumbered:  # the one symbol there goes with weights of any name
        require(
            len({match["prefix"] for match in matches}) <= 1,
            f"{listing.source} holds several .params files, and none is named after {symbol or 'a symbol'}, "
            f"so name one: {listed(match.string for match in matches)}",
        )
        own, unnumbered = matches, [match.string for match in matches] or _bare_arrays(listing)
    by_epoch = {int(match["epoch"]): match.string for match in own if match["epoch"]}
    if epoch is None:
        return by_epoch[max(by_epoch)] if by_epoch else next(iter(unnumbered), None)
    there = f"the epochs there are {listed(map(str, sorted(by_epoch)))}" if by_epoch else "no epoch is there"
    number = _epoch_number(epoch)
    require(number in by_epoch, f"there is no {listing.label(prefix)}-{number:04d}.params; {there}")
    return by_epoch[number]
