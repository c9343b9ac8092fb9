"""Iterators over files that are read whole when they are opened: CSV, LibSVM and MNIST."""

import math
from typing import Any, Literal

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import require
from mxjax._core.formats import datasets, text
from mxjax._core.formats.files import PathLike
from mxjax._core.sparse.arrays import as_sparse_on_host
from mxjax.context import cpu
from mxjax.io.files import MXDataIter, part_of, require_shape, with_options
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, from_host_rows

__all__ = ["CSVIter", "LibSVMIter", "MNISTIter"]

_NO_FILE = "NULL"


class _TableIter(MXDataIter):
    def _serve(self, data: Any, labels: Any, rows: np.ndarray) -> None:
        counts = data.shape[0], labels.shape[0]
        require(counts[0] == counts[1], "the data has {:,} rows, but the labels have {:,}".format(*counts))
        self._tables, self._rows = (data, labels), rows
        self._start()

    def _order(self) -> np.ndarray:
        return self._rows

    def _load(self, step: int) -> tuple[NDArray, NDArray, np.ndarray]:
        rows = self._plan[step]
        data, labels = (
            from_host(x[rows], cpu()) if isinstance(x, np.ndarray) else from_host_rows(x, rows, cpu())
            for x in self._tables
        )
        return data, labels, rows


class CSVIter(_TableIter):
    """Batches of the rows of a CSV file of numbers, without a header.

    The file is read whole when the iterator is made.

    Args:
        data_csv: The file, with one example in each row.
        data_shape: The shape of one example, into which a row is reshaped.
        label_csv: A file with a row of labels for each example. Without it the labels are zeros.
        label_shape: The shape of one label. (1,) gives batches of shape (batch_size,).
        dtype: That of the data and the labels, by default float32.
        **common: `batch_size` and the other options of `MXDataIter`.

    Examples:
        >>> np.savetxt("data.csv", [[1, 2], [3, 4], [5, 6]], delimiter=",")
        >>> for batch in mx.io.CSVIter(data_csv="data.csv", data_shape=(2,), batch_size=2):
        ...     print(batch.data[0].asnumpy().tolist(), batch.pad)
        [[1.0, 2.0], [3.0, 4.0]] 0
        [[5.0, 6.0], [1.0, 2.0]] 1
    """

    @with_options
    def __init__(
        self,
        *,
        data_csv: PathLike,
        data_shape: Shape,
        label_csv: PathLike = _NO_FILE,
        label_shape: Shape = (1,),
        dtype: Literal["float32", "float64", "int32", "int64"] | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        require_shape("data_shape", data_shape)
        require_shape("label_shape", label_shape)
        data = text.load_csv(data_csv, math.prod(data_shape), dtype or "float32").reshape(-1, *data_shape)
        if label_csv == _NO_FILE:
            labels = np.zeros(len(data), data.dtype)
        else:
            labels = text.load_csv(label_csv, math.prod(label_shape), data.dtype.name)
            labels = labels.reshape(-1) if label_shape == (1,) else labels.reshape(-1, *label_shape)
        self._serve(data, labels, np.arange(len(data)))


def _read_libsvm(path: PathLike, name: str, shape: Shape) -> tuple[Any, np.ndarray]:
    require(len(shape) == 1 and shape[0] > 0, f"{name} must be one positive length, not {shape}")
    found, labels = text.load_libsvm(path, shape[0])
    return as_sparse_on_host(found), labels


class LibSVMIter(_TableIter):
    """Batches of a LibSVM file, as csr arrays.

    A line is a label and then `index:value` pairs. Indices count from 0, though many published files count
    from 1. The file is read whole when the iterator is made, and `round_batch` must stay True.

    Args:
        data_libsvm: The file, with one example on each line.
        data_shape: The number of features, as a tuple of one length.
        label_libsvm: Another such file, whose features are then the labels, also as csr.
        label_shape: With that file, its number of features, which must be above 1.
        num_parts: Split the examples into this many runs, as for so many workers.
        part_index: Which of those runs to read, from 0.
        dtype: Only float32.
        **common: `batch_size` and the other options of `MXDataIter`.

    Examples:
        >>> with open("data.svm", "w") as file:
        ...     print("1 0:0.5 2:4", file=file)
        >>> batch = mx.io.LibSVMIter(data_libsvm="data.svm", data_shape=(3,), batch_size=1).next()
        >>> batch.data[0].stype, batch.data[0].asnumpy().tolist(), batch.label[0].asnumpy().tolist()
        ('csr', [[0.5, 0.0, 4.0]], [1.0])
    """

    @with_options
    def __init__(
        self,
        *,
        data_libsvm: PathLike,
        data_shape: Shape,
        label_libsvm: PathLike = _NO_FILE,
        label_shape: Shape = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Literal["float32"] | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        require(self._round_batch, "LibSVMIter needs round_batch=True")
        require(
            (label_libsvm == _NO_FILE) == (label_shape == (1,)),
            f"label_shape is {label_shape}; it must be above 1 with label_libsvm, and 1 without",
        )
        data, labels = _read_libsvm(data_libsvm, "data_shape", data_shape)
        if label_libsvm != _NO_FILE:
            labels, _ = _read_libsvm(label_libsvm, "label_shape", label_shape)
        self._serve(data, labels, part_of(data.shape[0], num_parts, part_index))


class MNISTIter(_TableIter):
    """Batches of MNIST's files, with the pixels divided by 256, not 255.

    The data are (batch_size, 1, 28, 28), and the labels (batch_size,). A short last batch is dropped.

    Args:
        image: The file of images, in IDX format.
        label: The file of labels.
        batch_size: The number of examples in a batch.
        shuffle: Whether to shuffle the examples. That happens once, so every epoch has the same order.
        flat: Give each image as a vector of 784 pixels.
        seed: Decides that order.
        silent: A hint that changes nothing.
        num_parts: Split the examples into this many runs, as for so many workers.
        part_index: Which of those runs to read, from 0.
        dtype: Only float32.
        **common: The other options of `MXDataIter`.

    Examples:
        >>> import pathlib, struct
        >>> _ = pathlib.Path("images").write_bytes(struct.pack(">4i", 2051, 1, 28, 28) + bytes([128] * 784))
        >>> _ = pathlib.Path("labels").write_bytes(struct.pack(">2iB", 2049, 1, 7))
        >>> batch = mx.io.MNISTIter(image="images", label="labels", batch_size=1).next()
        >>> batch.data[0].shape, float(batch.data[0].max()), batch.label[0].asnumpy().tolist()
        ((1, 1, 28, 28), 0.5, [7.0])
    """

    @with_options
    def __init__(
        self,
        *,
        image: PathLike = "./train-images-idx3-ubyte",
        label: PathLike = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        silent: bool = False,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Literal["float32"] | None = None,
        **common: Any,
    ) -> None:
        super().__init__(batch_size=batch_size, **common)
        pixels, labels = datasets.load_mnist(image, label)
        # MXNet rounds the bounds of these parts down, and those of other files up.
        rows = (len(labels) - 1 - part_of(len(labels), num_parts, num_parts - 1 - part_index))[::-1]
        rows = np.random.default_rng(seed % 2**32).permutation(rows) if shuffle else rows
        data = pixels.reshape(len(pixels), -1) if flat else pixels[:, None]
        self._serve(
            data / np.float32(256), labels.astype("float32"), rows[: len(rows) - len(rows) % batch_size]
        )
