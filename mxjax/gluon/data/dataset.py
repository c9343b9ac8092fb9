"""Data sets: anything with a length whose examples are found by position."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from mxjax._core.formats import files
from mxjax._core.formats.files import PathLike
from mxjax.base import BadTypeError, FailedValueCheckError
from mxjax.gluon.data.sampler import FilterSampler, Sampler
from mxjax.ndarray import NDArray
from mxjax.recordio import MXIndexedRecordIO

__all__ = ["Dataset", "SimpleDataset", "ArrayDataset", "RecordFileDataset"]


class Dataset:
    """The base of data sets, which define `__getitem__` and `__len__`.

    An example is usually a tuple, such as `(image, label)`. `transform`, `filter`, `take`, `shard` and
    `sample` each give a new data set.

    Examples:
        >>> class Squares(mx.gluon.data.Dataset):
        ...     def __len__(self):
        ...         return 5
        ...     def __getitem__(self, i):
        ...         return i, i * i
        >>> Squares().transform_first(float)[3]
        (3.0, 9)
    """

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def filter(self, fn: Callable[[Any], Any]) -> "Dataset":
        """The examples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """One of several runs of consecutive examples, as for one worker.

        Args:
            num_shards: The number of runs. If they cannot be equal, the first ones take one more example.
            index: Which run, from 0.
        """
        if not 0 <= index < num_shards:
            raise FailedValueCheckError(f"index is {index}, but num_shards is {num_shards}")
        size, rest = divmod(len(self), num_shards)
        return _SampledDataset(self, range(*(i * size + min(i, rest) for i in (index, index + 1))))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` examples, or for None all."""
        return _SampledDataset(self, range(len(self))[:count])

    def sample(self, sampler: Sampler) -> "Dataset":
        """The examples at the positions of one pass of `sampler`."""
        if not isinstance(sampler, Sampler):
            raise BadTypeError(f"sample takes a Sampler, not {type(sampler).__name__}")
        return _SampledDataset(self, list(iter(sampler)))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """The data set of `fn`'s results.

        Args:
            fn: Gets an example, or a tuple's items as separate arguments.
            lazy: If True, `fn` runs at each access, so random augmentations differ each time. Otherwise all
                results are made now.
        """
        results = _LazyTransformDataset(self, fn)
        return results if lazy else SimpleDataset([results[i] for i in range(len(results))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """As `transform`, for only the first item of each example.

        Args:
            fn: Gets that item, such as the image. The others, such as the label, stay as they are.
            lazy: If True, `fn` runs at each access, so random augmentations differ each time. Otherwise all
                results are made now.
        """
        return self.transform(_TransformFirstClosure(fn), lazy)


class SimpleDataset(Dataset):
    """The items of a list or an array.

    Args:
        data: Anything with a length and indexing. It is not copied.

    Examples:
        >>> list(mx.gluon.data.SimpleDataset([1, 2, 3]).filter(lambda x: x > 1))
        [2, 3]
    """

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _LazyTransformDataset(SimpleDataset):
    def __init__(self, data: Any, fn: Callable[..., Any]) -> None:
        self._data, self._fn = data, fn

    def __getitem__(self, idx: Any) -> Any:
        example = self._data[idx]
        return self._fn(*example) if isinstance(example, tuple) else self._fn(example)


class _TransformFirstClosure:
    """A class, so that it can be pickled."""

    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, x: Any, *args: Any) -> Any:
        return (self._fn(x), *args) if args else self._fn(x)


class _SampledDataset(Dataset):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self._dataset, self._indices = dataset, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._indices[idx]]


class ArrayDataset(Dataset):
    """Pairs up arrays: example `i` is the tuple of each one's item `i`.

    With one array, an example is the item itself. A 1-D NDArray gives NumPy scalars.

    Args:
        *args: Arrays, lists or data sets, all of one length.

    Examples:
        >>> features, label = mx.gluon.data.ArrayDataset(nd.ones((3, 2)), [7, 8, 9])[1]
        >>> features.shape, label
        ((2,), 8)
    """

    def __init__(self, *args: Any) -> None:
        if len({len(each) for each in args}) != 1:
            raise FailedValueCheckError(
                f"ArrayDataset needs arrays of one length, not {[len(each) for each in args]}"
            )
        self._length = len(args[0])
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, idx: Any) -> Any:
        example = tuple(each[idx] for each in self._data)
        return example if len(example) > 1 else example[0]


class RecordFileDataset(Dataset):
    """The records of a RecordIO file, as bytes.

    Args:
        filename: The `.rec` file. Its `.idx` file must lie beside it, under the same name.

    Examples:
        >>> writer = mx.recordio.MXIndexedRecordIO("notes.idx", "notes.rec", "w")
        >>> writer.write_idx(0, b"first")
        >>> writer.close()
        >>> mx.gluon.data.RecordFileDataset("notes.rec")[0]
        b'first'
    """

    def __init__(self, filename: PathLike) -> None:
        self.filename = files.path_text(filename)
        self.idx_file = f"{os.path.splitext(self.filename)[0]}.idx"
        self._record = MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __len__(self) -> int:
        return len(self._record.keys)

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])


class _DownloadedDataset(Dataset):
    """Examples and labels that `_get_data` reads from the folder `root`. Nothing is downloaded."""

    _data: Any
    _label: Any

    def __init__(self, root: PathLike, transform: Callable[[Any, Any], Any] | None) -> None:
        self._root, self._transform = files.path_text(root), transform
        self._get_data()

    def _get_data(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _get_data")

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        example = self._data[idx], self._label[idx]
        return example if self._transform is None else self._transform(*example)
