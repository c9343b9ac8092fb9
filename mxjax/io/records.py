"""Iterators over the images in a RecordIO file. Threads decode them, one batch ahead."""

import os
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mxjax import ndarray as nd
from mxjax._core.arrays import Shape
from mxjax._core.errors import listed, require
from mxjax._core.formats import files, images, recordio, text
from mxjax._core.formats.files import PathLike
from mxjax.context import cpu
from mxjax.io.augmentation import Augmentation
from mxjax.io.box_augmentation import BoxAugmentation
from mxjax.io.files import MXDataIter, part_of, require_shape, take_options, with_options
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host
from mxjax.ndarray.utils import load_to_cpu
from mxjax.recordio import MXRecordIO

__all__ = ["ImageRecordIter", "ImageRecordUInt8Iter", "ImageRecordInt8Iter", "ImageDetRecordIter"]


@dataclass(frozen=True, kw_only=True)
class _Normalization:
    """A value becomes `((value - mean) * contrast + illumination) * scale / std`."""

    mean_img: PathLike = ""
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    std_a: float = 1
    scale: float = 1
    max_random_contrast: float = 0
    max_random_illumination: float = 0

    def per_channel(self, name: str, channels: int) -> np.ndarray:
        return np.array([[[getattr(self, f"{name}_{color}")]] for color in "rgba"[:channels]], "float32")


class _Records:
    """The records of one or several files, by position."""

    def __init__(self, path: PathLike, index: PathLike) -> None:
        self.source = files.path_text(path)
        names = files.expand(path, passing_over=(".idx", ".lst"))
        require(not index or len(names) == 1, f"path_imgidx indexes one file, but {path} is {len(names)}")
        self._readers = [MXRecordIO(name, "r") for name in names]
        self._places = np.fromiter(
            (
                (file, offset)
                for file, name in enumerate(names)
                for offset in (recordio.load_index(index).values() if index else recordio.offsets(name))
            ),
            np.dtype(("int64", 2)),
        )

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, row: int) -> bytes:
        file, offset = self._places[row].tolist()
        return self._readers[file]._read_at(offset)


class ImageRecordIter(MXDataIter):
    """Batches of (channels, height, width) images with red first, from a `.rec` file.

    `path_imgrec` may also be a folder, or several names with `;` between them.

    It also takes the fields of `Augmentation`, and `mean_r`, `std_r`, `scale` and their kin. A `mean_img`
    file that does not exist is computed and saved. `shuffle` mixes the whole file, so the options for
    shuffling in chunks are only hints, as are `verbose` and `device_id`.
    """

    _default_dtype = "float32"
    _augmentation: Any = Augmentation

    @with_options
    def __init__(
        self,
        *,
        path_imgrec: PathLike,
        data_shape: Shape,
        path_imgidx: PathLike = "",
        path_imglist: PathLike = "",
        label_width: int = 1,
        dtype: Literal["float32", "uint8", "int8"] | None = None,
        shuffle: bool = False,
        mirror: bool = False,
        rand_mirror: bool = False,
        seed: int = 0,
        seed_aug: int | None = None,
        num_parts: int = 1,
        part_index: int = 0,
        preprocess_threads: int = 4,
        aug_seq: Literal["aug_default"] = "aug_default",
        shuffle_chunk_size: int = 0,
        shuffle_chunk_seed: int = 0,
        verbose: bool = True,
        device_id: int = 0,
        **others: Any,
    ) -> None:
        name = type(self).__name__
        self._augment = self._augmentation(**take_options(self._augmentation.__init__, others, name))
        self._norm = _Normalization(**(normalizing := take_options(_Normalization.__init__, others, name)))
        super().__init__(**others)
        require_shape("data_shape", data_shape)
        require(
            len(data_shape) == 3 and data_shape[0] in (1, 3, 4),
            f"data_shape must be (1, 3 or 4 channels, height, width), not {data_shape}",
        )
        self._shape, self._label_width, self._dtype = data_shape, label_width, dtype or self._default_dtype
        used = {"float32": "", "int8": "mean_", "uint8": "nothing"}[self._dtype]
        if unused := [option for option in normalizing if not option.startswith(used)]:
            warnings.warn(f"{name} does not apply {listed(unused)} to {self._dtype} data", stacklevel=3)
        self._flip_chance = 1.0 if mirror else 0.5 if rand_mirror else 0.0
        self._shuffler = np.random.default_rng(seed % 2**32) if shuffle else None
        self._seed, self._epoch = (seed if seed_aug is None else seed_aug) % 2**32, 0

        self._records = _Records(path_imgrec, path_imgidx)
        self._rows = part_of(len(self._records), num_parts, part_index)
        self._listed = text.load_image_list(path_imglist) if path_imglist else None
        self._pool = ThreadPoolExecutor(max(1, preprocess_threads))
        self._coming: dict[int, list[Future[Any]]] = {}
        self._prepare()
        self._start()

    def _prepare(self) -> None:
        channels, path = self._shape[0], self._norm.mean_img
        std = self._norm.per_channel("std", channels)
        require(std.all(), "std_r, std_g, std_b and std_a must not be 0")
        self._mean, self._gain = self._norm.per_channel("mean", channels), self._norm.scale / std
        if path and not os.path.exists(path) and len(self._rows):
            rng, total = np.random.default_rng(self._seed), np.zeros(self._shape)
            for row in self._rows:
                total += self._pixels(*self._record(row), rng)
            nd.save(path, {"mean_img": nd.array(total / len(self._rows), cpu())})
        if path:
            saved: Any = load_to_cpu(path)
            arrays = list(saved.values() if isinstance(saved, dict) else saved)
            require([x.shape for x in arrays] == [self._shape], f"{path} is not one array of {self._shape}")
            self._mean = arrays[0].asnumpy().astype("float32")

    def _record(self, row: int) -> tuple[recordio.IRHeader, bytes]:
        header, body = recordio.unpack(self._records[row])
        if self._listed is not None:
            require(header.id in self._listed, f"path_imglist lacks the image with id {header.id}")
            header = header._replace(label=self._listed[header.id][0])
        return header._replace(label=np.array(header.label, "float32", ndmin=1)), body

    def _decoded(self, header: recordio.IRHeader, body: bytes) -> np.ndarray:
        source = f"the image with id {header.id} in {self._records.source}"
        return images.decode(body, self._shape[0], source, upright=True)

    def _pixels(self, header: recordio.IRHeader, body: bytes, rng: np.random.Generator) -> np.ndarray:
        _, height, width = self._shape
        return self._augment(self._decoded(header, body), height, width, rng).transpose(2, 0, 1)

    def _label(self, header: recordio.IRHeader) -> np.ndarray:
        require(
            len(header.label) == self._label_width,
            f"the image with id {header.id} has {len(header.label)} labels, "
            f"but label_width is {self._label_width}",
        )
        return header.label[0] if self._label_width == 1 else header.label

    def _normalized(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._dtype != "float32":
            return pixels if self._dtype == "uint8" else (pixels - self._mean.round()).clip(-128, 127)
        contrast, light = self._norm.max_random_contrast, self._norm.max_random_illumination
        values = pixels.astype("float32", order="C")
        values -= self._mean
        if contrast or light:
            values = values * rng.uniform(1 - contrast, 1 + contrast) + rng.uniform(-light, light)
        values *= self._gain
        return values

    def _example(self, row: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray, int]:
        # Each example has its own random numbers, so that the threads' timing changes nothing.
        rng, (header, body) = np.random.default_rng(seed), self._record(row)
        values = self._normalized(self._pixels(header, body, rng), rng)
        flipped = rng.random() < self._flip_chance
        return values[..., ::-1] if flipped else values, self._label(header), header.id

    def _order(self) -> np.ndarray:
        return self._shuffler.permutation(self._rows) if self._shuffler else self._rows

    def reset(self) -> None:
        for futures in self._coming.values():
            for future in futures:
                future.cancel()
        self._coming, self._epoch = {}, self._epoch + 1
        super().reset()

    def _load(self, step: int) -> tuple[NDArray, NDArray, np.ndarray]:
        self._coming.pop(step - 1, None)
        for ahead in range(step, min(step + 2, len(self._plan))):
            if ahead not in self._coming:
                self._coming[ahead] = [
                    self._pool.submit(self._example, row, [self._seed, self._epoch, ahead, place])
                    for place, row in enumerate(self._plan[ahead])
                ]
        data, labels, ids = zip(*(future.result() for future in self._coming[step]))
        batch = np.stack(data, dtype=self._dtype, casting="unsafe")
        return from_host(batch, cpu()), from_host(np.stack(labels), cpu()), np.array(ids, "uint64")


class ImageRecordUInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with the pixels left as bytes."""

    _default_dtype = "uint8"


class ImageRecordInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with the pixels, less their mean, limited to int8."""

    _default_dtype = "int8"


class ImageDetRecordIter(ImageRecordIter):
    """Batches of images with boxes. It takes the fields of `BoxAugmentation`, not those of `Augmentation`.

    A label is the image's (channels, height, width), a length, that many labels, and then padding.
    An image that is smaller than `data_shape` lies at the top left, on black.
    """

    _augmentation = BoxAugmentation

    @with_options
    def __init__(
        self,
        *,
        label_width: int = -1,
        label_pad_width: int = 0,
        label_pad_value: float = -1,
        rand_mirror_prob: float = 0,
        resize_mode: Literal["force", "shrink", "fit"] = "force",
        aug_seq: Literal["det_aug_default"] = "det_aug_default",
        **others: Any,
    ) -> None:
        self._padding = label_pad_width, label_pad_value
        if unused := [name for name in ("mirror", "rand_mirror") if name in others]:
            warnings.warn(
                f"ImageDetRecordIter has rand_mirror_prob, and ignores {listed(unused)}", stacklevel=3
            )
        # Here a std of 0 means none.
        kept = {name: x for name, x in others.items() if not (name.startswith("std_") and not float(x))}
        super().__init__(
            label_width=label_width, rand_mirror_prob=rand_mirror_prob, resize_mode=resize_mode, **kept
        )

    def _prepare(self) -> None:
        lengths = {len(self._record(row)[0].label) for row in self._rows}
        longest, (width, value) = max(lengths, default=0), self._padding
        require(
            self._label_width <= 0 or lengths <= {self._label_width},
            f"label_width is {self._label_width}, but there are {listed(map(str, sorted(lengths)))} labels",
        )
        require(not 0 < width < longest, f"label_pad_width is {width}, but a record has {longest} labels")
        self._blank = np.full(4 + max(width, longest), value, "float32")
        super()._prepare()

    def _augmented(
        self, header: recordio.IRHeader, body: bytes, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        boxes = recordio.boxes(header.label)
        image, kept = self._augment(self._decoded(header, body), boxes, *self._shape[1:], rng)
        (height, width, channels), labels = image.shape, [*header.label[: -boxes.size], *kept.ravel()]
        pixels, label = np.zeros(self._shape, "uint8"), self._blank.copy()
        pixels[:, :height, :width] = image.transpose(2, 0, 1)
        label[: 4 + len(labels)] = [channels, height, width, len(labels), *labels]
        return pixels, label

    def _pixels(self, header: recordio.IRHeader, body: bytes, rng: np.random.Generator) -> np.ndarray:
        return self._augmented(header, body, rng)[0]

    def _example(self, row: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray, int]:
        rng, (header, body) = np.random.default_rng(seed), self._record(row)
        pixels, label = self._augmented(header, body, rng)
        return self._normalized(pixels, rng), label, header.id
