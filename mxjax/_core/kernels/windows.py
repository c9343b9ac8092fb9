"""The geometry of sliding windows, shared by convolution and pooling."""

import functools
from dataclasses import dataclass

from mxjax._core.arrays import Shape
from mxjax._core.errors import require
from mxjax._core.operator.rules import UNKNOWN, describe
from mxjax._core.sizes import all_at_least, at_least, is_free, max_dim


@dataclass(frozen=True)
class Window:
    """A kernel and its movement, with one item for each spatial axis."""

    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @classmethod
    @functools.lru_cache(maxsize=1024)
    def of(cls, kernel: Shape, stride: Shape = (), dilate: Shape = (), pad: Shape = ()) -> "Window":
        """Check MXNet's attributes, and fill in those that are empty."""
        rank = len(kernel)
        require(1 <= rank <= 3, f"kernel must have 1, 2 or 3 items, not {kernel}")
        window = cls(kernel, stride or (1,) * rank, dilate or (1,) * rank, pad or (0,) * rank)
        for name, values in vars(window).items():
            require(len(values) == rank, f"{name} {values} must have as many items as kernel {kernel}")
            least = 0 if name == "pad" else 1
            require(
                all_at_least(values, least), f"each item of {name} must be at least {least}, not {values}"
            )
        return window

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @functools.cached_property
    def extent(self) -> Shape:
        """The span of the dilated kernel."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilate))

    def positions(self, size: Shape) -> Shape:
        """How many windows fit along each axis of `size`, which may hold unknown axes."""
        fits = all(n == UNKNOWN or at_least(n + 2 * p, e) for n, p, e in zip(size, self.pad, self.extent))
        require(fits, f"a kernel spanning {self.extent} does not fit in {tuple(size)} with pad {self.pad}")
        axes = zip(size, self.pad, self.extent, self.stride)
        return tuple(UNKNOWN if n == UNKNOWN else count_windows(n + 2 * p, e, s) for n, p, e, s in axes)


def count_windows(length: int, extent: int, stride: int) -> int:
    """How many windows fit in a padded axis. For a free length, that is the expression that `lax` gives."""
    count = (length - extent) // stride + 1
    return max_dim(count, 0) if is_free(count) else count


def is_channels_last(layout: str | None, rank: int) -> bool:
    """Whether `layout` ends in the channels, after checking that it has `rank` spatial axes."""
    require(not layout or len(layout) == rank + 2, f"layout {layout} does not have {rank} spatial axes")
    return bool(layout and layout.endswith("C"))


def split_shape(shape: Shape | None, rank: int, channels_last: bool) -> tuple[int, int, Shape]:
    """A partial shape's batch, channels and spatial size."""
    shape = shape or (UNKNOWN,) * (rank + 2)
    require(len(shape) == rank + 2, f"a {rank}-D kernel needs {rank + 2}-D data, not shape {describe(shape)}")
    return (shape[0], shape[-1], shape[1:-1]) if channels_last else (shape[0], shape[1], shape[2:])


def join_shape(batch: int, channels: int, size: Shape, channels_last: bool) -> Shape:
    return (batch, *size, channels) if channels_last else (batch, channels, *size)
