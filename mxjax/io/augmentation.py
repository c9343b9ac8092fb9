"""What `ImageRecordIter` does to each image, in NumPy. Images are (height, width, channels) bytes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which imports its parts on first use

from mxjax._core.arrays import Shape
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Attribute
from mxjax.ops import color_filters
from mxjax.ops.image_filters import AUTOMATIC, RANDOM, automatic_interp, resize_image, resized_shape


@dataclass(frozen=True, kw_only=True)
class Resizing:
    """`resize` is the length of the shorter side, before any other change."""

    resize: int = -1
    inter_method: int = 1

    def __post_init__(self) -> None:
        require(
            self.inter_method in (*range(5), AUTOMATIC, RANDOM),
            f"inter_method must be 0 to 4, 9 or 10, not {self.inter_method}",
        )

    def resized(self, image: np.ndarray, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        interp = int(rng.integers(5)) if self.inter_method == RANDOM else self.inter_method
        interp = (
            automatic_interp(image.shape[0], image.shape[1], height, width) if interp == AUTOMATIC else interp
        )
        return resize_image(image, height, width, interp)

    def resized_short(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.resize <= 0:
            return image
        height, width = resized_shape(image.shape[:2], (self.resize,), True)
        return self.resized(image, height, width, rng)


@dataclass(frozen=True, kw_only=True)
class Augmentation(Resizing):
    """The options that change an image. They apply in this order: resize, warp, pad, crop, colors."""

    fill_value: int = 255
    rotate: int = -1
    rotate_list: str = ""
    """Angles to choose from, as in "90,180"."""
    max_rotate_angle: int = 0
    max_shear_ratio: float = 0
    min_random_scale: float = 1
    max_random_scale: float = 1
    min_aspect_ratio: float | None = None
    max_aspect_ratio: float = 0
    min_img_size: float = 0
    max_img_size: float = 1e10
    pad: int = 0
    rand_crop: bool = False
    random_resized_crop: bool = False
    min_random_area: float = 1
    max_random_area: float = 1
    min_crop_size: int = -1
    max_crop_size: int = -1
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    random_h: int = 0
    random_s: int = 0
    random_l: int = 0
    pca_noise: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        scales = (self.min_random_scale, self.max_random_scale) != (1, 1)
        require(
            not (self.random_resized_crop and (self.rand_crop or scales or self.max_crop_size != -1)),
            "random_resized_crop excludes rand_crop, the crop sizes and the random scales",
        )
        require(
            self.min_crop_size == self.max_crop_size == -1 or 0 < self.min_crop_size <= self.max_crop_size,
            "min_crop_size and max_crop_size must both be given, and in order",
        )

    def __call__(self, image: np.ndarray, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        image = self._warped(self.resized_short(image, rng), rng)
        if self.pad > 0:
            image = np.pad(image, [(self.pad, self.pad)] * 2 + [(0, 0)], constant_values=self.fill_value)
        return self._recolored(self._cropped(image, height, width, rng), rng)

    def _aspects(self) -> tuple[float, float]:
        if self.min_aspect_ratio is None:
            return 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        return self.min_aspect_ratio, self.max_aspect_ratio

    def _degrees(self, rng: np.random.Generator) -> int:
        if self.rotate_list.strip("()[] "):
            angles = Attribute.from_annotation("rotate_list", Shape, ())
            return rng.choice(angles.parse(f"({self.rotate_list.strip('()[]')})"))
        if self.rotate > 0:
            return self.rotate
        limit = self.max_rotate_angle
        return int(rng.integers(-limit, limit + 1)) if limit else 0

    def _warped(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Scaled, sheared and turned about its centre."""
        angle = math.radians(self._degrees(rng))
        shear = rng.uniform(-self.max_shear_ratio, self.max_shear_ratio)
        scale = rng.uniform(self.min_random_scale, self.max_random_scale)
        aspect = 1 if self.random_resized_crop else rng.uniform(*self._aspects())
        if (angle, shear, scale, aspect, self.min_img_size, self.max_img_size) == (0, 0, 1, 1, 0, 1e10):
            return image
        old, cos, sin = np.array(image.shape[:2]), math.cos(angle), math.sin(angle)
        new = np.clip(old * scale, max(self.min_img_size, 1), self.max_img_size).astype(int)
        stretch = np.diag([aspect, 1]) * 2 * scale / (1 + aspect)
        back = np.linalg.inv(stretch @ np.array([[1, 0], [shear, 1]]) @ np.array([[cos, -sin], [sin, cos]]))
        offset, order = (old - back @ new) / 2, min(self.inter_method, 1)
        planes = [
            scipy.ndimage.affine_transform(
                plane, back, offset, tuple(new), order=order, mode="grid-constant", cval=self.fill_value
            )
            for plane in np.moveaxis(image, 2, 0)
        ]
        return np.stack(planes, axis=2)

    def _cropped(self, image: np.ndarray, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        def cut(rows: int, columns: int, anywhere: bool) -> np.ndarray:
            spare = image.shape[0] - rows, image.shape[1] - columns
            top, left = (rng.integers(n + 1) if anywhere else n // 2 for n in spare)
            part = image[top : top + rows, left : left + columns]
            return part if (rows, columns) == (height, width) else self.resized(part, height, width, rng)

        if (
            self.random_resized_crop
            and (self.min_random_area, self.max_random_area, *self._aspects()) != (1,) * 4
        ):
            for _ in range(10):
                area = image[..., 0].size * rng.uniform(self.min_random_area, self.max_random_area)
                aspect = rng.uniform(*self._aspects()) ** rng.choice([-1, 1])
                rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
                if 0 < rows <= image.shape[0] and 0 < columns <= image.shape[1]:
                    return cut(rows, columns, True)
        elif self.max_crop_size > 0:
            require(
                min(image.shape[:2]) >= self.max_crop_size,
                f"an image of shape {image.shape} is smaller than max_crop_size, {self.max_crop_size}",
            )
            side = int(rng.integers(self.min_crop_size, self.max_crop_size + 1))
            return cut(side, side, self.rand_crop)
        if image.shape[0] < height:
            image = self.resized(image, height, image.shape[1] * height // image.shape[0], rng)
        if image.shape[1] < width:
            image = self.resized(image, image.shape[0] * width // image.shape[1], width, rng)
        return cut(height, width, self.rand_crop)

    def _recolored(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        spreads = {
            color_filters.brightness: self.brightness,
            color_filters.contrast: self.contrast,
            color_filters.saturation: self.saturation,
        }
        changes: list[Any] = [(change, 1 + rng.uniform(-by, by)) for change, by in spreads.items() if by > 0]
        rng.shuffle(changes)
        if self.random_h:  # OpenCV's hues run up to 180
            changes.append((color_filters.hue, rng.uniform(-self.random_h, self.random_h) / 180))
        if self.random_s or self.random_l:
            changes.append((shift_tone, rng.uniform(-1, 1, 2) * [self.random_l, self.random_s] / 255))
        if self.pca_noise > 0:
            changes.append((color_filters.lighting, rng.normal(0, self.pca_noise, 3)))
        if not changes:
            return image
        colors = image[..., :3].astype("float32")
        for change, amount in changes:
            colors = change(colors, np.float32(amount)).clip(0, 255)
        return np.concatenate([colors.round().astype("uint8"), image[..., 3:]], axis=2)


def shift_tone(image: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Add to the lightness and the saturation of the HLS model, both of which run from 0 to 1."""
    high, low = image.max(axis=2, keepdims=True), image.min(axis=2, keepdims=True)
    light, chroma = (high + low) / 2, np.maximum(high - low, 1e-6)
    saturation = np.clip(chroma / np.maximum(255 - abs(2 * light - 255), 1e-6) + shifts[1], 0, 1)
    new_light = np.clip(light + 255 * shifts[0], 0, 255)
    return new_light + (image - light) / chroma * saturation * (255 - abs(2 * new_light - 255))
