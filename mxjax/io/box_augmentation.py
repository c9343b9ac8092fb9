"""What `ImageDetRecordIter` does to each image and its boxes, in NumPy.

A box is a row (class, left, top, right, bottom, ...), with its sides as shares of the image's.
"""

import math
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import require
from mxjax.io.augmentation import Resizing, shift_tone
from mxjax.ops import color_filters

Floats = tuple[float, ...]
_MEASURES = ("overlaps", "sample_coverages", "object_coverages")
_LEAST_PAD_SCALE = 1.05


@dataclass(frozen=True, kw_only=True)
class BoxAugmentation(Resizing):
    """The options that change an image. They apply in this order: resize, colors, mirror, pad, crop, fit.

    Each `*_crop_*` option has a value for each of `num_crop_sampler` samplers, or one for all.
    """

    fill_value: int = 127
    random_hue_prob: float = 0
    max_random_hue: int = 0
    random_saturation_prob: float = 0
    max_random_saturation: int = 0
    random_illumination_prob: float = 0
    max_random_illumination: int = 0
    random_contrast_prob: float = 0
    max_random_contrast: float = 0
    rand_mirror_prob: float = 0
    rand_pad_prob: float = 0
    max_pad_scale: float = 1
    rand_crop_prob: float = 0
    num_crop_sampler: int = 1
    min_crop_scales: Floats = (0,)
    max_crop_scales: Floats = (1,)
    min_crop_aspect_ratios: Floats = (1,)
    max_crop_aspect_ratios: Floats = (1,)
    min_crop_overlaps: Floats = (0,)
    max_crop_overlaps: Floats = (1,)
    min_crop_sample_coverages: Floats = (0,)
    max_crop_sample_coverages: Floats = (1,)
    min_crop_object_coverages: Floats = (0,)
    max_crop_object_coverages: Floats = (1,)
    max_crop_trials: Shape = (25,)
    crop_emit_mode: Literal["center", "overlap"] = "center"
    """A crop keeps the boxes whose centre it holds, or of which it holds over `emit_overlap_thresh`."""
    emit_overlap_thresh: float = 0.3
    resize_mode: Literal["force", "shrink", "fit"] = "force"
    """Stretch to the batch's size; or keep the proportions, and only shrink, or also enlarge."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (field.name for field in fields(self) if field.name.startswith(("min_crop", "max_crop"))):
            count = len(getattr(self, name))
            require(
                count in (1, self.num_crop_sampler),
                f"{name} has {count} values, but num_crop_sampler is {self.num_crop_sampler}",
            )
        for sampler in range(self.num_crop_sampler):
            for name in ("scales", "aspect_ratios", *_MEASURES):
                low, high = self._bounds(name, sampler)
                require(0 <= low <= high, f"min_crop_{name} and max_crop_{name} must rise from 0 or more")

    def __call__(
        self, image: np.ndarray, boxes: np.ndarray, height: int, width: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """An image of at most this size, and the boxes that are left in it."""
        image, boxes = self._recolored(self.resized_short(image, rng), rng), boxes.copy()
        if rng.random() < self.rand_mirror_prob:
            image, boxes[:, [1, 3]] = image[:, ::-1], 1 - boxes[:, [3, 1]]
        if rng.random() < self.rand_pad_prob:
            image, boxes = self._padded(image, boxes, rng)
        if rng.random() < self.rand_crop_prob:
            image, boxes = self._cropped(image, boxes, rng)
        if self.resize_mode != "force":
            old = image.shape[:2]
            scale = min(height / old[0], width / old[1], 1 if self.resize_mode == "shrink" else math.inf)
            height, width = (max(1, int(side * scale + 1e-6)) for side in old)
        return self.resized(image, height, width, rng), boxes

    def _recolored(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        hue, saturation, light, contrast = (
            rng.uniform(-1, 1) * getattr(self, f"max_random_{name}")
            if rng.random() < getattr(self, f"random_{name}_prob")
            else 0
            for name in ("hue", "saturation", "illumination", "contrast")
        )
        if not (hue or saturation or light or contrast):
            return image
        colors = image[..., :3].astype("float32")
        if hue and colors.shape[2] == 3:  # OpenCV's hues run up to 180, and MXNet stops at the ends
            old = _hue_in_turns(colors)
            colors = color_filters.hue(colors, np.clip(old + hue / 180, 0, 1) - old)
        if saturation or light:
            colors = shift_tone(colors, np.array([light, saturation], "float32") / 255)
        colors = (colors * (1 + contrast)).round().clip(0, 255)
        return np.concatenate([colors.astype("uint8"), image[..., 3:]], axis=2)

    def _padded(
        self, image: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        scale = rng.uniform(1, max(1, self.max_pad_scale))
        if scale < _LEAST_PAD_SCALE:
            return image, boxes
        old = np.array(image.shape[:2])
        new = (old * scale).astype(int)
        top, left = rng.integers(new - old + 1)
        canvas = np.full((*new, image.shape[2]), np.clip(self.fill_value, 0, 255), "uint8")
        canvas[top : top + old[0], left : left + old[1]] = image
        window = np.array([-left, -top, new[1] - left, new[0] - top]) / np.tile(old[::-1], 2)
        return canvas, _seen_through(window, boxes)

    def _bounds(self, name: str, sampler: int) -> tuple[float, float]:
        low, high = (getattr(self, f"{end}_crop_{name}") for end in ("min", "max"))
        return low[sampler % len(low)], high[sampler % len(high)]

    def _cropped(
        self, image: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first crop that suits its sampler and keeps a box, or else the whole image."""
        height, width = image.shape[:2]
        for sampler in rng.permutation(self.num_crop_sampler).tolist():
            for _ in range(self.max_crop_trials[sampler % len(self.max_crop_trials)]):
                window = self._window(sampler, width / height, rng)
                left, top = (window[:2] * [width, height]).astype(int)
                columns, rows = ((window[2:] - window[:2]) * [width, height]).astype(int)
                if rows and columns and (kept := self._kept(sampler, window, boxes[:, 1:5])).any():
                    return image[top : top + rows, left : left + columns], _seen_through(window, boxes[kept])
        return image, boxes

    def _window(self, sampler: int, image_aspect: float, rng: np.random.Generator) -> np.ndarray:
        scale = max(rng.uniform(*self._bounds("scales", sampler)), 1e-6)
        low, high = self._bounds("aspect_ratios", sampler)
        ends = max(low / image_aspect, scale**2), min(high / image_aspect, scale**-2)
        stretch = math.sqrt(rng.uniform(min(ends), max(ends)))
        size = np.minimum([scale * stretch, scale / stretch], 1)
        corner = rng.random(2) * (1 - size)
        return np.concatenate([corner, corner + size])

    def _kept(self, sampler: int, window: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """Which boxes a crop keeps. It keeps none unless some box is within all of the sampler's bounds."""
        starts, ends = corners[:, :2], corners[:, 2:]
        shared = (np.minimum(ends, window[2:]) - np.maximum(starts, window[:2])).clip(0).prod(1)
        own, areas = (window[2:] - window[:2]).prod(), (ends - starts).prod(1).clip(1e-12)
        suits = np.ones(len(corners), bool)
        for name, whole in zip(_MEASURES, (own + areas - shared, own, areas)):
            low, high = self._bounds(name, sampler)
            share = np.minimum(shared / whole, 1)
            suits &= (low <= share) & (share <= high)
        if self.crop_emit_mode == "overlap":
            return suits.any() & (shared / areas > self.emit_overlap_thresh)
        centres = (starts + ends) / 2
        return suits.any() & ((window[:2] <= centres) & (centres < window[2:])).all(1)


def _seen_through(window: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The boxes as shares of a window (left, top, right, bottom), and cut to it."""
    moved = boxes.copy()
    moved[:, 1:5] = ((boxes[:, 1:5] - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2)).clip(
        0, 1
    )
    return moved


def _hue_in_turns(colors: np.ndarray) -> np.ndarray:
    sixths, chroma = color_filters.hue_and_chroma(colors)
    return sixths / np.maximum(6 * chroma, 1e-6) % 1
