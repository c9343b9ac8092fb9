"""`ImageIter`: batches of images that pass through a list of augmenters."""

import os
import random
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mxjax import recordio
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import files, text
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import in_mode
from mxjax.base import BadValueError, check
from mxjax.image import pixels
from mxjax.image.augmenters import CreateAugmenter
from mxjax.io.arrays import check_last_batch_handle
from mxjax.io.batches import DataBatch, DataIter
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, to_host

__all__ = ["ImageIter"]

Example = tuple[np.ndarray, np.ndarray]


class ImageIter(DataIter):
    """Batches of images that pass through a list of augmenters, in Python.

    The data are float32 (batch_size, 3, height, width), with red first, and run from 0 to 255 unless they are
    normalized. The source is a `.rec` file, a `.lst` file or `imglist`. Call `reset` between epochs.

    Args:
        batch_size: The number of examples in a batch.
        data_shape: The (3, height, width) of one image, which the augmenters must give.
        label_width: The number of labels of each image. With 1, a batch's labels are (batch_size,).
        path_imgrec: A RecordIO file of images.
        path_imglist: A `.lst` file, whose lines hold an index, the labels and a file name, between tabs.
            Beside a `.rec` file, it only replaces the labels.
        path_root: The folder in which the listed file names start.
        path_imgidx: The `.idx` file of the `.rec` file, which shuffling or splitting it needs.
        shuffle: Take the examples in a new order at each reset, which Python's `random` draws.
        part_index: Which run to read, from 0.
        num_parts: Split the examples into this many equal runs, as for so many workers. Any rest is dropped.
        aug_list: Functions from one (H, W, C) image to another, which are applied in turn.
        imglist: A list of [label, file name] entries, in place of a `.lst` file.
        data_name: The data's name in `provide_data`, which must be that of the symbol's input.
        label_name: The same for the labels.
        dtype: That of the labels.
        last_batch_handle: A short last batch is filled from the start ("pad"), dropped ("discard"), or kept
            to begin the next epoch ("roll_over").
        **kwargs: Without `aug_list`, the arguments of `CreateAugmenter`, such as `resize`, `rand_crop` or
            `mean`. With none, each image is cropped at its centre.

    Examples:
        >>> import PIL.Image
        >>> PIL.Image.new("RGB", (8, 8)).save("cat.png")
        >>> batch = mx.image.ImageIter(1, (3, 4, 4), imglist=[[7, "cat.png"]]).next()
        >>> batch.data[0].shape, batch.label[0].asnumpy().tolist()
        ((1, 3, 4, 4), [7.0])
    """

    _create_augmenters: Callable[..., list[Any]] = staticmethod(CreateAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: tuple[int, ...],
        label_width: int = 1,
        path_imgrec: PathLike | None = None,
        path_imglist: PathLike | None = None,
        path_root: PathLike | None = None,
        path_imgidx: PathLike | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: list[Any] | None = None,
        imglist: list[Any] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        check_last_batch_handle(last_batch_handle)
        self.check_data_shape(data_shape)
        require(batch_size > 0, f"batch_size must be positive, not {batch_size}")
        check(path_imgrec or path_imglist or imglist, "give path_imgrec, path_imglist or imglist")
        check(dtype in ("int32", "int64", "float32", "float64"), f"labels cannot have the dtype {dtype!r}")
        check(0 <= part_index < num_parts, f"part_index is {part_index}, but num_parts is {num_parts}")
        self.data_shape, self.label_width, self.path_root = tuple(data_shape), label_width, path_root
        self.shuffle, self.last_batch_handle, self._dtype = shuffle, last_batch_handle, dtype
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        self.provide_label: list[Any] = [
            (label_name, (batch_size, label_width) if label_width > 1 else (batch_size,))
        ]
        self.auglist = self._create_augmenters(data_shape, **kwargs) if aug_list is None else aug_list
        if aug_list is not None and kwargs:
            warnings.warn(f"with aug_list, {listed(kwargs)} are unused", stacklevel=2)

        self.imglist: Any = text.load_image_list(path_imglist) if path_imglist else None
        if imglist and not path_imglist:
            self.imglist = {str(i): (np.hstack(entry[:-1]), entry[-1]) for i, entry in enumerate(imglist, 1)}
        self.imgrec: Any = None
        self.imgidx: Any = None
        if path_imgrec and path_imgidx:
            self.imgrec = recordio.MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self.imgidx = list(self.imgrec.keys)
        elif path_imgrec:
            check(not shuffle and num_parts == 1, "shuffling or splitting a .rec file needs path_imgidx")
            self.imgrec = recordio.MXRecordIO(path_imgrec, "r")
        self.seq: Any = self.imgidx if path_imgrec else list(self.imglist)
        self.num_image = None if self.seq is None else len(self.seq) // num_parts
        if self.num_image is not None:
            self.seq = self.seq[part_index * self.num_image :][: self.num_image]
        self._waiting: list[Example] = []
        self.reset()

    def _rewind(self) -> None:
        self.cur, self._ended = 0, False
        if self.seq is None:
            self.imgrec.reset()

    def reset(self) -> None:
        if self.shuffle:
            random.shuffle(self.seq)
        self._rewind()

    def hard_reset(self) -> None:
        """Start the next epoch, without any examples that were rolled over."""
        self._waiting = []
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image. Raises `StopIteration` after the last."""
        if self.seq is None:
            record = self.imgrec.read()
        elif self.cur < len(self.seq):
            key, self.cur = self.seq[self.cur], self.cur + 1
            if self.imgrec is None:
                return self._listed_label(key), self.read_image(self.imglist[key][1])
            record = self.imgrec.read_idx(key)
        else:
            record = None
        if record is None:
            raise StopIteration
        header, body = recordio.unpack(record)
        if self.imglist is None:
            return header.label, body
        key = header.id if self.seq is None else key
        require(key in self.imglist, f"the list of images lacks the key {key}")
        return self._listed_label(key), body

    def _listed_label(self, key: Any) -> NDArray:
        label = self.imglist[key][0]
        return label if isinstance(label, NDArray) else from_host(np.array(label, self._dtype, ndmin=1))

    def _example(self, label: Any, image: NDArray) -> tuple[NDArray, np.ndarray]:
        labels = to_host(label)
        require(
            labels.size in (1, self.label_width),
            f"{labels.size} labels, but label_width is {self.label_width}",
        )
        return self.augmentation_transform(image), np.resize(labels, self.provide_label[0][1][1:])

    def _gather(self, examples: list[Example]) -> bool:
        """Add examples until they make a batch. Says whether the epoch had enough."""
        while len(examples) < self.batch_size:
            try:
                label, encoded = self.next_sample()
            except StopIteration:
                return False
            image = self.imdecode(encoded)
            try:
                self.check_valid_image(image)
            except RuntimeError as error:  # a subclass's way to leave an image out
                warnings.warn(f"an image is skipped: {error}", stacklevel=3)
                continue
            image, label = self._example(label, image)
            data = to_host(self.postprocess_data(image))
            require(
                data.shape == self.data_shape,
                f"the augmenters gave the shape {data.shape}, but data_shape is {self.data_shape}",
            )
            examples.append((data, label))
        return True

    def next(self) -> DataBatch:
        if self._ended:
            raise StopIteration
        examples, self._waiting = self._waiting, []
        pad = -len(examples) % self.batch_size
        if not self._gather(examples):
            self._ended = True
            if self.last_batch_handle != "pad" or not examples:
                self._waiting = examples if self.last_batch_handle == "roll_over" else []
                raise StopIteration
            pad = self.batch_size - len(examples)
            while len(examples) < self.batch_size:
                self._rewind()
                self._gather(examples)
            self._ended = True
        data, labels = zip(*examples)
        batch = np.stack(data).astype("float32", copy=False), np.stack(labels).astype(self._dtype)
        return DataBatch([in_mode(from_host(batch[0]))], [in_mode(from_host(batch[1]))], pad)

    def check_data_shape(self, data_shape: tuple[int, ...]) -> None:
        """Raise unless the shape is (3, height, width)."""
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise BadValueError(f"data_shape must be (3, height, width), not {data_shape}")

    def check_valid_image(self, data: NDArray) -> None:
        """Raise a `RuntimeError` for an image that should be skipped."""
        require(data.size, "it is empty")

    def imdecode(self, s: bytes) -> NDArray:
        """Decode the image that `next_sample` gave."""
        try:
            return pixels.imdecode(s)
        except MXNetError as error:
            key = self.seq[self.cur - 1] if self.seq else None
            place = self.imglist[key][1] if self.imgrec is None else self.imgrec.uri
            raise MXNetError(f"{place}{'' if key is None else f', key {key}'}: {error}") from error

    def read_image(self, fname: PathLike) -> bytes:
        """The contents of a file under `path_root`."""
        with files.reading(os.path.join(self.path_root or "", fname)) as stream:
            return stream.read()

    def augmentation_transform(self, data: NDArray) -> Any:
        """Apply the augmenters in turn."""
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """Put the channels first."""
        return pixels.like(datum, pixels.pixels_of(datum).transpose(2, 0, 1))
