"""Encoded images, through Pillow. Pixels are (height, width, channels), with red first."""

import io
import struct
import warnings
from typing import Any

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, printable, require
from mxjax._core.formats import files

__all__ = ["decode", "encode", "is_jfif", "swap_red_and_blue"]

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF", "JPEG2000")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_ORIENTATION_TAG = 0x112
_TURNS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}
"""By EXIF orientation: whether to swap the axes, and then the step along the rows and the columns."""


def decode(
    data: bytes, channels: int | None = 3, source: str = "the image", *, upright: bool = False
) -> np.ndarray:
    """Bytes in 1, 3 or 4 channels, or for None the pixels as stored. `upright` applies a JPEG's EXIF turn."""
    pil = import_extra("PIL.Image", "image")
    try:
        image = _loaded(pil, data, channels, source)
        pixels = _pixels(pil, image, channels, source)
        if upright and data.startswith(_JPEG_START) and (turn := _TURNS.get(_orientation(pil, image))):
            pixels = (pixels.swapaxes(0, 1) if turn[0] else pixels)[:: turn[1], :: turn[2]].copy()
        return pixels
    except pil.UnidentifiedImageError as error:
        kind = files.describe_contents(data[:256]) or "not an image, or its start is damaged"
        raise MXNetError(f"cannot decode {source}: it is {kind}") from error
    except (OSError, ValueError, SyntaxError, pil.DecompressionBombError) as error:
        raise MXNetError(f"cannot decode {source}: {error}") from error


def is_jfif(data: bytes) -> bool:
    """Whether a JPEG begins with a JFIF segment, as an editor's does. A camera's begins with EXIF."""
    return data.startswith(_JPEG_START + b"\xff\xe0") and data[6:11] == b"JFIF\0"


def _loaded(pil: Any, data: bytes, channels: int | None, source: str) -> Any:
    if data.startswith(_PNG):
        data = _without_metadata(data, keeps_transparency=channels in (None, 4))
    image = pil.open(io.BytesIO(data), formats=_FORMATS)
    if channels == 1:
        image.draft("L", None)  # a JPEG holds its grey
    try:
        image.load()
    except OSError as error:
        if not (data.startswith(_JPEG_START) and "truncated" in str(error)) or data.endswith(_JPEG_END):
            raise
        warnings.warn(
            f"{printable(source)} is a JPEG that lacks its end; any missing part is grey", stacklevel=2
        )
        return _loaded(pil, data + _JPEG_END, channels, source)
    return image


def _without_metadata(png: bytes, keeps_transparency: bool) -> bytes:
    """A PNG less the chunks that hold no pixels. Pillow raises for a fault in those, and libpng does not."""
    view, start = memoryview(png), len(_PNG)
    parts = [view[:start]]
    while start < len(png):
        name, end = png[start + 4 : start + 8], start + 12 + int.from_bytes(view[start : start + 4], "big")
        if not name[:1].islower() or (keeps_transparency and name == b"tRNS"):
            parts.append(view[start:end])
        start = len(png) if name == b"IEND" else end
    return b"".join(parts)


def _pixels(pil: Any, image: Any, channels: int | None, source: str) -> np.ndarray:
    is_png = image.format == "PNG"
    if image.mode[0] == "I":
        deep = np.atleast_3d(np.array(image, "uint16"))
        if channels is None:
            return deep
        image = pil.fromarray((deep[..., 0] >> 8).astype("uint8"))
    require(image.mode != "F", f"cannot decode {source}: its pixels are floats")
    if image.mode == "P" and image.has_transparency_data:
        image = image.convert("RGBA")
    stored = 1 if image.mode in ("1", "L") else 4 if image.has_transparency_data else 3
    if channels == 1 and stored != 1 and is_png:  # libpng's grey, which rounds down
        return (np.asarray(image.convert("RGB")) @ [[9797], [19234], [3737]] >> 15).astype("uint8")
    mode = _MODES[channels or stored]
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def _orientation(pil: Any, image: Any) -> Any:
    # `getexif` would also take it from XMP, which OpenCV does not read.
    exif = pil.Exif()
    try:
        exif.load(image.info.get("exif", b""))
        return exif.get(_ORIENTATION_TAG)
    except (SyntaxError, ValueError, OSError, struct.error):
        return None


def encode(pixels: np.ndarray, extension: str, quality: int) -> bytes:
    """A JPEG of `quality` up to 100, or a PNG for which `quality` is the effort, up to 9."""
    pil = import_extra("PIL.Image", "image")
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}.get(extension.lower())
    require(kind, f"the image format must be .jpg, .jpeg or .png, not {extension!r}")
    require(
        pixels.size and pixels.ndim == 3 and pixels.shape[2] in _MODES,
        f"an image has the shape (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}",
    )
    if (kind, pixels.dtype, pixels.shape[2]) != ("PNG", np.uint16, 1):
        pixels = pixels.round().clip(0, 255).astype("uint8")
    image, stream = pil.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), io.BytesIO()
    if kind == "PNG":
        image.save(stream, kind, compress_level=min(max(quality, 0), 9))
    else:
        image.convert(image.mode.removesuffix("A")).save(stream, kind, quality=min(max(quality, 0), 100))
    return stream.getvalue()


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    """From RGB or RGBA to OpenCV's order, or back. Other arrays stay as they are."""
    channels = pixels.shape[-1]
    return pixels.take([2, 1, 0, 3][:channels], -1) if channels in (3, 4) else pixels
