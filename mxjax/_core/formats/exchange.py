"""Arrays in other tools' formats: NumPy's .npy and .npz, and safetensors. Nothing is unpickled."""

import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, require
from mxjax._core.formats import archives, files
from mxjax._core.formats.dtypes import dtype_named
from mxjax._core.formats.files import PathLike

__all__ = ["load_npy", "load_npz", "read_numpy", "save_npz", "load_safetensors", "save_safetensors"]

# NumPy's files have no bfloat16. This is the dtype in which MXNet hands one to NumPy.
_BFLOAT16 = np.dtype([("bfloat16", "<u2")])
_BAD_HEADER = (ValueError, TypeError, SyntaxError, OverflowError, MemoryError, tokenize.TokenError)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def load_npy(path: PathLike) -> np.ndarray:
    return _load(path, files.NPY)["arr_0"]


def load_npz(path: PathLike) -> dict[str, np.ndarray]:
    return _load(path, files.ZIP)


def read_numpy(stream: IO[bytes], source: str) -> dict[str, np.ndarray]:
    """The arrays of a .npz file by name, or that of a .npy file as `arr_0`."""
    is_single = files.describe_contents(stream.read(8)) == files.NPY
    stream.seek(0)
    try:
        if is_single:
            return {"arr_0": _read_array(stream)}
        with zipfile.ZipFile(stream) as archive:
            members, arrays = archive.infolist(), {}
            archives.check_limits(source, len(members), sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as inner:
                    arrays[member.filename.removesuffix(".npy")] = _read_array(inner)
            return arrays
    except MXNetError:
        raise
    except (*_BAD_HEADER, *_BAD_ZIP) as error:
        pickled = "allow_pickle" in str(error)
        cause = "it holds pickled Python objects, not numbers" if pickled else "it is cut off or damaged"
        cause += ", or too large for the memory" * isinstance(error, MemoryError)
        raise MXNetError(f"cannot read {source}: {cause}") from error


def save_npz(path: PathLike, arrays: Mapping[str, np.ndarray]) -> None:
    # `np.savez` takes names as keywords, so it cannot store one called "file".
    with files.replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            require("\0" not in name, f"a .npz file cannot hold the name {name!r}")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                stored = array.view(_BFLOAT16) if array.dtype.name == "bfloat16" else array
                np.save(member, stored, allow_pickle=False)


def load_safetensors(path: PathLike) -> dict[str, np.ndarray]:
    safetensors = import_extra("safetensors", "safetensors")
    name = files.path_text(path)
    with files.reading(name) as stream:
        start = stream.read(256)
    dtype_named("bfloat16")  # safetensors asks NumPy for it by name
    try:
        return dict(import_extra("safetensors.numpy", "safetensors").load_file(name))
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        # The file begins with a length, whose first byte may happen to be a "{" or a "<".
        kind = None if start[8:9] == b"{" else files.describe_contents(start)
        raise MXNetError(
            f"cannot read {name} as safetensors: {f'it is {kind}' if kind else error}"
        ) from error


def save_safetensors(path: PathLike, arrays: Mapping[str, np.ndarray]) -> None:
    require("__metadata__" not in arrays, "safetensors reserves the name '__metadata__'")
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    files.write_bytes(path, import_extra("safetensors.numpy", "safetensors").save(contiguous))


def _load(path: PathLike, expected: str) -> dict[str, np.ndarray]:
    name = files.path_text(path)
    with files.reading(name) as stream:
        kind = files.describe_contents(stream.read(256))
        require(kind == expected, f"cannot read {name}: it is {kind or f'not {expected}'}")
        stream.seek(0)
        return read_numpy(stream, name)


def _read_array(stream: IO[bytes]) -> np.ndarray:
    array = np.lib.format.read_array(stream, allow_pickle=False)
    return array.view(dtype_named("bfloat16")) if array.dtype == _BFLOAT16 else array
