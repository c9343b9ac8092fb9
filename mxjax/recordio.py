"""Reading and writing RecordIO files. Nothing here imports JAX, so any loader's workers can use it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files, images, recordio
from mxjax._core.formats.files import PathLike
from mxjax._core.formats.recordio import IRHeader
from mxjax.base import BadValueError, check

__all__ = ["MXRecordIO", "MXIndexedRecordIO", "IRHeader", "pack", "unpack", "pack_img", "unpack_img"]


class _UnknownKeyError(MXNetError, KeyError):
    """The index lacks a key."""


class MXRecordIO:
    """A file of records, to read in order (`flag="r"`) or to write afresh (`flag="w"`).

    Threads may share a reader. A pickled or forked copy opens the file for itself, at its start.
    A writer's copy is closed.
    """

    is_open = False

    def __init__(self, uri: PathLike, flag: str) -> None:
        if flag not in ("r", "w"):
            raise BadValueError(f"flag must be 'r' or 'w', not {flag!r}")
        self.uri, self.flag, self.writable = files.path_text(uri), flag, flag == "w"
        self.open()

    def open(self) -> None:
        """Open the file again, at its start. A writer empties it."""
        self.close()
        self._files, self._lock, self.pid = ExitStack(), threading.RLock(), os.getpid()
        self.handle = self._open(self.uri)
        self.is_open = True

    def _open(self, path: str) -> IO[bytes]:
        if not self.writable:
            return self._files.enter_context(files.opened(path))
        with _failures(f"cannot write {path}"):
            return self._files.enter_context(open(path, "wb"))

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            with _failures(f"cannot write {self.uri}"):
                self._files.close()

    def __del__(self) -> None:
        if self.is_open:  # not through `close`, whose helpers may be gone when the interpreter exits
            self.is_open = False
            self._files.close()

    def reset(self) -> None:
        """Go back to the first record. A writer empties the file."""
        self.open()

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: x for name, x in vars(self).items() if name not in ("handle", "fidx", "_files", "_lock")
        }
        return {**state, "is_open": self.is_open and not self.writable}  # opening would empty the file

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_open=False)
        if state["is_open"]:
            self.open()

    @contextmanager
    def _using(self, action: str) -> Iterator[IO[bytes]]:
        failure = f"cannot {action} {self.uri}"
        require(self.is_open, f"{failure}: it is closed")
        check(self.writable == (action == "write"), f"{failure}: it was opened with flag {self.flag!r}")
        if self.pid != os.getpid():  # a forked process shares its parent's position in the file
            require(not self.writable, f"{failure}: another process opened it")
            self.open()
        with self._lock, _failures(failure):
            yield self.handle

    def write(self, buf: bytes) -> None:
        """Append a record."""
        with self._using("write") as stream:
            recordio.write_record(stream, buf)
            stream.flush()  # or a forked process would write the buffer a second time

    def read(self) -> bytes | None:
        """The next record, or None after the last. A cut-off file raises."""
        with self._using("read") as stream:
            return recordio.read_record(stream, self.uri)

    def _read_at(self, offset: int) -> bytes:
        with self._using("read") as stream:
            stream.seek(offset)
            record = recordio.read_record(stream, self.uri)
        if record is None:
            raise MXNetError(f"{self.uri} is cut off before byte {offset:,}, or its index is another file's")
        return record


@contextmanager
def _failures(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MXNetError(f"{failure}: {error.strerror or error}") from error


class MXIndexedRecordIO(MXRecordIO):
    """A file of records with an index, which finds each by its key. `keys` lists them as written."""

    def __init__(
        self, idx_path: PathLike, uri: PathLike, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path, self.key_type = files.path_text(idx_path), key_type
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        super().__init__(uri, flag)

    def open(self) -> None:
        super().open()
        if self.writable:
            self.fidx, self.idx = self._open(self.idx_path), {}
        else:
            try:
                self.idx = {self.key_type(key): at for key, at in recordio.load_index(self.idx_path).items()}
            except ValueError as error:
                raise MXNetError(f"a key in {self.idx_path} does not suit key_type: {error}") from error
        self.keys = list(self.idx)

    def _offset(self, key: Any) -> int:
        if key not in self.idx:
            raise _UnknownKeyError(f"{self.idx_path} has no key {key!r}")
        return self.idx[key]

    def seek(self, idx: Any) -> None:
        """Move to the record with this key, which `read` then gives."""
        with self._using("read") as stream:
            stream.seek(self._offset(idx))

    def tell(self) -> int:
        """The offset at which the next record will be written."""
        with self._using("write") as stream:
            return stream.tell()

    def read_idx(self, idx: Any) -> bytes:
        """The record with this key."""
        return self._read_at(self._offset(idx))

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Append a record under a key."""
        with self._using("write") as stream:
            key, offset = self.key_type(idx), stream.tell()
            line = recordio.index_line(key, offset)
            self.write(buf)
            self.fidx.write(line.encode())
            self.fidx.flush()
            self.idx[key] = offset
            self.keys.append(key)


def pack(header: Any, s: bytes) -> bytes:
    """A record of an `IRHeader`, whose label is a number or several, and the bytes `s`."""
    return recordio.pack(header, s)


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """A record's header and its body."""
    return recordio.unpack(s)


def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """A record of a header and an image, grey or with blue first. For ".png", `quality` is the effort."""
    return pack(header, images.encode(images.swap_red_and_blue(np.atleast_3d(img)), img_fmt, quality))


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray]:
    """A record's header and its image: with blue first (1), grey in two dimensions (0), or as stored (-1)."""
    require(iscolor in (-1, 0, 1), f"iscolor must be -1, 0 or 1, not {iscolor!r}")
    header, body = unpack(s)
    channels = {-1: None, 0: 1, 1: 3}[iscolor]
    pixels = images.decode(body, channels, f"the image with id {header.id}", upright=iscolor != -1)
    return header, pixels[..., 0].copy() if pixels.shape[2] == 1 else images.swap_red_and_blue(pixels)
