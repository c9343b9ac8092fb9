"""The binary files of MNIST and CIFAR."""

import gzip
import math
import warnings
import zlib

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax._core.formats.files import PathLike

__all__ = ["load_mnist", "load_cifar"]

MAX_IDX_BYTES = 2**33


def _load_idx(path: PathLike, rank: int) -> np.ndarray:
    name = files.path_text(path)
    with files.reading(path) as raw:
        stream = gzip.GzipFile(fileobj=raw) if name.endswith(".gz") else raw
        start = raw.read(256)
        raw.seek(0)
        wrong = f"{name} is not an MNIST file of {'images' if rank == 3 else 'labels'}"
        kind = files.describe_contents(start)
        require(kind is None or (kind == files.GZIP and stream is not raw), f"{wrong}: it is {kind}")
        try:
            head = stream.read(4 + 4 * rank)
            require(head[:4] == bytes([0, 0, 8, rank]), f"{wrong}: it does not begin as one does")
            require(len(head) == 4 + 4 * rank, f"{name} is cut off")
            shape = np.frombuffer(head, ">u4")[1:].tolist()
            size, data = math.prod(shape), bytearray()
            require(size, f"{wrong}: it claims the shape {tuple(shape)}")
            require(
                size <= MAX_IDX_BYTES,
                f"{name} claims the shape {tuple(shape)}, over the limit of {MAX_IDX_BYTES >> 30} GiB",
            )
            while len(data) <= size and (part := stream.read(2**24)):
                data += part
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise MXNetError(f"{name} is a damaged or cut-off gzip archive") from error
    require(len(data) >= size, f"{name} is cut off: it has {len(data):,} of its {size:,} values")
    if len(data) > size:
        warnings.warn(
            f"{name} has more values than its shape {tuple(shape)} takes; it may be damaged", stacklevel=2
        )
    return np.frombuffer(data, "uint8", size).reshape(shape)


def load_mnist(image_path: PathLike, label_path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """Bytes of shape (count, height, width), and their labels. A name that ends in .gz is unpacked."""
    images, labels = _load_idx(image_path, 3), _load_idx(label_path, 1)
    require(
        len(images) == len(labels), f"{image_path} has {len(images):,} images, for {len(labels):,} labels"
    )
    return images, labels


def load_cifar(path: PathLike, label_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Bytes of shape (count, 32, 32, 3), and the `label_count` labels of each image."""
    with files.reading(path) as stream:
        data, width = stream.read(), label_count + 3 * 32 * 32
    if not data or len(data) % width:
        kind = files.describe_contents(data[:256]) or f"cut off, or its records are not of {width:,} bytes"
        raise MXNetError(f"{path} is not a whole CIFAR file: it is {kind}")
    rows = np.frombuffer(data, "uint8").reshape(-1, width)
    return rows[:, label_count:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), rows[:, :label_count]
