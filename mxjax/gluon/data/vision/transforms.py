"""Blocks that change images.

One image on the CPU is changed in NumPy, because each new size would compile a program. Batches, symbols
and arrays under autograd go through the `image` operators.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import image
from mxjax._core.eager.placement import as_dtype, host_copy
from mxjax._core.eager.seeds import next_generator
from mxjax._core.errors import require
from mxjax._core.frontend.modes import in_mode
from mxjax.base import BadValueError
from mxjax.context import cpu
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.nn import HybridSequential, Sequential
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, suits_host, to_host
from mxjax.ops import color_filters
from mxjax.ops.image_filters import resize_image, resized_shape
from mxjax.util import is_np_array

__all__ = [
    "Compose",
    "RandomApply",
    "Cast",
    "ToTensor",
    "Normalize",
    "Resize",
    "CropResize",
    "CenterCrop",
    "RandomResizedCrop",
    "Rotate",
    "RandomRotation",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomBrightness",
    "RandomContrast",
    "RandomSaturation",
    "RandomHue",
    "RandomColorJitter",
    "RandomLighting",
]


def _pair(size: Any) -> Any:
    return tuple(size) if np.iterable(size) else (size, size)


class _Transform(HybridBlock):
    def _on_host(self, x: np.ndarray) -> np.ndarray | None:
        """What `hybrid_forward` gives for one image. None leaves it to that, which also states any fault."""
        raise NotImplementedError

    def forward(self, x: Any, *args: Any) -> Any:
        overridden = type(self).hybrid_forward.__module__ != __name__
        on_host = suits_host(x) and x._is_numpy == is_np_array() and not overridden and not args
        changed = self._on_host(to_host(x)) if on_host else None
        return super().forward(x, *args) if changed is None else in_mode(from_host(changed, x.ctx))


class Compose(Sequential):
    """Applies transforms in turn."""

    def __init__(self, transforms: Sequence[Block]) -> None:
        super().__init__()
        # MXNet groups runs of hybrid blocks, which shows in the automatic names of later networks.
        for is_hybrid, run in itertools.groupby(transforms, lambda block: isinstance(block, HybridBlock)):
            blocks = list(run)
            if is_hybrid and len(blocks) > 1:
                group = HybridSequential()
                group.add(*blocks)
                blocks = [group]
            self.add(*blocks)

    def __getitem__(self, key: int | slice) -> Any:
        chosen: Any = list(self._children.values())[key]
        return Compose(chosen) if isinstance(key, slice) else chosen


class RandomApply(Sequential):
    """Applies a transform, such as a `Compose`, with the chance `p`."""

    def __init__(self, transforms: Callable[[Any], Any], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, x: Any) -> Any:
        return x if self.p < random.random() else self.transforms(x)


class Cast(_Transform):
    """Casts to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, self._dtype)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        return host_copy(x, as_dtype(self._dtype))


class ToTensor(_Transform):
    """From (height, width, channels) up to 255 to float32 (channels, height, width) up to 1, or a batch."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        return x.transpose(2, 0, 1).astype("float32", order="C") / np.float32(255)


class Normalize(_Transform):
    """`(x - mean) / std` after `ToTensor`, with one number for all channels or one for each."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = (tuple(to_host(each).ravel().tolist()) for each in (mean, std))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)

    def _on_host(self, x: np.ndarray) -> np.ndarray | None:
        if (
            x.dtype.kind != "f"
            or len(x) not in (1, 3)
            or not {len(self._mean), len(self._std)} <= {1, len(x)}
        ):
            return None
        wide = np.promote_types(x.dtype, "float32")
        mean, std = (np.array(each, wide)[:, None, None] for each in (self._mean, self._std))
        return ((x - mean) / std).astype(x.dtype, copy=False)


class Resize(_Transform):
    """Resizes to (width, height) or a square, or with `keep_ratio` the shorter side to one length."""

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(x, size=self._size, keep_ratio=self._keep, interp=self._interpolation)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        size = tuple(map(int, np.ravel(self._size)))
        return resize_image(x, *resized_shape(x.shape[:2], size, self._keep), self._interpolation)


class CropResize(_Transform):
    """Cuts out the rectangle whose top left pixel is (`x`, `y`), and resizes it if `size` is given."""

    def __init__(
        self, x: int, y: int, width: int, height: int, size: Any = None, interpolation: int | None = None
    ) -> None:
        super().__init__()
        self._x, self._y, self._width, self._height = x, y, width, height
        self._size, self._interpolation = size, 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        part = F.image.crop(x, x=self._x, y=self._y, width=self._width, height=self._height)
        return F.image.resize(part, size=self._size, interp=self._interpolation) if self._size else part

    def _on_host(self, x: np.ndarray) -> np.ndarray | None:
        part = x[self._y :, self._x :][: self._height, : self._width]
        if min(self._x, self._y) < 0 or not part.size or part.shape[:2] != (self._height, self._width):
            return None
        if not self._size:
            return part
        size = tuple(map(int, np.ravel(self._size)))
        return resize_image(part, *resized_shape(part.shape[:2], size, False), self._interpolation)


class CenterCrop(Block):
    """Cuts out the middle (width, height) or square. From too small an image, a smaller part is enlarged."""

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """Cuts out a part with a share `scale` of the area and the aspect `ratio`, and resizes it to `size`."""

    def __init__(
        self, size: Any, scale: Any = (0.08, 1.0), ratio: Any = (3 / 4, 4 / 3), interpolation: int = 1
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.random_size_crop(x, *self._args)[0]


class Rotate(Block):
    """Applies `image.imrotate`, after `ToTensor`."""

    def __init__(self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: NDArray) -> NDArray:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """Applies `image.random_rotate` with the chance `rotate_with_proba`, after `ToTensor`."""

    def __init__(
        self,
        angle_limits: tuple[float, float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if angle_limits[0] >= angle_limits[1]:
            raise BadValueError(f"angle_limits must be a lower and a higher angle, not {angle_limits}")
        if not 0 <= rotate_with_proba <= 1:
            raise BadValueError(f"rotate_with_proba must be from 0 to 1, not {rotate_with_proba}")
        self._args, self._rotate_with_proba = (angle_limits, zoom_in, zoom_out), rotate_with_proba

    def forward(self, x: NDArray) -> NDArray:
        return x if np.random.random() > self._rotate_with_proba else image.random_rotate(x, *self._args)


class _RandomFlip(_Transform):
    _axis: int

    def __init__(self) -> None:
        super().__init__()

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        return np.flip(x, self._axis) if next_generator(cpu()).random() < 0.5 else x


class RandomFlipLeftRight(_RandomFlip):
    """Reverses the columns, half of the time."""

    _axis = 1

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(_RandomFlip):
    """Reverses the rows, half of the time."""

    _axis = 0

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_top_bottom(x)


class _ColorChange(_Transform):
    def _changes(self, rng: np.random.Generator) -> list[tuple[Callable[..., Any], Any]]:
        """Functions of `color_filters`, each with its amount."""
        raise NotImplementedError

    def _on_host(self, x: np.ndarray) -> np.ndarray | None:
        if x.shape[2] not in (1, 3):
            return None
        wide = np.promote_types(x.dtype, "float32")
        for change, amount in self._changes(next_generator(cpu())):
            changed = change(x.astype(wide), np.asarray(amount, wide))
            x = host_copy(changed.clip(0, 255) if x.dtype == np.uint8 else changed, x.dtype)
        return x


class _RandomFactor(_ColorChange):
    _change: str

    def __init__(self, spread: float) -> None:
        super().__init__()
        require(spread >= 0, f"{self._change} must not be negative, but is {spread}")
        self._args = max(0, 1 - spread), 1 + spread

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        low, high = self._args
        return getattr(F.image, f"random_{self._change}")(x, min_factor=low, max_factor=high)

    def _changes(self, rng: np.random.Generator) -> list[tuple[Callable[..., Any], Any]]:
        return [(getattr(color_filters, self._change), rng.uniform(*self._args))]


class RandomBrightness(_RandomFactor):
    """Multiplies by a random factor within `brightness` of 1."""

    _change = "brightness"

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness)


class RandomContrast(_RandomFactor):
    """Multiplies the distance from the image's mean grey by a random factor within `contrast` of 1."""

    _change = "contrast"

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast)


class RandomSaturation(_RandomFactor):
    """Multiplies the distance from each pixel's grey by a random factor within `saturation` of 1."""

    _change = "saturation"

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation)


class RandomHue(_RandomFactor):
    """Rotates the hues by up to `hue` turns either way."""

    _change = "hue"

    def __init__(self, hue: float) -> None:
        super().__init__(hue)


class RandomColorJitter(_ColorChange):
    """Changes brightness, contrast, saturation and hue at random, and in a random order."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._spreads = {"brightness": brightness, "contrast": contrast, "saturation": saturation, "hue": hue}

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_color_jitter(x, **self._spreads)

    def _changes(self, rng: np.random.Generator) -> list[tuple[Callable[..., Any], Any]]:
        changes = [
            (getattr(color_filters, name), 1 + rng.uniform(-spread, spread))  # a whole turn changes no hue
            for name, spread in self._spreads.items()
            if spread > 0
        ]
        return [changes[i] for i in rng.permutation(len(changes))]


class RandomLighting(_ColorChange):
    """Adds ImageNet's principal colors, times normal noise with the deviation `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_lighting(x, alpha_std=self._alpha)

    def _changes(self, rng: np.random.Generator) -> list[tuple[Callable[..., Any], Any]]:
        return [(color_filters.lighting, rng.normal(0, self._alpha, 3))]
