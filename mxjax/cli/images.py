"""Image files as a batch for a model."""

import argparse
import math
from collections.abc import Iterable, Sequence

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, listed, require
from mxjax._core.formats import files
from mxjax.cli import options

MAX_SIDE = 16_384
_FLAGS = ("size", "crop", "gray", "bgr", "scale", "mean", "std", "layout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "images", "Each pixel, from 0 to 255, becomes (pixel * scale - mean) / std."
    )
    add = group.add_argument
    add(
        "--size",
        type=options.lengths,
        metavar="H[,W]",
        help="resize (default: to the size the graph declares)",
    )
    add(
        "--crop",
        action="store_true",
        default=None,
        help="keep the proportions in resizing, and cut the edges",
    )
    add("--gray", action="store_true", default=None, help="one channel (default: if the model takes one)")
    add("--bgr", action="store_true", default=None, help="blue first, as OpenCV has it")
    add("--scale", type=_numbers, metavar="X", help="such as 1/255")
    add(
        "--mean",
        type=_numbers,
        metavar="A[,B,C]",
        help="one value, or one for each channel in the model's order",
    )
    add("--std", type=_numbers, metavar="A[,B,C]", help="likewise")
    add("--layout", choices=["NCHW", "NHWC"], help="default: NCHW")


def given_flags(arguments: argparse.Namespace) -> list[str]:
    return [f"--{flag}" for flag in _FLAGS if getattr(arguments, flag) is not None]


def read_batch(
    paths: Iterable[str], wanted: Sequence[int] | None, arguments: argparse.Namespace
) -> np.ndarray:
    """A float32 batch. `wanted` is what the model says of the input's shape, negative where it is open."""
    layout = arguments.layout or "NCHW"
    axes = dict(zip(layout, wanted if wanted and len(wanted) == 4 else (-1,) * 4))
    size = arguments.size or ((axes["H"], axes["W"]) if min(axes["H"], axes["W"]) > 0 else None)
    gray = arguments.gray or axes["C"] == 1
    if size:
        require(len(size) <= 2, "--size is H or H,W")
        require(max(size) <= MAX_SIDE, f"an image side of {max(size):,} is over the limit of {MAX_SIDE:,}")
    require(size or not arguments.crop, "--crop needs --size")
    require(not (gray and arguments.bgr), "--bgr does not apply to a model that takes one channel")
    pixels = [_pixels(path, gray, size, arguments.crop) for path in paths]
    sizes = dict.fromkeys(f"{image.shape[0]}x{image.shape[1]}" for image in pixels)
    require(len(sizes) == 1, f"the images differ in size ({listed(sizes)}); choose one with --size")
    batch = np.stack(pixels)[..., :: -1 if arguments.bgr else 1]

    def per_channel(flag: str, default: float) -> np.ndarray:
        given, channels = getattr(arguments, flag) or [default], batch.shape[-1]
        require(len(given) in (1, channels), f"--{flag} has {len(given)} values for {channels} channel(s)")
        return np.array(given, "float32")

    require(per_channel("std", 1).all(), "--std cannot be 0")
    batch = (batch * per_channel("scale", 1) - per_channel("mean", 0)) / per_channel("std", 1)
    return batch if layout == "NHWC" else batch.transpose(0, 3, 1, 2)


def _pixels(path: str, gray: bool, size: Sequence[int] | None, crop: bool) -> np.ndarray:
    pil, pil_ops = import_extra("PIL.Image", "image"), import_extra("PIL.ImageOps", "image")
    with files.reading(path) as stream:
        kind = files.describe_contents(stream.read(256)) or "not an image, a .npy or a .npz file"
        try:
            image = pil_ops.exif_transpose(pil.open(stream))
        except pil.UnidentifiedImageError as error:
            raise MXNetError(f"cannot read {path}: it is {kind}") from error
        except (OSError, ValueError, SyntaxError, pil.DecompressionBombError) as error:
            raise MXNetError(f"cannot read the image {path}: {error}") from error
    require(
        image.mode[0] not in "IF", f"{path} has more than 8 bits a channel; give its values as a .npy file"
    )
    image = image.convert("L" if gray else "RGB")
    if size:
        resize = pil_ops.fit if crop else pil.Image.resize
        image = resize(image, (size[-1], size[0]), pil.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image, "float32"))


def _numbers(text: str) -> list[float]:
    """Parse `0.485,0.456,0.406` or `1/255`."""
    try:
        fractions = [part.partition("/") for part in text.split(",")]
        numbers = [float(above) / float(below if slash else 1) for above, slash, below in fractions]
    except (ValueError, ZeroDivisionError):
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between them")
    return numbers
