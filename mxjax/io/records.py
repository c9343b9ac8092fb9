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
    """Batches of decoded and augmented images from a RecordIO file.

    The data are (batch_size, channels, height, width), with red first, and run from 0 to 255 unless they are
    normalized. By default an image is cropped at its centre, not resized; one that is too small is enlarged
    first. Further keywords change each image, in this order:

    - `resize` is the new length of the shorter side. `inter_method` is OpenCV's code: 0 nearest, 1 bilinear
      (the default), 2 bicubic, 3 area, 4 Lanczos, 9 by the sizes, or 10 at random.
    - The image is turned by one of the angles in `rotate_list`, such as "90,180", or else by `rotate`
      degrees, or else by up to `max_rotate_angle` either way. It is sheared by up to `max_shear_ratio`, and
      scaled by a factor from `min_random_scale` to `max_random_scale`, with its sides kept from
      `min_img_size` to `max_img_size`. It is stretched by a ratio from `min_aspect_ratio` to
      `max_aspect_ratio`, or without the first, within `max_aspect_ratio` of 1.
    - `pad` adds so many pixels on each side. They, and empty corners, get `fill_value` (255).
    - `rand_crop` crops at a random place. With `min_crop_size` and `max_crop_size`, a square of a size
      between them is cropped and resized. `random_resized_crop` instead takes a share of the area from
      `min_random_area` to `max_random_area`, and applies the aspect ratios to that crop.
    - `brightness`, `contrast` and `saturation` each scale by a random factor within that much of 1.
      `random_h` (of 180), `random_s` and `random_l` (of 255) are the greatest shifts of hue, saturation and
      lightness. `pca_noise` is the deviation of AlexNet's lighting noise.
    - A value becomes `((value - mean) * contrast + illumination) * scale / std`. `mean_r`, `mean_g`, `mean_b`
      and `mean_a` give the mean, and `std_r` and its kin the deviation. `mean_img` is a file with a mean
      image instead, which is computed and saved if it does not exist. The contrast is within
      `max_random_contrast` of 1, and the illumination within `max_random_illumination` of 0.

    Args:
        path_imgrec: The `.rec` file, a folder of them, or several names with `;` between them.
        data_shape: The (channels, height, width) of one image, with 1, 3 or 4 channels.
        path_imgidx: The `.idx` file of a single `.rec` file. Only the records that it lists are read.
        path_imglist: A `.lst` file, whose labels replace those of the records with the same ids.
        label_width: The number of labels of each image. With 1, a batch's labels are (batch_size,).
        dtype: That of the data, by default float32. uint8 is not normalized, and int8 only loses the mean.
        shuffle: Mix the whole file anew for each epoch.
        mirror: Flip every image left to right.
        rand_mirror: Flip each with a probability of one half.
        seed: Decides the order, and without `seed_aug` the random changes too.
        seed_aug: Decides the random changes.
        num_parts: Split the examples into this many runs, as for so many workers.
        part_index: Which of those runs to read, from 0.
        preprocess_threads: The number of threads that decode. It changes no result.
        aug_seq: Only "aug_default".
        shuffle_chunk_size: A hint that changes nothing, as `shuffle` mixes the whole file.
        shuffle_chunk_seed: Another such hint.
        verbose: Another such hint.
        device_id: Another such hint.
        **others: The keywords above, and `batch_size` and the other options of `MXDataIter`.

    Examples:
        >>> writer = mx.recordio.MXRecordIO("images.rec", "w")
        >>> header, pixels = mx.recordio.IRHeader(0, 7, 0, 0), np.full((8, 8, 3), 200, "uint8")
        >>> writer.write(mx.recordio.pack_img(header, pixels, img_fmt=".png"))
        >>> writer.close()
        >>> batches = mx.io.ImageRecordIter(
        ...     path_imgrec="images.rec", data_shape=(3, 4, 4), batch_size=1, mean_r=50
        ... )
        >>> batch = batches.next()
        >>> batch.data[0][0, :, 0, 0].asnumpy().tolist(), batch.label[0].asnumpy().tolist()
        ([150.0, 200.0, 200.0], [7.0])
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
    """`ImageRecordIter` with the pixels left as bytes.

    Options of normalization, such as `mean_r`, are not applied, and warn.

    Examples:
        >>> writer = mx.recordio.MXRecordIO("images.rec", "w")
        >>> header, pixels = mx.recordio.IRHeader(0, 7, 0, 0), np.full((8, 8, 3), 200, "uint8")
        >>> writer.write(mx.recordio.pack_img(header, pixels, img_fmt=".png"))
        >>> writer.close()
        >>> batches = mx.io.ImageRecordUInt8Iter(
        ...     path_imgrec="images.rec", data_shape=(3, 4, 4), batch_size=1
        ... )
        >>> batch = batches.next()
        >>> batch.data[0][0, :, 0, 0].asnumpy().tolist()
        [200, 200, 200]
    """

    _default_dtype = "uint8"


class ImageRecordInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with the pixels, less their mean, limited to int8.

    The other options of normalization, such as `std_r` and `scale`, are not applied, and warn.

    Examples:
        >>> writer = mx.recordio.MXRecordIO("images.rec", "w")
        >>> header, pixels = mx.recordio.IRHeader(0, 7, 0, 0), np.full((8, 8, 3), 200, "uint8")
        >>> writer.write(mx.recordio.pack_img(header, pixels, img_fmt=".png"))
        >>> writer.close()
        >>> batches = mx.io.ImageRecordInt8Iter(
        ...     path_imgrec="images.rec", data_shape=(3, 4, 4), batch_size=1, mean_r=128
        ... )
        >>> batch = batches.next()
        >>> batch.data[0][0, :, 0, 0].asnumpy().tolist()
        [72, 127, 127]
    """

    _default_dtype = "int8"


class ImageDetRecordIter(ImageRecordIter):
    """Batches of images with their boxes, from a RecordIO file.

    A stored label is its header's length, a row's length, the rest of the header, and then a row (class,
    left, top, right, bottom, ...) for each box, with the sides as shares of the image's. A batch's label is
    the image's (channels, height, width), a length, that many labels in the stored form, and then padding.

    The files, the order and the normalization are as for `ImageRecordIter`, but other keywords change each
    image and its boxes, in this order:

    - `resize` and `inter_method` are as there.
    - With the probability `random_hue_prob`, the hue shifts by up to `max_random_hue`. There are such pairs
      for `saturation`, `illumination` and `contrast` too.
    - After the flip, with the probability `rand_pad_prob`, the image is put on a canvas of `fill_value` (127)
      that is up to `max_pad_scale` times as wide and high.
    - With the probability `rand_crop_prob`, `num_crop_sampler` samplers each try up to `max_crop_trials`
      crops, until one suits. `min_crop_scales` and `max_crop_scales` bound its size, and such pairs for
      `aspect_ratios` its proportions. Those for `overlaps`, `sample_coverages` and `object_coverages` bound
      the area that it shares with some box, as a share of their union, of the crop and of the box. Each has a
      value for each sampler, or one for all.
    - A crop keeps the boxes whose centre it holds, or with `crop_emit_mode="overlap"`, of which it holds more
      than `emit_overlap_thresh`.

    Args:
        label_width: The length that every stored label must have, or -1 for any.
        label_pad_width: The length to which stored labels are padded. 0 takes the longest.
        label_pad_value: What they are padded with.
        rand_mirror_prob: The probability of a flip from left to right. `mirror` and `rand_mirror` are unused.
        resize_mode: "force" stretches to `data_shape`. "shrink" and "fit" keep the proportions, and "fit"
            also enlarges. An image that is then smaller lies at the top left, on black.
        aug_seq: Only "det_aug_default".
        **others: The keywords above, and `path_imgrec`, `data_shape`, `batch_size` and the like.

    Examples:
        >>> writer = mx.recordio.MXRecordIO("images.rec", "w")
        >>> labels = [2, 5, 1, 0, 0, 0.5, 0.5]  # a header, and one box of class 1
        >>> header, pixels = mx.recordio.IRHeader(0, labels, 0, 0), np.full((8, 8, 3), 200, "uint8")
        >>> writer.write(mx.recordio.pack_img(header, pixels, img_fmt=".png"))
        >>> writer.close()
        >>> batches = mx.io.ImageDetRecordIter(
        ...     path_imgrec="images.rec", data_shape=(3, 4, 4), batch_size=1
        ... )
        >>> batch = batches.next()
        >>> batch.label[0].asnumpy().tolist()
        [[3.0, 4.0, 4.0, 7.0, 2.0, 5.0, 1.0, 0.0, 0.0, 0.5, 0.5]]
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
