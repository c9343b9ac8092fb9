"""Color changes of a float image, in NumPy or JAX, so that the operators and host code share them."""

from typing import Any

import numpy as np

from mxjax.ops.image_filters import Image

_LUMA = np.array([[[0.299, 0.587, 0.114]]])
# The principal components of ImageNet's colors, one in each column.
EIGENVALUES = np.array([55.46, 4.794, 1.148])
EIGENVECTORS = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]])
_LIGHTING = EIGENVECTORS * EIGENVALUES


def _is_grey(image: Image) -> bool:
    return image.shape[2] == 1


def _luma(image: Image) -> Image:
    return image if _is_grey(image) else (image * _LUMA.astype(image.dtype)).sum(axis=2, keepdims=True)


def brightness(image: Image, factor: Any) -> Image:
    return image * factor


def contrast(image: Image, factor: Any) -> Image:
    return image * factor + _luma(image).mean() * (1 - factor)


def saturation(image: Image, factor: Any) -> Image:
    return image if _is_grey(image) else image * factor + _luma(image) * (1 - factor)


def hue_and_chroma(image: Image) -> tuple[Image, Image]:
    """The hue is in sixths of a turn times the chroma, which needs no division."""
    xp = image.__array_namespace__()
    red, green, blue = xp.split(image, 3, axis=2)
    high = image.max(axis=2, keepdims=True)
    chroma = high - image.min(axis=2, keepdims=True)
    hue = xp.where(
        red == high, green - blue, xp.where(green == high, blue - red + 2 * chroma, red - green + 4 * chroma)
    )
    return hue, chroma


def hue(image: Image, turns: Any) -> Image:
    """Turn each pixel around the color hexagon, which keeps its highest and its lowest value."""
    if _is_grey(image):
        return image
    xp = image.__array_namespace__()
    high, (hue, chroma) = image.max(axis=2, keepdims=True), hue_and_chroma(image)
    starts = np.array([[[5, 3, 1]]], image.dtype)
    place = (hue + (starts + 6 * turns) * chroma) % xp.where(chroma > 0, 6 * chroma, 1)
    return high - xp.clip(xp.minimum(place, 4 * chroma - place), 0, chroma)


def lighting(image: Image, alpha: Any) -> Image:
    shift = (_LIGHTING.astype(image.dtype) * alpha[None]).sum(axis=1)
    return image if _is_grey(image) else image + shift[None, None]
