"""Pooling layers. `strides` defaults to the window's size, and `ceil_mode` keeps a last, partial window."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax.base import check
from mxjax.gluon.block import HybridBlock

__all__ = [
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
]

Sizes = int | Sequence[int]
"""One number for all spatial axes, or one for each."""


def require_layout(layout: str, rank: int) -> None:
    axes = "DHW"[-rank:]
    check(layout in (f"NC{axes}", f"N{axes}C"), f"layout must be NC{axes} or N{axes}C, not {layout!r}")


def per_axis(name: str, sizes: Any, layout: str) -> tuple[int, ...]:
    """`sizes` with one number for each spatial axis of `layout`."""
    rank = len(layout) - 2
    each = tuple(sizes) if np.iterable(sizes) else (sizes,) * rank
    check(len(each) == rank, f"{name} must be one number or {rank}, not {sizes}")
    return each


class _Pooling(HybridBlock):
    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes | None,
        padding: Sizes,
        ceil_mode: bool,
        global_pool: bool,
        pool_type: str,
        layout: str,
        count_include_pad: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "kernel": per_axis("pool_size", pool_size, layout),
            "stride": per_axis("strides", pool_size if strides is None else strides, layout),
            "pad": per_axis("padding", padding, layout),
            "global_pool": global_pool,
            "pool_type": pool_type,
            "layout": layout,
            "pooling_convention": "full" if ceil_mode else "valid",
        }
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return (
            "{}(size={kernel}, stride={stride}, padding={pad}, ceil_mode={}, global_pool={global_pool}, "
            "pool_type={pool_type}, layout={layout})"
        ).format(type(self).__name__, self._kwargs["pooling_convention"] == "full", **self._kwargs)


class MaxPool1D(_Pooling):
    """The maximum of each window, over one axis.

    It takes (N, C, W). The arguments and the output's lengths are as for `MaxPool2D`, and `layout` is "NCW"
    or "NWC".

    Examples:
        >>> x = nd.array([[[1, 3, 2, 6]]])
        >>> mx.gluon.nn.MaxPool1D(2)(x).asnumpy().tolist()
        [[[3.0, 6.0]]]
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 1)
        super().__init__(pool_size, strides, padding, ceil_mode, False, "max", layout, **kwargs)


class MaxPool2D(_Pooling):
    """The maximum of each window, over two axes.

    It takes (N, C, H, W), and pools each channel apart. Each size is one number for all spatial axes, or one
    for each. An axis of length `n` becomes `(n + 2 * padding - pool_size) // strides + 1`.

    Args:
        pool_size: The height and width of a window.
        strides: The step from one window to the next. None means `pool_size`, not 1.
        padding: The number of positions added at both ends of each axis. They never hold the maximum.
        layout: "NCHW" or "NHWC".
        ceil_mode: Round the division up, which keeps a last, partial window.

    Examples:
        >>> x = nd.arange(8).reshape((1, 1, 2, 4))
        >>> mx.gluon.nn.MaxPool2D(2)(x).asnumpy().tolist()
        [[[[5.0, 7.0]]]]
    """

    def __init__(
        self,
        pool_size: Sizes = (2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 2)
        super().__init__(pool_size, strides, padding, ceil_mode, False, "max", layout, **kwargs)


class MaxPool3D(_Pooling):
    """The maximum of each window, over three axes.

    It takes (N, C, D, H, W). The arguments and the output's lengths are as for `MaxPool2D`, and `layout` is
    "NCDHW" or "NDHWC".

    Examples:
        >>> x = nd.arange(16).reshape((1, 1, 2, 2, 4))
        >>> mx.gluon.nn.MaxPool3D(2)(x).asnumpy().tolist()
        [[[[[13.0, 15.0]]]]]
    """

    def __init__(
        self,
        pool_size: Sizes = (2, 2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 3)
        super().__init__(pool_size, strides, padding, ceil_mode, False, "max", layout, **kwargs)


class AvgPool1D(_Pooling):
    """The mean of each window, over one axis.

    It takes (N, C, W). The arguments and the output's lengths are as for `AvgPool2D`, and `layout` is "NCW"
    or "NWC".

    Examples:
        >>> x = nd.array([[[1, 3, 2, 6]]])
        >>> mx.gluon.nn.AvgPool1D(2)(x).asnumpy().tolist()
        [[[2.0, 4.0]]]
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 1)
        super().__init__(
            pool_size, strides, padding, ceil_mode, False, "avg", layout, count_include_pad, **kwargs
        )


class AvgPool2D(_Pooling):
    """The mean of each window, over two axes.

    It takes (N, C, H, W), and pads with zeros. The other arguments and the output's lengths are as for
    `MaxPool2D`.

    Args:
        count_include_pad: Whether the padding counts in the divisor, which lowers the means at the borders.

    Examples:
        >>> x = nd.arange(8).reshape((1, 1, 2, 4))
        >>> mx.gluon.nn.AvgPool2D(2)(x).asnumpy().tolist()
        [[[[2.5, 4.5]]]]
    """

    def __init__(
        self,
        pool_size: Sizes = (2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 2)
        super().__init__(
            pool_size, strides, padding, ceil_mode, False, "avg", layout, count_include_pad, **kwargs
        )


class AvgPool3D(_Pooling):
    """The mean of each window, over three axes.

    It takes (N, C, D, H, W). The arguments and the output's lengths are as for `AvgPool2D`, and `layout` is
    "NCDHW" or "NDHWC".

    Examples:
        >>> x = nd.arange(16).reshape((1, 1, 2, 2, 4))
        >>> mx.gluon.nn.AvgPool3D(2)(x).asnumpy().tolist()
        [[[[[6.5, 8.5]]]]]
    """

    def __init__(
        self,
        pool_size: Sizes = (2, 2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 3)
        super().__init__(
            pool_size, strides, padding, ceil_mode, False, "avg", layout, count_include_pad, **kwargs
        )


class GlobalMaxPool1D(_Pooling):
    """The maximum of each channel, over one axis.

    The pooled axes stay: (N, C, W) gives (N, C, 1).

    Args:
        layout: "NCW", or "NWC" for channels last.

    Examples:
        >>> x = nd.array([[[1, 3, 2, 6]]])
        >>> mx.gluon.nn.GlobalMaxPool1D()(x).asnumpy().tolist()
        [[[6.0]]]
    """

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        require_layout(layout, 1)
        super().__init__(1, None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool2D(_Pooling):
    """The maximum of each channel, over two axes.

    The pooled axes stay: (N, C, H, W) gives (N, C, 1, 1).

    Args:
        layout: "NCHW", or "NHWC" for channels last.

    Examples:
        >>> x = nd.arange(8).reshape((1, 1, 2, 4))
        >>> mx.gluon.nn.GlobalMaxPool2D()(x).asnumpy().tolist()
        [[[[7.0]]]]
    """

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        require_layout(layout, 2)
        super().__init__(1, None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool3D(_Pooling):
    """The maximum of each channel, over three axes.

    The pooled axes stay: (N, C, D, H, W) gives (N, C, 1, 1, 1).

    Args:
        layout: "NCDHW", or "NDHWC" for channels last.

    Examples:
        >>> x = nd.arange(16).reshape((1, 1, 2, 2, 4))
        >>> mx.gluon.nn.GlobalMaxPool3D()(x).asnumpy().tolist()
        [[[[[15.0]]]]]
    """

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        require_layout(layout, 3)
        super().__init__(1, None, 0, True, True, "max", layout, **kwargs)


class GlobalAvgPool1D(_Pooling):
    """The mean of each channel, over one axis.

    The pooled axes stay: (N, C, W) gives (N, C, 1).

    Args:
        layout: "NCW", or "NWC" for channels last.

    Examples:
        >>> x = nd.array([[[1, 3, 2, 6]]])
        >>> mx.gluon.nn.GlobalAvgPool1D()(x).asnumpy().tolist()
        [[[3.0]]]
    """

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        require_layout(layout, 1)
        super().__init__(1, None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool2D(_Pooling):
    """The mean of each channel, over two axes.

    The pooled axes stay: (N, C, H, W) gives (N, C, 1, 1).

    Args:
        layout: "NCHW", or "NHWC" for channels last.

    Examples:
        >>> x = nd.arange(8).reshape((1, 1, 2, 4))
        >>> mx.gluon.nn.GlobalAvgPool2D()(x).asnumpy().tolist()
        [[[[3.5]]]]
    """

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        require_layout(layout, 2)
        super().__init__(1, None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool3D(_Pooling):
    """The mean of each channel, over three axes.

    The pooled axes stay: (N, C, D, H, W) gives (N, C, 1, 1, 1).

    Args:
        layout: "NCDHW", or "NDHWC" for channels last.

    Examples:
        >>> x = nd.arange(16).reshape((1, 1, 2, 2, 4))
        >>> mx.gluon.nn.GlobalAvgPool3D()(x).asnumpy().tolist()
        [[[[[7.5]]]]]
    """

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        require_layout(layout, 3)
        super().__init__(1, None, 0, True, True, "avg", layout, **kwargs)
