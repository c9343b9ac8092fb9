"""The functions of `mx.image` that MXNet also has as `_cv*` operators. They run on the host."""

from typing import Any

import numpy as np

from mxjax._core.errors import require
from mxjax._core.formats import files, images
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import in_mode
from mxjax.base import BadValueError
from mxjax.context import cpu
from mxjax.ndarray.host import from_host, to_host
from mxjax.ndarray.ndarray import NDArray
from mxjax.ops.image_filters import resize_image

_BORDERS: tuple[Any, ...] = ("constant", "edge", "symmetric", "wrap", "reflect")
_ISOLATED = 16  # an OpenCV flag that matters only for part of a larger image


def pixels_of(src: Any) -> np.ndarray:
    pixels = to_host(src)
    require(pixels.ndim == 3, f"an image has the shape (height, width, channels), not {pixels.shape}")
    return pixels


def like(src: Any, pixels: np.ndarray, out: NDArray | None = None) -> NDArray:
    """`pixels` in the context of `src`, or written into `out`."""
    if not isinstance(src, NDArray | None) and np.may_share_memory(pixels, src):
        pixels = pixels.copy()  # the caller may write to its NumPy image later
    image = from_host(pixels, getattr(src, "ctx", None) or cpu())
    return in_mode(image) if out is None else image.copyto(out)


def _decoded(data: bytes, source: str, flag: int, to_rgb: bool, out: NDArray | None) -> NDArray:
    require(flag in (0, 1), f"flag must be 0 for grey or 1 for color, not {flag!r}")
    # MXNet turns a JPEG by its EXIF tag only if it finds no JFIF segment first.
    pixels = images.decode(data, 3 if flag else 1, source, upright=not images.is_jfif(data))
    return like(None, pixels if to_rgb else images.swap_red_and_blue(pixels), out)


def imread(filename: PathLike, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> NDArray:
    """An image file as bytes: grey (`flag=0`) or in color, with red first if `to_rgb` and else blue."""
    with files.reading(filename) as stream:
        return _decoded(stream.read(), files.path_text(filename), flag, to_rgb, out)


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> NDArray:
    """As `imread`, from a file's contents."""
    if not isinstance(buf, bytes | bytearray | memoryview | np.ndarray | NDArray):
        raise BadValueError(f"imdecode takes bytes or an array of them, not {type(buf).__name__}")
    return _decoded(bytes(to_host(buf) if isinstance(buf, NDArray) else buf), "the image", flag, to_rgb, out)


def imresize(src: NDArray, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> NDArray:
    """Resize as OpenCV does. `interp` is 0 (nearest), 1 (linear), 2 (cubic), 3 (area) or 4 (Lanczos)."""
    return like(src, resize_image(pixels_of(src), int(h), int(w), int(interp)), out)


def copyMakeBorder(
    src: NDArray,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Any = (),
    out: NDArray | None = None,
) -> NDArray:
    """Add a border: of `value`, or of `values` by channel (`type=0`), or of the image's own pixels.

    Those are the edge (1), a reflection with (2) or without (4) the edge, or the other side (3).
    """
    pixels, kind = pixels_of(src), type & ~_ISOLATED
    require(0 <= kind < len(_BORDERS), f"type must be 0 to 4, not {type}")
    require(min(top, bot, left, right) >= 0, f"borders must not be negative: {(top, bot, left, right)}")
    if kind:
        return like(src, np.pad(pixels, [(top, bot), (left, right), (0, 0)], _BORDERS[kind]), out)
    height, width, channels = pixels.shape
    color = np.array([*np.ravel(values), *[0 if np.size(values) else value] * channels][:channels])
    canvas = np.empty((top + height + bot, left + width + right, channels), pixels.dtype)
    canvas[:] = color.round().clip(0, 255) if pixels.dtype == np.uint8 else color
    canvas[top : top + height, left : left + width] = pixels
    return like(src, canvas, out)
