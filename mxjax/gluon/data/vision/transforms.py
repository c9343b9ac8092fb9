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
    """Applies transforms in turn.

    Pass it to a data set's `transform_first`. Most transforms take (H, W, C) images, and go before
    `ToTensor`. `Normalize` and the rotations go after it.

    Args:
        transforms: A list of blocks, each of which gets the output of the one before.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> prepare = transforms.Compose([transforms.Resize(4), transforms.ToTensor()])
        >>> prepare(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (3, 4, 4)
    """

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
    """Applies a transform to some images, and leaves the others as they are.

    Args:
        transforms: One transform, such as a `Compose`; not a list.
        p: The probability of applying it. Python's `random` decides.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomApply(transforms.Resize(4), p=1)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (4, 4, 3)
    """

    def __init__(self, transforms: Callable[[Any], Any], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, x: Any) -> Any:
        return x if self.p < random.random() else self.transforms(x)


class Cast(_Transform):
    """Converts to another dtype, without rescaling.

    Args:
        dtype: The output's dtype, or its name.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.Cast("float32")(nd.full((1, 1, 3), 255, dtype="uint8")).asnumpy().tolist()
        [[[255.0, 255.0, 255.0]]]
    """

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, self._dtype)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        return host_copy(x, as_dtype(self._dtype))


class ToTensor(_Transform):
    """Puts the channels first, and divides by 255.

    (H, W, C) gives float32 (C, H, W), and (N, H, W, C) gives (N, C, H, W). Floats are divided too.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.ToTensor()(nd.array([[[0, 255, 0]]], dtype="uint8")).asnumpy().tolist()
        [[[0.0]], [[1.0]], [[0.0]]]
    """

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        return x.transpose(2, 0, 1).astype("float32", order="C") / np.float32(255)


class Normalize(_Transform):
    """Computes `(x - mean) / std` for each channel.

    It goes after `ToTensor`, and takes (C, H, W) or (N, C, H, W) with 1 or 3 channels.

    Args:
        mean: One number for all channels, or one for each.
        std: The same for the standard deviation.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.Normalize(mean=0.5, std=0.25)(nd.array([[[0, 1]]])).asnumpy().tolist()
        [[[-2.0, 2.0]]]
    """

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
    """Resizes (H, W, C) images, or a batch.

    Args:
        size: The output's (width, height), in that order, or one number for a square.
        keep_ratio: With one number for `size`, give the shorter side that length, and keep the proportions.
        interpolation: OpenCV's code: 0 nearest, 1 bilinear, 2 bicubic, 3 area or 4 Lanczos.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.Resize(3, keep_ratio=True)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (4, 3, 3)
    """

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(x, size=self._size, keep_ratio=self._keep, interp=self._interpolation)

    def _on_host(self, x: np.ndarray) -> np.ndarray:
        size = tuple(map(int, np.ravel(self._size)))
        return resize_image(x, *resized_shape(x.shape[:2], size, self._keep), self._interpolation)


class CropResize(_Transform):
    """Cuts a fixed rectangle out of (H, W, C) images, or a batch, and optionally resizes it.

    Args:
        x: The rectangle's first column.
        y: Its first row.
        width: Its number of columns. It must lie within the image.
        height: Its number of rows.
        size: The output's (width, height), or one number for a square. None keeps the rectangle's size.
        interpolation: As for `Resize`. None is bilinear.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.CropResize(x=1, y=2, width=3, height=4)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (4, 3, 3)
    """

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
    """Cuts out the middle of an (H, W, C) image.

    From an image that is too small, it cuts a smaller part of the same proportions, and enlarges that.

    Args:
        size: The output's (width, height), in that order, or one number for a square.
        interpolation: OpenCV's code: 0 nearest, 1 bilinear, 2 bicubic, 3 area or 4 Lanczos.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.CenterCrop((4, 2))(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (2, 4, 3)
    """

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """Cuts a part of random area and proportions out of an (H, W, C) image, and resizes it.

    Args:
        size: The output's (width, height), in that order, or one number for a square.
        scale: The least and greatest share of the image's area that the part covers.
        ratio: The least and greatest ratio of its width to its height.
        interpolation: OpenCV's code: 0 nearest, 1 bilinear, 2 bicubic, 3 area or 4 Lanczos.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomResizedCrop(4)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (4, 4, 3)
    """

    def __init__(
        self, size: Any, scale: Any = (0.08, 1.0), ratio: Any = (3 / 4, 4 / 3), interpolation: int = 1
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.random_size_crop(x, *self._args)[0]


class Rotate(Block):
    """Rotates images about their centre, keeping their size.

    It goes after `ToTensor`, and takes float32 (C, H, W) or (N, C, H, W). Empty corners are 0.

    Args:
        rotation_degrees: The angle, counterclockwise. For a batch it may be an array, with one for each
            image.
        zoom_in: Enlarge the image so that no corner is empty.
        zoom_out: Shrink it so that nothing is cut off. It excludes `zoom_in`.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> turned = transforms.Rotate(90)(nd.arange(9).reshape((1, 3, 3)))
        >>> turned.round().astype("int32").asnumpy().tolist()
        [[[2, 5, 8], [1, 4, 7], [0, 3, 6]]]
    """

    def __init__(self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: NDArray) -> NDArray:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """Rotates images by a random angle, as `Rotate` does. It goes after `ToTensor`.

    Args:
        angle_limits: The least and greatest angle, in degrees.
        zoom_in: Enlarge the image so that no corner is empty.
        zoom_out: Shrink it so that nothing is cut off. It excludes `zoom_in`.
        rotate_with_proba: The probability that an image is rotated at all.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomRotation((-10, 10))(nd.ones((3, 8, 6))).shape
        (3, 8, 6)
    """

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
    """Reverses the columns of an (H, W, C) image, half of the time.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> flipped = transforms.RandomFlipLeftRight()(nd.array([[[1], [2]]]))
        >>> flipped.reshape(-1).asnumpy().tolist() in ([1, 2], [2, 1])
        True
    """

    _axis = 1

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(_RandomFlip):
    """Reverses the rows of an (H, W, C) image, half of the time.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> flipped = transforms.RandomFlipTopBottom()(nd.array([[[1]], [[2]]]))
        >>> flipped.reshape(-1).asnumpy().tolist() in ([1, 2], [2, 1])
        True
    """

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
    """Multiplies an image by a random factor.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`.

    Args:
        brightness: The factor is uniform from `max(0, 1 - brightness)` to `1 + brightness`.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> changed = transforms.RandomBrightness(0.25)(nd.full((2, 2, 3), 100))
        >>> 75 <= float(changed.mean()) <= 125
        True
    """

    _change = "brightness"

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness)


class RandomContrast(_RandomFactor):
    """Multiplies each value's distance from the image's mean grey by a random factor.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`.

    Args:
        contrast: The factor is uniform from `max(0, 1 - contrast)` to `1 + contrast`.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomContrast(0.25)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (8, 6, 3)
    """

    _change = "contrast"

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast)


class RandomSaturation(_RandomFactor):
    """Multiplies each value's distance from its pixel's grey by a random factor.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`.

    Args:
        saturation: The factor is uniform from `max(0, 1 - saturation)` to `1 + saturation`.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomSaturation(0.25)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (8, 6, 3)
    """

    _change = "saturation"

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation)


class RandomHue(_RandomFactor):
    """Rotates an image's hues by a random angle.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`.

    Args:
        hue: The greatest angle either way, in whole turns: 0.5 reaches every hue.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomHue(0.1)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (8, 6, 3)
    """

    _change = "hue"

    def __init__(self, hue: float) -> None:
        super().__init__(hue)


class RandomColorJitter(_ColorChange):
    """Changes brightness, contrast, saturation and hue at random, and in a random order.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`. An amount of 0 leaves that change
    out.

    Args:
        brightness: How far the factor may be from 1, as in `RandomBrightness`.
        contrast: The same for `RandomContrast`.
        saturation: The same for `RandomSaturation`.
        hue: The greatest rotation of the hues, in whole turns.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> jitter = transforms.RandomColorJitter(brightness=0.4, saturation=0.4)
        >>> jitter(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (8, 6, 3)
    """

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
    """Adds AlexNet's lighting noise: ImageNet's principal colors, each times a normal random number.

    It takes (H, W, C) images from 0 to 255, so it goes before `ToTensor`.

    Args:
        alpha: The standard deviation of those numbers.

    Examples:
        >>> from mxjax.gluon.data.vision import transforms
        >>> transforms.RandomLighting(0.1)(nd.zeros((8, 6, 3), dtype="uint8")).shape
        (8, 6, 3)
    """

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_lighting(x, alpha_std=self._alpha)

    def _changes(self, rng: np.random.Generator) -> list[tuple[Callable[..., Any], Any]]:
        return [(color_filters.lighting, rng.normal(0, self._alpha, 3))]
