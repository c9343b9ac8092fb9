"""The files in a folder or in a tar archive, behind one interface. An archive is never unpacked."""

import gzip
import lzma
import os
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, cast

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files

__all__ = ["Listing", "folder", "is_archive", "archive"]

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 64 * 2**30

_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError)
# What tarfile raises for an absurd extended header.
_BAD_HEADER = (ValueError, OverflowError, MemoryError, RecursionError)


@dataclass(frozen=True)
class Listing:
    """Some files, less hidden ones such as the `._` companions that macOS adds."""

    source: str
    names: list[str]
    open: Callable[[str], AbstractContextManager[IO[bytes]]]

    def label(self, name: str) -> str:
        """A file's name for messages."""
        return os.path.join(self.source, name)


def folder(path: str) -> Listing:
    """The files directly in a folder. The empty path is the working folder."""
    try:
        with os.scandir(path or ".") as entries:
            names = sorted(entry.name for entry in entries if not entry.is_dir() and _is_visible(entry.name))
    except OSError as error:
        raise MXNetError(f"cannot list the folder {path}: {error.strerror}") from error
    return Listing(path, names, lambda name: files.reading(os.path.join(path, name)))


def is_archive(path: str, start: bytes) -> bool:
    """Whether a file with this name and these first 512 bytes is meant to be a tar archive."""
    kind = files.describe_contents(start)
    return kind == files.GZIP or start[257:262] == b"ustar" or (kind is None and path.endswith(_SUFFIXES))


@contextmanager
def archive(path: str) -> Iterator[Listing]:
    """The plain files at any depth of a tar archive, which may be compressed."""
    with files.reading(path) as stream:
        try:
            with tarfile.open(fileobj=stream) as tar:
                members = _members(tar, path)
                yield Listing(
                    path, sorted(members), lambda name: cast(IO[bytes], tar.extractfile(members[name]))
                )
        except (EOFError, *_DAMAGE, *_BAD_HEADER) as error:
            cut = isinstance(error, EOFError) or "end of data" in str(error)
            cause = "it is cut off" if cut else "it is damaged, or is not a tar archive"
            raise MXNetError(f"cannot read the archive {path}: {cause}") from error


def _members(tar: tarfile.TarFile, path: str) -> dict[str, tarfile.TarInfo]:
    members, size = {}, 0
    for count, member in enumerate(tar, 1):
        size += abs(member.size)
        require(
            count <= MAX_MEMBERS, f"the archive {path} has more than the limit of {MAX_MEMBERS:,} members"
        )
        require(
            size <= MAX_UNPACKED_BYTES,
            f"the archive {path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB",
        )
        if member.isfile() and _is_visible(member.name):
            members[posixpath.normpath(member.name)] = member
    # tarfile takes a missing or bad header for the end, where a whole archive has a second block of zeros.
    # Reading on also makes a compressed stream check its sum.
    rest = cast(IO[bytes], tar.fileobj).read(2**24)
    if not rest:
        raise EOFError
    if any(rest[: tarfile.BLOCKSIZE]):
        raise tarfile.ReadError
    return members


def _is_visible(name: str) -> bool:
    return not posixpath.basename(name).startswith(".") and ".ipynb_checkpoints" not in name
