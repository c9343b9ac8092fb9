"""Reading, resizing, cropping and turning an image of shape (height, width, channels).

The work is done on the host, because each new image size would compile a program.
"""

import math
import random
from typing import Any

import numpy as np
import scipy  # which imports its parts on first use

from mxjax import ndarray as nd
from mxjax._core.errors import require
from mxjax._core.frontend.modes import namespace_in_mode
from mxjax.base import BadTypeError, BadValueError
from mxjax.ndarray import NDArray
from mxjax.ndarray.host import suits_host, to_host
from mxjax.ndarray.opencv import copyMakeBorder, imdecode, imread, imresize, like, pixels_of
from mxjax.ops.image_filters import AUTOMATIC, CUBIC, RANDOM, automatic_interp, resize_image, resized_shape

__all__ = [
    "imread",
    "imdecode",
    "imresize",
    "copyMakeBorder",
    "scale_down",
    "resize_short",
    "fixed_crop",
    "random_crop",
    "center_crop",
    "random_size_crop",
    "color_normalize",
    "imrotate",
    "random_rotate",
]

Size = tuple[int, int]
"""(width, height)"""
Cropped = tuple[NDArray, tuple[int, int, int, int]]
"""An image, and the (left, top, width, height) that it was cut from."""


def _get_interp_method(interp: int, sizes: tuple[int, ...] = ()) -> int:
    """Replace 9 by the method that suits (old height, old width, height, width), and 10 by a random one."""
    if interp == AUTOMATIC:
        return automatic_interp(*sizes) if sizes else CUBIC
    if interp not in (*range(5), RANDOM):
        raise BadValueError(f"interp must be 0 to 4, 9 or 10, not {interp!r}")
    return random.randint(0, 4) if interp == RANDOM else interp


def resized(src: Any, pixels: np.ndarray, size: Size, interp: int) -> NDArray:
    """`pixels` at `size`, which is (width, height), as an array like `src`."""
    width, height = map(int, size)
    method = _get_interp_method(interp, (*pixels.shape[:2], height, width))
    return like(src, resize_image(pixels, height, width, method))


def scale_down(src_size: Size, size: Size) -> Size:
    """`size`, shrunk in proportion until it fits in `src_size`. Both are (width, height)."""
    fitted: list[float] = list(size)
    for axis in (1, 0):
        if fitted[axis] > src_size[axis]:
            fitted[1 - axis], fitted[axis] = fitted[1 - axis] * src_size[axis] / fitted[axis], src_size[axis]
    return int(fitted[0]), int(fitted[1])


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """Resize the shorter side to `size`, in proportion. `interp` may also be 9 (to suit) or 10 (random)."""
    pixels = pixels_of(src)
    height, width = resized_shape(pixels.shape[:2], (size,), True)
    return resized(src, pixels, (width, height), interp)


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    """The rectangle whose top left pixel is (`x0`, `y0`), resized to `size` if that is given."""
    part = to_host(src)[y0 : y0 + h, x0 : x0 + w]
    require(part.size, f"the rectangle {(x0, y0, w, h)} holds nothing of an image of shape {src.shape}")
    if size is not None and tuple(size) != (w, h):
        return resized(src, pixels_of(part.copy()), size, interp)
    if isinstance(src, NDArray) and (part.shape[1] == src.shape[1] or len(part) == 1):
        return src[y0 : y0 + h, x0 : x0 + w]  # as in MXNet, a part that is contiguous is a view
    return like(src, part.copy())


def _crop(src: NDArray, window: Size, size: Size, interp: int, *, anywhere: bool) -> Cropped:
    spare = src.shape[1] - window[0], src.shape[0] - window[1]
    left, top = (random.randint(0, n) if anywhere else n // 2 for n in spare)
    return fixed_crop(src, left, top, *window, size, interp), (left, top, *window)


def random_crop(src: NDArray, size: Size, interp: int = 2) -> Cropped:
    """A random part of `size`, and its rectangle. From too small an image, a smaller part is enlarged."""
    return _crop(src, scale_down((src.shape[1], src.shape[0]), size), size, interp, anywhere=True)


def center_crop(src: NDArray, size: Size, interp: int = 2) -> Cropped:
    """The middle part of `size`, and its rectangle. From too small an image, a smaller part is enlarged."""
    return _crop(src, scale_down((src.shape[1], src.shape[0]), size), size, interp, anywhere=False)


def random_size_crop(
    src: NDArray, size: Size, area: Any, ratio: tuple[float, float], interp: int = 2, *, min_area: Any = None
) -> Cropped:
    """A part with a random share of the area and a random aspect ratio, resized to `size`, and its rectangle.

    `area` is a range, or its lower end; `min_area` is its older name. After ten misses, the middle is taken.
    """
    height, width = src.shape[:2]
    area = area if min_area is None else min_area
    shares = area if np.iterable(area) else (area, 1.0)
    for _ in range(10):
        count = random.uniform(*shares) * height * width
        aspect = math.exp(random.uniform(*map(math.log, ratio)))
        window = round(math.sqrt(count * aspect)), round(math.sqrt(count / aspect))
        if 0 < window[0] <= width and 0 < window[1] <= height:
            return _crop(src, window, size, interp, anywhere=True)
    return center_crop(src, size, interp)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """`(src - mean) / std`, as a new array. Either may be None."""
    if not suits_host(src):
        centered = src if mean is None else src - mean
        return centered if std is None else centered / std
    pixels = to_host(src)
    require(pixels.dtype.kind not in "iub", f"color_normalize needs floats, not {pixels.dtype}; use astype")
    try:
        centered = pixels - to_host(0 if mean is None else mean).astype(pixels.dtype)
        return like(src, centered / to_host(1 if std is None else std).astype(pixels.dtype))
    except ValueError as error:
        raise BadValueError(f"mean and std do not fit an image of shape {src.shape}: {error}") from None


def imrotate(src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> NDArray:
    """Turn a float32 image of shape (channels, height, width), or a batch by one angle for each.

    `zoom_in` leaves no empty corners, and `zoom_out` cuts nothing off.
    """
    if zoom_in and zoom_out:
        raise BadValueError("zoom_in and zoom_out exclude each other")
    if src.dtype != np.float32:
        raise BadTypeError(
            f"only float32 images can be turned, not {np.dtype(src.dtype)}; use ToTensor first"
        )
    if src.ndim not in (3, 4):
        raise BadValueError(f"imrotate takes an image or a batch of images, not the shape {src.shape}")
    degrees, count = to_host(rotation_degrees), len(src) if src.ndim == 4 else 1
    if src.ndim == 3 and degrees.ndim:
        raise BadTypeError("one image is turned by one number")
    if degrees.ndim and degrees.shape != (count,):
        raise BadValueError(f"{count} images need as many angles, not the shape {degrees.shape}")
    height, width = src.shape[-2:]
    radians = np.radians(np.broadcast_to(degrees, count).astype("float64"))[:, None, None]
    cos, sin = np.cos(radians), np.sin(radians)
    growth = abs(cos) + abs(sin) * max(height / width, width / height)
    scale = growth if zoom_out else 1 / growth if zoom_in else 1
    half = (np.array([height, width]) - 1) / 2
    y, x = np.arange(height)[:, None] - half[0], np.arange(width) - half[1]
    places = np.stack([(x * sin + y * cos) * scale, (x * cos - y * sin) * scale], axis=1)
    if suits_host(src):
        points = places[0] + half[:, None, None]
        planes = [
            scipy.ndimage.map_coordinates(p, points, order=1, mode="grid-constant") for p in to_host(src)
        ]
        return like(src, np.stack(planes))
    F = namespace_in_mode(nd)
    grid = F.array((places / np.maximum(half, 0.5)[:, None, None])[:, ::-1], src.ctx)
    return F.BilinearSampler(src.reshape(count, *src.shape[-3:]), grid).reshape(src.shape)


def random_rotate(
    src: NDArray, angle_limits: tuple[float, float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """`imrotate` by an angle drawn evenly between the limits, for each image."""
    return imrotate(
        src, np.random.uniform(*angle_limits, len(src) if src.ndim == 4 else None), zoom_in, zoom_out
    )
