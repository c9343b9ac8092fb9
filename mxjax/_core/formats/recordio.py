"""RecordIO: `.rec` files of byte strings, their `.idx` files, and the header of a labelled record."""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax._core.formats.files import PathLike

__all__ = [
    *("load", "save", "offsets", "read_record", "write_record"),
    *("load_index", "parse_index", "index_line"),
    *("IRHeader", "pack", "unpack", "boxes"),
]

MAX_RECORD_BYTES = 2**29 - 1
"""The length shares 32 bits with a flag of 3."""

_MARK = struct.pack("<I", 0xCED7230A)
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_HEADER = struct.Struct("<IfQQ")
_INDEX_LINE = re.compile(r"([^\t]+)\t *([0-9]{1,18})\s*")
_SMALL = 2**20


def load(path: PathLike) -> Iterator[bytes]:
    """The records of a file, one at a time."""
    with files.reading(path) as stream:
        while (record := read_record(stream, files.path_text(path))) is not None:
            yield record


def save(path: PathLike, records: Iterable[bytes], index_path: PathLike | None = None) -> None:
    """Write records, and if asked their index, with keys from 0. A failure leaves earlier files whole."""
    with files.replacing(path) as stream:
        lines, offset = [], 0
        for key, record in enumerate(records):
            lines.append(index_line(key, offset))
            offset += write_record(stream, record)
        stream.flush()
        if index_path is not None:
            files.write_bytes(index_path, "".join(lines).encode())


def offsets(path: PathLike) -> Iterator[int]:
    """Where each record begins. Only the few bytes before each one are read."""
    with files.reading(path) as stream:
        start, size = 0, _bytes_left(stream)
        while start < size:
            stream.seek(start)
            head = stream.read(8)
            length = int.from_bytes(head[4:], "little")
            end = start + 8 + length + -length % 4
            if head[:4] != _MARK or length > MAX_RECORD_BYTES or end > size:  # in parts, or damaged
                stream.seek(start)
                read_record(stream, files.path_text(path))
                end = stream.tell()
            yield start
            start = end


def read_record(stream: IO[bytes], source: str = "the stream") -> bytes | None:
    """The record at a seekable stream's position, or None at its end. `source` names it in messages."""
    start, parts = stream.tell(), list[bytes]()
    damaged = f"{source} is damaged in the record at byte {start:,}"
    while True:
        head = stream.read(8)
        if not head and not parts:
            return None
        if not _MARK.startswith(head[:4]):
            if start == 0 and not parts:
                kind = files.describe_contents(head + stream.read(256))
                cause = f"it is {kind}" if kind else "it does not begin as one does"
                raise MXNetError(f"{source} is not a RecordIO file: {cause}")
            raise MXNetError(f"{damaged}: its mark is missing; if an index led here, it is another file's")
        require(len(head) == 8, f"{damaged}: it is cut off")
        flag, length = divmod(int.from_bytes(head[4:], "little"), 2**29)
        require(
            flag in ((_MIDDLE, _LAST) if parts else (_WHOLE, _FIRST)),
            f"{damaged}: its parts are out of order",
        )
        padded = length + -length % 4
        data = stream.read(padded) if padded < _SMALL or padded <= _bytes_left(stream) else b""
        require(len(data) == padded, f"{damaged}: it is cut off, short of its {length:,} bytes")
        parts.append(data[:length])
        if flag in (_WHOLE, _LAST):
            return _MARK.join(parts)


def _bytes_left(stream: IO[bytes]) -> int:
    here = stream.tell()
    end = stream.seek(0, io.SEEK_END)
    return end - stream.seek(here)


def write_record(stream: IO[bytes], record: bytes) -> int:
    """Write one record. Returns the number of bytes that it takes."""
    require(
        isinstance(record, bytes | bytearray | memoryview), f"a record is bytes, not {type(record).__name__}"
    )
    size = memoryview(record).nbytes
    require(size <= MAX_RECORD_BYTES, f"a record of {size:,} bytes is over the limit of {MAX_RECORD_BYTES:,}")
    # Readers may search for the mark, so a record is cut wherever the mark occurs in it at a multiple of 4.
    record = bytes(record)
    cuts = [match.start() for match in re.finditer(re.escape(_MARK), record) if match.start() % 4 == 0]
    parts = [record[start + 4 : stop] for start, stop in zip([-4, *cuts], [*cuts, size])]
    flags = [_FIRST, *[_MIDDLE] * (len(cuts) - 1), _LAST] if cuts else [_WHOLE]
    framed = [_MARK + struct.pack("<I", flag << 29 | len(part)) + part for flag, part in zip(flags, parts)]
    return stream.write(b"".join([*framed, bytes(-size % 4)]))


def load_index(path: PathLike) -> dict[str, int]:
    """Each key's byte offset in the .rec file, in the order of writing. Keys are left as text."""
    with files.reading(path) as stream:
        return parse_index(stream.read(), files.path_text(path))


def parse_index(data: bytes, source: str = "the index") -> dict[str, int]:
    def bad(cause: str) -> MXNetError:
        kind = files.describe_contents(data[:256])
        return MXNetError(f"{source} is not a valid .idx file: {f'it is {kind}' if kind else cause}")

    try:
        lines = data.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise bad("it is not UTF-8 text") from None
    index = {}
    for number, line in enumerate(lines, 1):
        if match := _INDEX_LINE.fullmatch(line):
            index[match[1]] = int(match[2])
        elif line.strip():
            raise bad(f"line {number} is {line[:40]!r}, not a key, a tab and an offset")
    return index


def index_line(key: object, offset: int) -> str:
    require(re.fullmatch(r"[^\t\n]+", str(key)), f"the key {key!r} is empty, or holds a tab or a line break")
    return f"{key}\t{offset}\n"


class IRHeader(NamedTuple):
    """What precedes a record's body. `flag` is the number of labels if there are several, and else 0."""

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Iterable[Any], body: bytes) -> bytes:
    """A record with this header, whose `label` is a number or several. The flag follows from it."""
    try:
        _, label, first_id, second_id = header
        labels = np.asarray(label, "<f4")
        if labels.ndim == 0:
            return _HEADER.pack(0, float(label), first_id, second_id) + body
        return _HEADER.pack(labels.size, 0, first_id, second_id) + labels.tobytes() + body
    except (ValueError, TypeError, OverflowError, struct.error) as error:
        raise MXNetError(
            "a record needs a header (flag, label, id, id2) of numbers, with ids from 0, and a body of bytes"
        ) from error


def unpack(record: bytes) -> tuple[IRHeader, bytes]:
    """A record's header, whose `label` is a float or a float32 array, and its body."""
    require(len(record) >= _HEADER.size, f"a record of {len(record)} bytes is too short to hold a header")
    header = IRHeader(*_HEADER.unpack_from(record))
    end = _HEADER.size + 4 * header.flag
    require(
        len(record) >= end, f"a record of {len(record):,} bytes is too short for its {header.flag:,} labels"
    )
    if header.flag:
        header = header._replace(label=np.frombuffer(record, "<f4", header.flag, _HEADER.size).copy())
    return header, record[end:]


def boxes(label: np.ndarray) -> np.ndarray:
    """A view of a detection label with a row (class, left, top, right, bottom, ...) for each object.

    The label begins with the length of its own header and the length of a row.
    """
    start, width = label[:2].tolist() if label.size >= 7 else (0, 0)
    require(
        2 <= start < label.size
        and width >= 5
        and start % 1 == width % 1 == (label.size - start) % width == 0,
        f"a detection label is a header's length, a row's length of at least 5, and rows; not {label[:12]}",
    )
    return label[int(start) :].reshape(-1, int(width))
