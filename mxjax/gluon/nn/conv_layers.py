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
    """A convolution over one axis, with `channels` filters. `in_channels` may be left to the first call."""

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
    """A convolution over two axes, with `channels` filters. `in_channels` may be left to the first call."""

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
    """A convolution over three axes, with `channels` filters. `in_channels` may be left to the first call."""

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
    """The transpose of `Conv1D`. `output_padding` lengthens the far end of each axis."""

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
    """The transpose of `Conv2D`. `output_padding` lengthens the far end of each axis."""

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
    """The transpose of `Conv3D`. `output_padding` lengthens the far end of each axis."""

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
    """Mirrors the borders of images: by one number, or by the `pad` operator's eight."""

    def __init__(self, padding: int | Sequence[int] = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = tuple(padding) if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        check(len(self._padding) == 8, f"padding must be one number or eight, not {padding}")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
