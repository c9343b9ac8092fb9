"""Write a file and its companions, so that a failure leaves the earlier ones whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.files import PathLike, path_text


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """A path of the same name in an empty folder. Write there, with any companion files, and try the result.

    If the block ends without an error, every file in that folder moves to the folder of `path`.
    """
    target = Path(path_text(path))
    require(target.parent.is_dir(), f"cannot write {target}: its folder does not exist")
    require(not target.is_dir(), f"cannot write {target}: it is a folder")
    try:
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as folder:
            yield Path(folder, target.name)
            written = [file for file in Path(folder).iterdir() if file.is_file()]
            for file in written:
                earlier = target.with_name(file.name)
                require(earlier.is_file() or not earlier.exists(), f"cannot write {earlier}: it is no file")
                with open(file, "r+b") as stream:
                    os.fsync(stream.fileno())
            for file in sorted(written, key=lambda file: file.name == target.name):  # the main file last
                earlier = target.with_name(file.name).resolve()  # a link keeps pointing at the file
                with suppress(OSError):  # no earlier file, or a file system without modes
                    shutil.copymode(earlier, file)
                os.replace(file, earlier)
    except OSError as error:
        raise MXNetError(f"cannot write {target}: {error.strerror or error}") from error
