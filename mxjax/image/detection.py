"""`ImageDetIter`: batches of images with their boxes. The augmenters for them are here too, as in MXNet."""

import contextlib
import logging
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from mxjax._core.errors import import_extra, require
from mxjax._core.formats import recordio
from mxjax._core.formats.files import PathLike
from mxjax.base import BadValueError
from mxjax.image import box_augmenters
from mxjax.image.augmenters import statistic
from mxjax.image.box_augmenters import *  # noqa: F403
from mxjax.image.box_augmenters import CreateDetAugmenter
from mxjax.image.iterator import ImageIter
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import to_host

__all__ = ["ImageDetIter"]
__all__ += box_augmenters.__all__


class ImageDetIter(ImageIter):
    """An `ImageIter` whose labels are rows of (class, left, top, right, bottom, ...), padded with -1.

    The sides are shares of the image's, from 0 to 1. A stored label is its header's length, a row's length,
    the rest of the header, and then the rows. A batch's labels are (batch_size, most boxes of any image,
    row's length). The other arguments are those of `ImageIter`.

    Args:
        aug_list: Functions that take and return an image and its rows, which are applied in turn.
        **kwargs: Without `aug_list`, the arguments of `CreateDetAugmenter`. With none, each image is
            stretched to `data_shape`.

    Examples:
        >>> import PIL.Image
        >>> PIL.Image.new("RGB", (8, 8)).save("cat.png")
        >>> label = [2, 5, 1, 0, 0, 0.5, 0.5]  # a header, and one box of class 1
        >>> batch = mx.image.ImageDetIter(1, (3, 4, 4), imglist=[[label, "cat.png"]]).next()
        >>> batch.label[0].asnumpy().tolist()
        [[[1.0, 0.0, 0.0, 0.5, 0.5]]]
    """

    _create_augmenters = staticmethod(CreateDetAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: tuple[int, ...],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            batch_size,
            data_shape,
            1,
            path_imgrec,
            path_imglist,
            path_root,
            path_imgidx,
            shuffle,
            part_index,
            num_parts,
            aug_list,
            imglist,
            data_name,
            label_name,
            "float32",
            last_batch_handle,
            **kwargs,
        )
        self.reset()  # as MXNet does, so that a seed gives its order
        shapes = [self._parse_label(label).shape for label, _ in self._samples()]
        require(len({shape[1] for shape in shapes}) == 1, "there must be labels, all with rows of one length")
        self.label_shape = max(shapes)
        self.reshape(label_shape=self.label_shape)
        self.reset()

    def _samples(self) -> Iterator[tuple[Any, bytes]]:
        with contextlib.suppress(StopIteration):
            while True:
                yield self.next_sample()

    def _parse_label(self, label: Any) -> np.ndarray:
        """The rows whose box is not empty."""
        rows = recordio.boxes(to_host(label).astype("float32").ravel())
        kept = rows[(rows[:, 3:5] > rows[:, 1:3]).all(axis=1)]
        require(len(kept), f"an image has no box with an area: {rows[:3].tolist()}")
        return kept

    def _example(self, label: Any, image: NDArray) -> tuple[NDArray, np.ndarray]:
        image, rows = self.augmentation_transform(image, self._parse_label(label))
        spare = self.label_shape[0] - len(rows)
        require(spare >= 0, f"the augmenters gave {len(rows)} objects, but label_shape is {self.label_shape}")
        return image, np.pad(rows, [(0, spare), (0, 0)], constant_values=-1)

    def augmentation_transform(self, data: NDArray, label: np.ndarray) -> Any:  # type: ignore[override]
        """Apply the augmenters in turn."""
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def check_label_shape(self, label_shape: tuple[int, ...]) -> None:
        """Raise unless the labels fit in this shape."""
        count, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < count or label_shape[1] != width:
            raise BadValueError(f"label_shape must be (at least {count}, {width}), not {label_shape}")

    def reshape(
        self, data_shape: tuple[int, ...] | None = None, label_shape: tuple[int, ...] | None = None
    ) -> None:
        """Change the shapes of the batches. None leaves one as it is.

        Args:
            data_shape: A new (3, height, width), which the augmenters must then give.
            label_shape: A new (boxes, row's length), with no fewer boxes than now.
        """
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = tuple(label_shape)
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Give both iterators the larger of their label shapes, and return the other one."""
        shape = max(self.label_shape, it.label_shape)
        self.reshape(label_shape=shape)
        it.reshape(label_shape=shape)
        if verbose:
            logging.info("The labels of both iterators have the shape %s", shape)
        return it

    def draw_next(
        self,
        color: Any = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Any = None,
    ) -> Iterator[np.ndarray]:
        """The remaining images with boxes drawn, as bytes with blue first. `mean` and `std` are undone."""
        require(waitKey is None, "draw_next opens no window; show the arrays that it yields")
        pil, drawing = import_extra("PIL.Image", "image"), import_extra("PIL.ImageDraw", "image")
        mean, std = (
            to_host(0 if mean is None else statistic("mean", mean)),
            to_host(1 if std is None else statistic("std", std)),
        )
        for label, encoded in self._samples():
            data, rows = self.augmentation_transform(self.imdecode(encoded), self._parse_label(label))
            values = to_host(data) * std + mean
            canvas = pil.fromarray((values.clip(0, 255) if clip else values).astype("uint8")[..., ::-1])
            pen = drawing.Draw(canvas)
            for row in rows:
                box = (row[1:5] * np.tile(canvas.size, 2)).astype(int).tolist()
                ink = tuple(map(int, random.choices(range(256), k=3) if color is None else color))
                pen.rectangle(box, outline=ink, width=thickness)
                if id2labels and int(row[0]) in id2labels:
                    pen.text(box[:2], str(id2labels[int(row[0])]), fill=ink)
            yield np.array(canvas)
