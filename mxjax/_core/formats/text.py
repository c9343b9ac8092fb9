"""Examples in text files: CSV, LibSVM, and the `.lst` lists of images."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax._core.formats.files import PathLike
from mxjax._core.formats.sparse import SparseRecord

__all__ = ["load_csv", "load_libsvm", "load_image_list"]

MAX_LINE = 2**26
"""Characters. A row of a 2,000 by 2,000 colour image takes about 48 million."""

_CHUNK = 2**22
_NUMBER = r"[-+]?+(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]{1,9})?+|(?i:inf(?:inity)?|nan))"
_FEATURE = rf"[0-9]{{1,15}}+:{_NUMBER}"
_LABEL = rf"({_NUMBER})(?::{_NUMBER})?"
_LIBSVM_LINE = re.compile(rf"{_LABEL}(?:[ \t]++qid:[0-9]++)?((?:[ \t]++{_FEATURE})*+)", re.ASCII)
_is_number = re.compile(_NUMBER, re.ASCII).fullmatch


class _Lines(NamedTuple):
    """A run of a file's lines."""

    source: str
    first: int
    lines: list[str]

    def error(self, position: int, cause: str) -> MXNetError:
        opens_file = self.first == 1 and not any(map(str.strip, self.lines[:position]))
        start = self.lines[position][:256].encode() if opens_file else b""
        if start.strip() and (kind := files.describe_contents(start)):
            cause = f"the file is {kind}"
        return MXNetError(f"{self.source}, line {self.first + position:,}: {cause}")


def _chunks(path: PathLike) -> Iterator[_Lines]:
    """The lines of the files that a path stands for."""
    for name in files.expand(path):
        with files.reading(name) as stream, io.TextIOWrapper(stream, "utf-8-sig") as text:
            first = 1
            try:
                while chunk := text.read(_CHUNK):
                    lines = (chunk + text.readline(MAX_LINE + 1)).removesuffix("\n").split("\n")
                    run = _Lines(name, first, lines)
                    if len(lines[-1]) > MAX_LINE:
                        raise run.error(len(lines) - 1, f"it is over the limit of {MAX_LINE:,} characters")
                    yield run
                    first += len(lines)
            except UnicodeDecodeError:
                stream.seek(0)
                kind = files.describe_contents(stream.read(256)) or "not UTF-8 text; save it as UTF-8"
                raise MXNetError(f"cannot read {name}: it is {kind}") from None


def load_csv(path: PathLike, width: int, dtype: str = "float32") -> np.ndarray:
    """An array with a row for each line of `width` numbers. Blank lines and final commas are skipped."""
    parts = [_csv_rows(run, width, np.dtype(dtype)) for run in _chunks(path)]
    require(sum(map(len, parts)), f"{files.path_text(path)} has no rows")
    return np.concatenate([part for part in parts if len(part)])


def _csv_rows(run: _Lines, width: int, dtype: np.dtype) -> np.ndarray:
    lines = {i: kept for i, line in enumerate(run.lines) if (kept := line.rstrip(", \t"))}
    try:
        wide = np.loadtxt(list(lines.values()), delimiter=",", comments=None, ndmin=2) if lines else None
    except ValueError:
        wide = None
    if wide is not None and wide.shape == (len(lines), width):
        with np.errstate(over="ignore", invalid="ignore"):
            rows = wide.astype(dtype)
        fits = np.isinf(rows) == np.isinf(wide) if dtype.kind == "f" else (rows == wide) & (abs(wide) < 2**53)
        if fits.all():
            return rows
    # NumPy's reader is quick. This one also takes quotes and the largest integers, and names what is wrong.
    exact = []
    for position in lines:
        try:
            if row := _csv_row(run.lines[position], width, dtype):
                exact.append(row)
        except ValueError as error:
            raise run.error(position, str(error)) from None
    return np.array(exact, dtype)


def _csv_row(line: str, width: int, dtype: np.dtype) -> list[float]:
    cells = [cell.strip() for cell in line.split(",")]
    cells = [cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
    if not any(cells):
        return []
    while len(cells) > width and not cells[-1]:
        cells.pop()
    for column, cell in enumerate(cells, 1):
        if _is_number(cell):
            continue
        if not cell:
            raise ValueError(f"column {column} is empty; write a number there, or nan")
        if cell.startswith('"') and cell.count('"') == 1:
            raise ValueError(f"column {column} has a comma inside quotes; write 1,234.5 as 1234.5")
        for mark, name in ((";", "semicolons"), ("\t", "tabs"), ("|", "bars")):
            if mark in cell:
                raise ValueError(f"it has {name}; put commas between numbers, and a point before decimals")
        hint = "" if any(map(_is_number, cells)) else "; if the line is a header or a title, remove it"
        raise ValueError(f"column {column} is {cell[:40]!r}, which is not a number{hint}")
    if len(cells) != width:
        raise ValueError(f"it has {len(cells):,} numbers, but the shape needs {width:,}")
    return [_fitted(cell, dtype) for cell in cells]


def _fitted(cell: str, dtype: np.dtype) -> float:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            if not math.isfinite(number := float(cell)) or np.isfinite(dtype.type(number)):
                return number
    elif (exact := Decimal(cell)).is_finite() and np.iinfo(dtype).min <= exact <= np.iinfo(dtype).max:
        if exact != int(exact):
            raise ValueError(f"{cell[:40]} is not a whole number, which dtype {dtype} needs")
        return int(exact)
    raise ValueError(f"{cell[:40]} is outside the range of {dtype}")


def load_libsvm(path: PathLike, width: int) -> tuple[SparseRecord, np.ndarray]:
    """The features, as a csr array of `width` columns, and the labels. Indices count from 0."""
    parts = [_libsvm_rows(run, width) for run in _chunks(path)]
    require(sum(len(part[0]) for part in parts), f"{files.path_text(path)} has no rows")
    labels, counts, indices, values = map(np.concatenate, zip(*parts))
    indptr = np.concatenate([[0], counts.cumsum()])
    return SparseRecord("csr", (len(labels), width), values, indices, indptr), labels


def _libsvm_rows(run: _Lines, width: int) -> tuple[np.ndarray, ...]:
    positions, labels, features = [], [], []
    for position, line in enumerate(run.lines):
        if line := line.partition("#")[0].strip():
            if not (match := _LIBSVM_LINE.fullmatch(line)):
                raise run.error(position, _libsvm_fault(line))
            positions.append(position)
            labels.append(match[1])
            features.append(match[2])
    counts = np.array([text.count(":") for text in features], "int64")
    numbers = "".join(features).replace(":", " ")
    pairs = np.loadtxt([numbers]).reshape(-1, 2) if numbers else np.empty((0, 2))
    lines, indices = np.repeat(np.array(positions, "int64"), counts), pairs[:, 0].astype("int64")

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            raise run.error(int(lines[bad.argmax()]), cause.format(indices[bad.argmax()]))

    refuse(indices >= width, f"index {{}} is too large for {width:,} columns; indices count from 0")
    same_line = np.diff(lines) == 0
    if (same_line & (np.diff(indices) <= 0)).any():
        order = np.lexsort((indices, lines))
        pairs, indices = pairs[order], indices[order]
        if (repeats := same_line & (np.diff(indices) == 0)).any():
            position, index = int(lines[repeats.argmax()]), indices[repeats.argmax()]
            warnings.warn(
                str(run.error(position, f"index {index} is repeated, so its values add up")), stacklevel=2
            )
            firsts = np.flatnonzero(np.r_[True, ~repeats])
            pairs, indices, lines = np.add.reduceat(pairs, firsts), indices[firsts], lines[firsts]
            counts = np.bincount(np.searchsorted(positions, lines), minlength=len(positions))
    with np.errstate(over="ignore"):
        values, targets = pairs[:, 1].astype("float32"), np.array(labels, "float64").astype("float32")
    refuse(np.isinf(values) != np.isinf(pairs[:, 1]), "the value of index {} is outside the range of float32")
    return targets, counts, indices, values


def _libsvm_fault(line: str) -> str:
    label, *items = re.split(r"[ \t]+", line)
    if not re.fullmatch(_LABEL, label, re.ASCII):
        return f"the label is {label[:40]!r}, which is not a number; a line is `label index:value ...`"
    items = items[1:] if re.fullmatch("qid:[0-9]+", items[0]) else items
    item = next(item for item in items if not re.fullmatch(_FEATURE, item, re.ASCII))
    return f"{item[:40]!r} is not index:value, with a whole index from 0 and a number"


def load_image_list(path: PathLike) -> dict[int, tuple[np.ndarray, str]]:
    """The labels and the file name under each key, from lines of `key, labels..., name` split by tabs."""
    entries = {}
    for run in _chunks(path):
        for position, line in enumerate(run.lines):
            if not line.strip():
                continue
            cells = [cell.strip() for cell in line.strip().split("\t")]
            if len(cells) < 3 or not re.fullmatch("-?[0-9]{1,20}", cells[0]):
                raise run.error(
                    position, "it is not a whole number, labels and a file name, with tabs between"
                )
            if bad := [cell for cell in cells[1:-1] if not _is_number(cell)]:
                raise run.error(position, f"the label {bad[0][:40]!r} is not a number")
            if (key := int(cells[0])) in entries:
                raise run.error(position, f"the key {key} is repeated")
            entries[key] = np.array(cells[1:-1], "float64"), cells[-1]
    return entries
