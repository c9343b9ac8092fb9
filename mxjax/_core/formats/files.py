"""Opening and replacing files, with failures stated in plain words."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mxjax._core.errors import MXNetError

__all__ = [
    "PathLike",
    "describe_contents",
    "expand",
    "holds_arrays",
    "opened",
    "path_text",
    "reading",
    "reading_position",
    "replacing",
    "write_bytes",
]

PathLike = str | os.PathLike[str]

START_BYTES = 4096
"""How much of a file tells what it is."""

SYMBOL_JSON = "JSON text, such as a symbol file"
PARAMS = "a .params file"
ZIP = "a zip archive, such as a .npz file"
NPY = "a NumPy .npy file"
GZIP = "a gzip archive"
_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    b"<": "an HTML or XML page; the download probably failed, or needs the link to the raw file",
    b"{": SYMBOL_JSON,
    b"\x12\x01\0\0\0\0\0\0": PARAMS,
    b"PK\x03\x04": ZIP,
    b"\x1f\x8b": GZIP,
    b"PK\x05\x06": ZIP,
    b"\x93NUMPY": NPY,
    b"\x0a\x23\xd7\xce": "a RecordIO file",
}
_being_read: list[BinaryIO] = []


def describe_contents(start: bytes) -> str | None:
    """What a file that begins with these bytes is, to follow "it is". None if it is nothing familiar."""
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not text:
        return "empty"
    return next(
        (kind for mark, kind in _SIGNATURES.items() if start.startswith(mark) or text.startswith(mark)), None
    )


def holds_arrays(start: bytes) -> bool:
    """Whether a file that begins so is a .params file: MXNet's own format, or from MXNet 2 on NumPy's."""
    kind = describe_contents(start)
    if kind == ZIP:  # go by the first member's name
        return start[30 : 30 + int.from_bytes(start[26:28], "little")].endswith(b".npy")
    return kind in (PARAMS, NPY)


def path_text(path: PathLike) -> str:
    """`path` as a string, with a leading `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise MXNetError(f"a file name must be a string or a path, not {type(path).__name__}")
    text = os.path.expanduser(os.fsdecode(path))
    if not text or "\0" in text:
        raise MXNetError(f"{text!r} is not a file name")
    return text


def expand(path: PathLike, passing_over: tuple[str, ...] = ()) -> list[str]:
    """The files that a data iterator's path stands for: names with `;` between them, of files or folders.

    A folder gives its files in the order of their names, less hidden ones and those with these suffixes.
    """
    text, names = path_text(path), []
    for name in [text] if os.path.exists(text) else map(path_text, filter(None, text.split(";"))):
        if os.path.isdir(name):
            entries = (x for x in sorted(os.listdir(name)) if x[0] != "." and not x.endswith(passing_over))
            names += [os.path.join(name, entry) for entry in entries]
        else:
            names.append(name)
    return names


def opened(path: PathLike) -> BinaryIO:
    """A file to read bytes from, which the caller closes."""
    name = path_text(path)
    try:
        return open(name, "rb")
    except OSError as error:
        raise _unreadable(error, name) from error


def _unreadable(error: OSError, name: str) -> MXNetError:
    return MXNetError(f"cannot read {name}: {_cause(error, name, 'there is no such file')}")


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file to read bytes. Any failure to open or read it becomes an `MXNetError`."""
    name = path_text(path)
    try:
        with open(name, "rb") as stream:
            _being_read.append(stream)
            try:
                yield stream
            finally:
                _being_read.remove(stream)
    except OSError as error:
        raise _unreadable(error, name) from error


def reading_position() -> tuple[int, int]:
    """For another thread: the offset in the latest file that `reading` holds open, and its size; or zeros."""
    try:
        descriptor = _being_read[-1].fileno()
        size = os.fstat(descriptor).st_size
        return min(os.lseek(descriptor, 0, os.SEEK_CUR), size), size
    except (IndexError, OSError, ValueError):  # none, a pipe, or one that has just been closed
        return 0, 0


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file to write bytes. The earlier file stays whole until the new one is wholly on disk."""
    name = path_text(path)
    target = os.path.realpath(name)  # a link keeps pointing at the file
    temporary = os.path.join(os.path.dirname(target), f".{secrets.token_hex(8)}.tmp")
    try:
        if os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device must not be replaced
            with open(name, "wb") as stream:
                yield stream
            return
        with open(temporary, "xb") as stream:
            with suppress(OSError):  # no earlier file, or a file system without modes
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise MXNetError(
            f"cannot write {name}: {_cause(error, name, 'its folder does not exist')}"
        ) from error
    finally:
        with suppress(OSError):
            os.remove(temporary)


def write_bytes(path: PathLike, data: bytes) -> None:
    """Replace a file's contents, as `replacing` does."""
    with replacing(path) as stream:
        stream.write(data)


def _cause(error: OSError, name: str, if_missing: str) -> str:
    if "://" in name:
        return "only local files are supported, not URLs"
    if os.path.isdir(name):
        return "it is a folder"
    return if_missing if isinstance(error, FileNotFoundError) else error.strerror or str(error)
