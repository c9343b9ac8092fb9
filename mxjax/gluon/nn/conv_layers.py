"""Convolution and padding layers. The pooling layers are also found here."""

from collections.abc import Sequence
from typing import Any

from mxjax._core.errors import require
from mxjax.base import check, check_type, numeric_types
from mxjax.gluon.block import HybridBlock
from mxjax.gluon.nn import pooling
from mxjax.gluon.nn.activations import Activation
from mxjax.gluon.nn.pooling import *  # noqa: F403
from mxjax.gluon.nn.pooling import Sizes, _Pooling, per_axis, require_layout  # noqa: F401
from mxjax.gluon.parameter import ParameterDict

__all__ = [
    "Conv1D",
    "Conv2D",
    "Conv3D",
    "Conv1DTranspose",
    "Conv2DTranspose",
    "Conv3DTranspose",
    "ReflectionPad2D",
]
__all__ += pooling.__all__


class _Conv(HybridBlock):
    """A convolution or its transpose, over as many axes as `layout` has besides N and C."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes,
        padding: Sizes,
        dilation: Sizes,
        groups: int,
        layout: str,
        in_channels: int = 0,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        op_name: str = "Convolution",
        adj: Sizes | None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._channels, self._in_channels, self._op_name = channels, in_channels, op_name
        kernel = per_axis("kernel_size", kernel_size, layout)
        self._kwargs: dict[str, Any] = {
            "kernel": kernel,
            "stride": per_axis("strides", strides, layout),
            "dilate": per_axis("dilation", dilation, layout),
            "pad": per_axis("padding", padding, layout),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": layout,
        }
        if adj is not None:
            self.outpad = self._kwargs["adj"] = per_axis("output_padding", adj, layout)
        for name, count in (("channels", channels), ("in_channels", in_channels), ("groups", groups)):
            check_type(isinstance(count, numeric_types), f"{name} must be a whole number", count)
        require(
            groups > 0 and channels % groups == in_channels % groups == 0,
            f"{groups} groups do not divide {in_channels} input and {channels} output channels",
        )
        whole, grouped = (in_channels, channels) if op_name == "Deconvolution" else (channels, in_channels)
        shape = [whole, *kernel]
        shape.insert(layout.index("C"), grouped // groups)
        self.weight = self.params.get(
            "weight", shape=shape, init=weight_initializer, allow_deferred_init=True
        )
        self.bias = (
            self.params.get("bias", shape=(channels,), init=bias_initializer, allow_deferred_init=True)
            if use_bias
            else None
        )
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        options, shape = self._kwargs, self.weight.shape
        parts = [
            f"{shape[1] or None} -> {shape[0]}",
            f"kernel_size={options['kernel']}",
            f"stride={options['stride']}",
        ]
        parts += [f"padding={options['pad']}"] * any(options["pad"])
        parts += [f"dilation={options['dilate']}"] * (set(options["dilate"]) != {1})
        parts += [f"groups={options['num_group']}"] * (options["num_group"] != 1)
        parts += ["bias=False"] * (self.bias is None) + [repr(self.act)] * (self.act is not None)
        return f"{type(self).__name__}({', '.join(parts)})"


class Conv1D(_Conv):
    """A convolution over one axis.

    (N, in_channels, W) gives (N, channels, W'). The arguments and the output's lengths are as for `Conv2D`,
    and `layout` is "NCW" or "NWC".

    Examples:
        >>> layer = mx.gluon.nn.Conv1D(4, kernel_size=3, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 8))).shape, layer.weight.shape
        ((1, 4, 4), (4, 3, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = "NCW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 1)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class Conv2D(_Conv):
    """A convolution over two axes.

    (N, in_channels, H, W) gives (N, channels, H', W'). `weight` is (channels, in_channels / groups,
    *kernel_size), and the kernel is not flipped. Each size is one number for all spatial axes, or one for
    each. An axis of length `n` becomes:

        (n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1

    Args:
        channels: The number of filters, and so of output channels.
        kernel_size: The height and width of a filter.
        strides: The step from one window to the next.
        padding: The number of zeros added at both ends of each axis.
        dilation: The distance between a filter's taps.
        groups: Splits the input and output channels into this many separate convolutions. The number of input
            channels makes it depthwise.
        layout: "NCHW" or "NHWC". With channels last, they are last in `weight` too.
        activation: The name of an `Activation` to apply to the result, or None.
        use_bias: Whether to add a learned bias, one number for each output channel.
        weight_initializer: An initializer or its name. None takes the one given to `initialize`.
        bias_initializer: The same for the bias.
        in_channels: The number of input channels. 0 leaves it to the first call.

    Examples:
        >>> layer = mx.gluon.nn.Conv2D(4, kernel_size=3, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 8, 8))).shape, layer.weight.shape
        ((1, 4, 4, 4), (4, 3, 3, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 2)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class Conv3D(_Conv):
    """A convolution over three axes.

    (N, in_channels, D, H, W) gives (N, channels, D', H', W'). The arguments and the output's lengths are as
    for `Conv2D`, and `layout` is "NCDHW" or "NDHWC".

    Examples:
        >>> layer = mx.gluon.nn.Conv3D(4, kernel_size=3, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 8, 8, 8))).shape, layer.weight.shape
        ((1, 4, 4, 4, 4), (4, 3, 3, 3, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1, 1),
        padding: Sizes = (0, 0, 0),
        dilation: Sizes = (1, 1, 1),
        groups: int = 1,
        layout: str = "NCDHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 3)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class Conv1DTranspose(_Conv):
    """The transpose of `Conv1D`, also called a deconvolution.

    (N, in_channels, W) gives (N, channels, W'). The arguments and the output's lengths are as for
    `Conv2DTranspose`, and `layout` is "NCW" or "NWC".

    Examples:
        >>> layer = mx.gluon.nn.Conv1DTranspose(2, kernel_size=3, strides=2, padding=1, output_padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 4))).shape, layer.weight.shape
        ((1, 2, 8), (3, 2, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = "NCW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 1)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        kwargs |= {"op_name": "Deconvolution", "adj": output_padding}
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class Conv2DTranspose(_Conv):
    """The transpose of `Conv2D`, also called a deconvolution.

    (N, in_channels, H, W) gives (N, channels, H', W'). `weight` is (in_channels, channels / groups,
    *kernel_size). The other arguments are as for `Conv2D`. An axis of length `n` becomes:

        (n - 1) * strides - 2 * padding + dilation * (kernel_size - 1) + 1 + output_padding

    Args:
        strides: The factor by which each axis is upsampled.
        padding: How much is cut from both ends of each output axis.
        output_padding: How much the far end of each output axis is lengthened. It chooses among the sizes
            that a strided convolution maps to the same size.

    Examples:
        >>> layer = mx.gluon.nn.Conv2DTranspose(2, kernel_size=3, strides=2, padding=1, output_padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 4, 4))).shape, layer.weight.shape
        ((1, 2, 8, 8), (3, 2, 3, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        output_padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 2)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        kwargs |= {"op_name": "Deconvolution", "adj": output_padding}
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class Conv3DTranspose(_Conv):
    """The transpose of `Conv3D`, also called a deconvolution.

    (N, in_channels, D, H, W) gives (N, channels, D', H', W'). The arguments and the output's lengths are as
    for `Conv2DTranspose`, and `layout` is "NCDHW" or "NDHWC".

    Examples:
        >>> layer = mx.gluon.nn.Conv3DTranspose(2, kernel_size=3, strides=2, padding=1, output_padding=1)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 3, 4, 4, 4))).shape, layer.weight.shape
        ((1, 2, 8, 8, 8), (3, 2, 3, 3, 3))
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1, 1),
        padding: Sizes = (0, 0, 0),
        output_padding: Sizes = (0, 0, 0),
        dilation: Sizes = (1, 1, 1),
        groups: int = 1,
        layout: str = "NCDHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        require_layout(layout, 3)
        geometry = channels, kernel_size, strides, padding, dilation, groups, layout, in_channels
        kwargs |= {"op_name": "Deconvolution", "adj": output_padding}
        super().__init__(*geometry, activation, use_bias, weight_initializer, bias_initializer, **kwargs)


class ReflectionPad2D(HybridBlock):
    """Pads (N, C, H, W) images with their mirror image, without repeating the edge.

    Args:
        padding: One width for all four sides, or the `pad` operator's eight: (0, 0, 0, 0, top, bottom, left,
            right). Each must be less than its axis's length.

    Examples:
        >>> x = nd.arange(9).reshape((1, 1, 3, 3))
        >>> mx.gluon.nn.ReflectionPad2D(1)(x)[0, 0, 1].asnumpy().tolist()
        [1.0, 0.0, 1.0, 2.0, 1.0]
    """

    def __init__(self, padding: int | Sequence[int] = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = tuple(padding) if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        check(len(self._padding) == 8, f"padding must be one number or eight, not {padding}")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
