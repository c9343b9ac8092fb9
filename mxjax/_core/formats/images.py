"""Encoded images, through Pillow. Pixels are (height, width, channels), with red first."""

import io

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, require
from mxjax._core.formats import files

__all__ = ["decode", "encode", "swap_red_and_blue"]

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF", "JPEG2000")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def decode(data: bytes, channels: int | None = 3, source: str = "the image") -> np.ndarray:
    """Bytes in 1, 3 or 4 channels, or for None the pixels as stored. As in MXNet, EXIF does not turn them."""
    pil = import_extra("PIL.Image", "image")
    try:
        image = pil.open(io.BytesIO(data), formats=_FORMATS)
        if channels == 1:
            image.draft("L", None)  # a JPEG holds its grey
        if image.mode[0] == "I":
            deep = np.atleast_3d(np.array(image, "uint16"))
            if channels is None:
                return deep
            image = pil.fromarray((deep[..., 0] >> 8).astype("uint8"))
        require(image.mode != "F", f"cannot decode {source}: its pixels are floats")
        if image.mode == "P" and image.has_transparency_data:
            image = image.convert("RGBA")
        stored = 1 if image.mode in ("1", "L") else 4 if image.has_transparency_data else 3
        if channels == 1 and stored != 1 and data.startswith(b"\x89PNG"):  # libpng's grey, which rounds down
            return (np.asarray(image.convert("RGB")) @ [[9797], [19234], [3737]] >> 15).astype("uint8")
        mode = _MODES[channels or stored]
        return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))
    except pil.UnidentifiedImageError as error:
        kind = files.describe_contents(data[:256]) or "not an image, or its start is damaged"
        raise MXNetError(f"cannot decode {source}: it is {kind}") from error
    except (OSError, ValueError, SyntaxError, pil.DecompressionBombError) as error:
        raise MXNetError(f"cannot decode {source}: {error}") from error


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
