"""The files in a folder, a tar archive or a zip archive, behind one interface. Nothing is unpacked."""

import gzip
import lzma
import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, cast

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files

__all__ = ["Listing", "folder", "is_archive", "archive", "check_limits"]

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 64 * 2**30

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip", ".mar", ".model")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError)
# What tarfile and zipfile raise for an absurd header.
_BAD_HEADER = (ValueError, OverflowError, MemoryError, RecursionError, NotImplementedError)


@dataclass(frozen=True)
class Listing:
    """Some files, less hidden ones such as the `._` companions that macOS adds."""

    source: str
    sizes: Mapping[str, int | None]
    """In the order that is fastest to read. A size is given where seeking to the end would be slow."""
    open: Callable[[str], AbstractContextManager[IO[bytes]]]

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.sizes)

    def label(self, name: str) -> str:
        """A file's name for messages."""
        return os.path.join(self.source, name)

    def start(self, name: str) -> bytes:
        """Enough of a file to tell what it is."""
        with self.open(name) as stream:
            return stream.read(files.START_BYTES)


def folder(path: str) -> Listing:
    """The files directly in a folder. The empty path is the working folder."""
    try:
        with os.scandir(path or ".") as entries:
            names = [entry.name for entry in entries if not entry.is_dir() and _is_visible(entry.name)]
    except OSError as error:
        raise MXNetError(f"cannot list the folder {path}: {error.strerror}") from error
    return Listing(path, dict.fromkeys(names), lambda name: files.reading(os.path.join(path, name)))


def is_archive(path: str, start: bytes) -> bool:
    """Whether a file with this name and these first bytes is meant to be an archive of files."""
    kind = files.describe_contents(start)
    if kind == files.ZIP:
        return not files.holds_arrays(start)
    return kind == files.GZIP or start[257:262] == b"ustar" or (kind is None and path.endswith(SUFFIXES))


@contextmanager
def archive(stream: IO[bytes], source: str) -> Iterator[Listing]:
    """The plain files at any depth of a zip archive, or of a tar archive, which may be compressed."""
    is_zip = files.describe_contents(stream.read(8)) == files.ZIP
    stream.seek(0)
    try:
        with (_zip if is_zip else _tar)(stream, source) as listing:
            yield listing
    except (EOFError, *_DAMAGE, *_BAD_HEADER) as error:
        # A zip archive's table of contents comes last.
        cut = isinstance(error, EOFError) or "end of data" in str(error) or "not a zip file" in str(error)
        damage = f"it is damaged ({error})" if is_zip else "it is damaged, or is not a tar archive or a zip"
        raise MXNetError(f"cannot read the archive {source}: {'it is cut off' if cut else damage}") from error


def check_limits(source: str, count: int, size: int) -> None:
    require(count <= MAX_MEMBERS, f"the archive {source} has more than the limit of {MAX_MEMBERS:,} members")
    require(
        size <= MAX_UNPACKED_BYTES,
        f"the archive {source} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB",
    )


@contextmanager
def _zip(stream: IO[bytes], source: str) -> Iterator[Listing]:
    with zipfile.ZipFile(stream) as opened:
        every = opened.infolist()
        check_limits(source, len(every), sum(member.file_size for member in every))
        require(not any(member.flag_bits & 1 for member in every), f"the archive {source} needs a password")
        members = {
            name: member
            for member in every
            # Some Windows tools write backslashes.
            if _is_visible(name := posixpath.normpath(member.filename.replace("\\", "/")))
            and not member.is_dir()
        }
        sizes = {name: member.file_size for name, member in members.items()}
        yield Listing(source, sizes, lambda name: opened.open(members[name]))


@contextmanager
def _tar(stream: IO[bytes], source: str) -> Iterator[Listing]:
    with tarfile.open(fileobj=stream) as tar:
        members = _members(tar, source)
        sizes = {name: member.size for name, member in members.items()}
        yield Listing(source, sizes, lambda name: cast(IO[bytes], tar.extractfile(members[name])))


def _members(tar: tarfile.TarFile, source: str) -> dict[str, tarfile.TarInfo]:
    members, size = {}, 0
    for count, member in enumerate(tar, 1):
        size += abs(member.size)
        check_limits(source, count, size)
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
