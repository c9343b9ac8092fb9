"""Augmenters: each makes a changed copy of one image. They draw from Python's `random`."""

import json
import math
import random
from typing import Any

import numpy as np

from mxjax._core.eager.placement import as_dtype, host_copy
from mxjax._core.errors import require
from mxjax.base import BadValueError
from mxjax.image import pixels
from mxjax.image.pixels import Size, like, pixels_of
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import from_host, to_host
from mxjax.ops import color_filters

__all__ = [
    "Augmenter",
    "SequentialAug",
    "RandomOrderAug",
    "ResizeAug",
    "ForceResizeAug",
    "RandomCropAug",
    "RandomSizedCropAug",
    "CenterCropAug",
    "HorizontalFlipAug",
    "CastAug",
    "BrightnessJitterAug",
    "ContrastJitterAug",
    "SaturationJitterAug",
    "HueJitterAug",
    "ColorJitterAug",
    "LightingAug",
    "RandomGrayAug",
    "ColorNormalizeAug",
    "CreateAugmenter",
]

_IMAGENET = {"mean": (123.68, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
# MXNet's rounded matrices between RGB and YIQ, which are not quite each other's inverse.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])


class Described:
    """An object that can list its settings."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {
            name: to_host(x).tolist() if isinstance(x, NDArray | np.ndarray | np.generic) else x
            for name, x in kwargs.items()
        }

    def dumps(self) -> Any:
        """The class's name and the settings, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])


class Augmenter(Described):
    """The base of augmenters. The keyword arguments are the settings that `dumps` lists."""

    def __call__(self, src: NDArray) -> NDArray:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class SequentialAug(Augmenter):
    """Applies the augmenters `ts` in turn."""

    def __init__(self, ts: list[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [each.dumps() for each in self.ts]]

    def __call__(self, src: NDArray) -> NDArray:
        for each in self.ts:
            src = each(src)
        return src


class RandomOrderAug(SequentialAug):
    """Applies the augmenters `ts` in a random order."""

    def __call__(self, src: NDArray) -> NDArray:
        order = list(self.ts)  # threads may be running through the present list
        random.shuffle(order)
        self.ts = order
        return super().__call__(src)


class _ToSize(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_ToSize):
    """Resizes the shorter side to `size`."""

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.resize_short(src, self.size, self.interp)


class ForceResizeAug(_ToSize):
    """Resizes to (width, height), whatever the proportions."""

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.resized(src, pixels_of(src), self.size, self.interp)


class RandomCropAug(_ToSize):
    """Cuts out a random part of (width, height)."""

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_ToSize):
    """Cuts out the middle part of (width, height)."""

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Applies `random_size_crop`."""

    def __init__(self, size: Size, area: Any, ratio: Any, interp: int = 2, *, min_area: Any = None) -> None:
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.ratio, self.interp = size, ratio, interp
        self.area = area if min_area is None else min_area

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class HorizontalFlipAug(Augmenter):
    """Mirrors with the chance `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, to_host(src)[:, ::-1]) if random.random() < self.p else src


class CastAug(Augmenter):
    """Casts to the dtype `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, host_copy(to_host(src), as_dtype(self.typ)))


def _colors(src: NDArray) -> np.ndarray:
    image = pixels_of(src)
    require(
        image.dtype.kind == "f" and image.shape[2] in (1, 3),
        f"a color change needs floats in 1 or 3 channels, not {image.dtype}{list(image.shape)}; use CastAug",
    )
    return image


def _mixed(src: NDArray, matrix: np.ndarray) -> NDArray:
    """Each pixel times a matrix. A grey image stays as it is."""
    image = _colors(src)
    return like(src, image @ matrix.T.astype(image.dtype) if image.shape[2] == 3 else image)


def _factor(spread: float) -> float:
    return 1 + random.uniform(-spread, spread)


class BrightnessJitterAug(Augmenter):
    """Multiplies by a random factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, color_filters.brightness(_colors(src), _factor(self.brightness)))


class ContrastJitterAug(Augmenter):
    """Multiplies the distance from the image's mean grey by a random factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, color_filters.contrast(_colors(src), _factor(self.contrast)))


class SaturationJitterAug(Augmenter):
    """Multiplies the distance from each pixel's grey by a random factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, color_filters.saturation(_colors(src), _factor(self.saturation)))


class HueJitterAug(Augmenter):
    """Turns the colors in YIQ space by a random angle of up to `hue` half turns."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: NDArray) -> NDArray:
        angle = random.uniform(-self.hue, self.hue) * math.pi
        cos, sin = math.cos(angle), math.sin(angle)
        return _mixed(src, _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ)


class ColorJitterAug(RandomOrderAug):
    """Changes brightness, contrast and saturation, in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        spreads = {
            BrightnessJitterAug: brightness,
            ContrastJitterAug: contrast,
            SaturationJitterAug: saturation,
        }
        super().__init__([kind(spread) for kind, spread in spreads.items() if spread > 0])


class LightingAug(Augmenter):
    """Adds the principal colors `eigvec`, times `eigval`, times normal noise from `numpy.random`."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: NDArray) -> NDArray:
        image = _colors(src)
        shift = to_host(self.eigvec) @ (np.random.normal(0, self.alphastd, 3) * to_host(self.eigval))
        return like(src, image + shift.astype(image.dtype))


class RandomGrayAug(Augmenter):
    """Makes all three channels grey, with the chance `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray) -> NDArray:
        return _mixed(src, np.array([[0.21, 0.72, 0.07]] * 3)) if random.random() < self.p else src


class ColorNormalizeAug(Augmenter):
    """Computes `(image - mean) / std`. Either may be None."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (
            x if x is None else from_host(to_host(x).astype("float32")) for x in (mean, std)
        )

    def __call__(self, src: NDArray) -> NDArray:
        return pixels.color_normalize(src, self.mean, self.std)


def statistic(name: str, given: Any) -> Any:
    """The `mean` or `std` to normalize by. True stands for ImageNet's."""
    if given is True:
        return np.array(_IMAGENET[name], "float32")
    if given is not None and np.shape(given)[:1] not in ((1,), (3,)):
        raise BadValueError(f"{name} must be True, None, or an array of 1 or 3 numbers, not {given!r:.60}")
    return given


def color_augmenters(
    mean: Any, std: Any, jitter: tuple[float, float, float], hue: float, pca_noise: float, rand_gray: float
) -> list[Augmenter]:
    """The cast to float32, and those changes of color that are asked for."""
    steps = [
        (True, CastAug()),
        (any(jitter), ColorJitterAug(*jitter)),
        (hue, HueJitterAug(hue)),
        (pca_noise > 0, LightingAug(pca_noise, color_filters.EIGENVALUES, color_filters.EIGENVECTORS)),
        (rand_gray > 0, RandomGrayAug(rand_gray)),
        (
            mean is not None or std is not None,
            ColorNormalizeAug(statistic("mean", mean), statistic("std", std)),
        ),
    ]
    return [step for wanted, step in steps if wanted]


def CreateAugmenter(
    data_shape: tuple[int, ...],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The usual augmenters for (channels, height, width). `mean=True` and `std=True` take ImageNet's."""
    require(rand_crop or not rand_resize, "rand_resize needs rand_crop")
    size = data_shape[2], data_shape[1]
    crop: Augmenter = (RandomCropAug if rand_crop else CenterCropAug)(size, inter_method)
    return [
        *([ResizeAug(resize, inter_method)] if resize > 0 else []),
        RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method) if rand_resize else crop,
        *([HorizontalFlipAug(0.5)] if rand_mirror else []),
        *color_augmenters(mean, std, (brightness, contrast, saturation), hue, pca_noise, rand_gray),
    ]
