"""The text files of data sets and embeddings, which may still be in their published archives."""

import contextlib
import io
import os
import posixpath
from collections.abc import Iterator
from typing import IO

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import archives, files


@contextlib.contextmanager
def open_text(
    path: files.PathLike, archive: str | None = None, encoding: str = "utf8"
) -> Iterator[Iterator[str]]:
    """The lines of a file, or else of its namesake in the `archive` beside it."""
    path = files.path_text(path)
    folder, name = os.path.split(os.path.abspath(path))
    stream: IO[bytes]
    with contextlib.ExitStack() as stack:
        if os.path.exists(path) or archive is None:
            stream = stack.enter_context(files.reading(path))
        else:
            packed = os.path.join(folder, archive)
            require(os.path.exists(packed), f"mxjax downloads nothing: put {name} or {archive} in {folder}")
            listing = stack.enter_context(
                archives.archive(stack.enter_context(files.reading(packed)), packed)
            )
            members = [x for x in listing.names if posixpath.basename(x) == name]
            require(members, f"{packed} does not hold {name}")
            stream = stack.enter_context(listing.open(members[0]))
        try:
            yield stack.enter_context(
                io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf8" else encoding)
            )
        except UnicodeDecodeError as error:
            raise MXNetError(f"{path} is not {encoding} text ({error.reason})") from error
