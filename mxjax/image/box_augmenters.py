"""Augmenters of an image with its boxes.

A label has a row (class, left, top, right, bottom, ...) for each object, in fractions of the image.
"""

import math
import random
from typing import Any

import numpy as np

from mxjax._core.errors import require
from mxjax.base import BadTypeError, BadValueError, _as_list
from mxjax.image.augmenters import Augmenter, Described, ForceResizeAug, ResizeAug, color_augmenters
from mxjax.image.pixels import copyMakeBorder, fixed_crop, like
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import to_host

__all__ = [
    "DetAugmenter",
    "DetBorrowAug",
    "DetRandomSelectAug",
    "DetHorizontalFlipAug",
    "DetRandomCropAug",
    "DetRandomPadAug",
    "CreateMultiRandCropAugmenter",
    "CreateDetAugmenter",
]

Labelled = tuple[NDArray, np.ndarray]


class DetAugmenter(Described):
    """The base of these augmenters. The keyword arguments are the settings that `dumps` lists."""

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class DetBorrowAug(DetAugmenter):
    """Applies an `Augmenter` that does not move the boxes."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise BadTypeError(f"DetBorrowAug takes an Augmenter, not {type(augmenter).__name__}")
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of `aug_list`, or with the chance `skip_prob` none."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__(skip_prob=skip_prob)
        self.aug_list, self.skip_prob = _as_list(aug_list), skip_prob
        if not all(isinstance(each, DetAugmenter) for each in self.aug_list):
            raise BadValueError("aug_list must hold only DetAugmenters")

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [each.dumps() for each in self.aug_list]]

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        skips = random.random() < self.skip_prob or not self.aug_list
        return (src, label) if skips else random.choice(self.aug_list)(src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """Mirrors with the chance `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        if random.random() >= self.p:
            return src, label
        mirrored = label.copy()
        mirrored[:, [1, 3]] = 1 - label[:, [3, 1]]
        return like(src, to_host(src)[:, ::-1]), mirrored


def _range(name: str, given: Any) -> tuple[float, float]:
    low, high = given if np.iterable(given) else (given, given)
    require(0 <= low <= high and high > 0, f"{name} must be a positive number or range, not {given}")
    return low, high


def _areas(label: np.ndarray) -> np.ndarray:
    return np.maximum(label[:, 3:5] - label[:, 1:3], 0).prod(axis=1)


def _seen_from(label: np.ndarray, window: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The boxes of an image of `size`, in fractions of a window (left, top, width, height) in its pixels."""
    moved = label.copy()
    moved[:, 1:5] = (label[:, 1:5] * np.tile(size, 2) - np.tile(window[:2], 2)) / np.tile(window[2:], 2)
    return moved


class _Reframing(DetAugmenter):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.aspect_ratio_range = _range("aspect_ratio_range", settings["aspect_ratio_range"])
        self.area_range = _range("area_range", settings["area_range"])
        self.max_attempts = settings["max_attempts"]

    def _random_size(self, size: np.ndarray, shares: tuple[float, float]) -> np.ndarray:
        area, aspect = random.uniform(*shares) * size.prod(), random.uniform(*self.aspect_ratio_range)
        return np.array([round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))])


class DetRandomCropAug(_Reframing):
    """Cuts out a random part that holds more than `min_object_covered` of each object that it touches.

    Objects with at most `min_eject_coverage` inside are dropped. After `max_attempts`, nothing is cut.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )
        self.min_object_covered, self.min_eject_coverage = min_object_covered, min_eject_coverage

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        size = np.array(src.shape[1::-1])
        for _ in range(self.max_attempts):
            part = self._random_size(size, (self.area_range[0], min(self.area_range[1], 1)))
            if (part > size).any() or part.prod() < 2:
                continue
            window = np.array([*(random.randint(0, spare) for spare in size - part), *part])
            moved = _seen_from(label, window, size)
            whole = np.maximum(_areas(moved), 1e-12)
            moved[:, 1:5] = moved[:, 1:5].clip(0, 1)
            covered = _areas(moved) / whole
            kept = covered > self.min_eject_coverage
            if kept.any() and (covered[covered > 0] > self.min_object_covered).all():
                return fixed_crop(src, *window), moved[kept]
        return src, label


class DetRandomPadAug(_Reframing):
    """Puts the image at a random place on a larger canvas of the color `pad_val`."""

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        super().__init__(
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            max_attempts=max_attempts,
            pad_val=pad_val,
        )
        self.pad_val = pad_val

    def __call__(self, src: NDArray, label: np.ndarray) -> Labelled:
        size = np.array(src.shape[1::-1])
        for _ in range(self.max_attempts):
            canvas = self._random_size(size, self.area_range)
            if (canvas - size >= 2).all():
                corner = np.array([random.randint(0, spare) for spare in canvas - size])
                (left, top), (right, bottom) = corner, canvas - size - corner
                padded = copyMakeBorder(
                    src, top, bottom, left, right, values=np.resize(self.pad_val, src.shape[2])
                )
                return padded, _seen_from(label, np.array([*-corner, *canvas]), size)
        return src, label


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A random choice among crops. Each setting is one for all, or a list with one for each."""
    given = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    settings = [each if isinstance(each, list) else [each] for each in given]
    count = max(map(len, settings))
    require(all(len(each) in (1, count) for each in settings), "the lists of settings differ in length")
    crops = [DetRandomCropAug(*(each[i % len(each)] for each in settings)) for i in range(count)]
    return DetRandomSelectAug(crops, skip_prob)


def CreateDetAugmenter(
    data_shape: tuple[int, ...],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: int = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """The usual augmenters for (channels, height, width). `rand_crop` and `rand_pad` are chances."""
    steps: list[DetAugmenter] = [DetBorrowAug(ResizeAug(resize, inter_method))] if resize > 0 else []
    if rand_crop > 0:
        settings = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        steps.append(CreateMultiRandCropAugmenter(*settings, skip_prob=1 - rand_crop))
    if rand_mirror:
        steps.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0 and area_range[1] > 1:
        pad = DetRandomPadAug(aspect_ratio_range, (1.0, area_range[1]), max_attempts, pad_val)
        steps.append(DetRandomSelectAug([pad], 1 - rand_pad))
    colors = color_augmenters(mean, std, (brightness, contrast, saturation), hue, pca_noise, rand_gray)
    return [
        *steps,
        *map(DetBorrowAug, [ForceResizeAug((data_shape[2], data_shape[1]), inter_method), *colors]),
    ]
