"""Convolutions that learn where to sample."""

import math
from typing import Any

from mxjax.base import check
from mxjax.gluon.block import HybridBlock
from mxjax.gluon.nn import Activation
from mxjax.gluon.nn.pooling import Sizes, per_axis
from mxjax.gluon.parameter import ParameterDict

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class _Deformable(HybridBlock):
    _modulated: bool

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = (1, 1),
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str | None = None,
        adj: None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._op_name = "Modulated" * self._modulated + "DeformableConvolution"
        check(op_name in (None, self._op_name), f"op_name must be {self._op_name}, not {op_name}")
        check(adj is None, "a deformable convolution has no adj")
        check(layout == "NCHW", f"layout must be 'NCHW', not {layout!r}")
        sizes = {"kernel": kernel_size, "stride": strides, "dilate": dilation, "pad": padding}
        shared: dict[str, Any] = {key: per_axis(key, value, layout) for key, value in sizes.items()}
        shared |= {"num_group": groups, "layout": layout}
        self._taps = math.prod(shared["kernel"]) * num_deformable_group
        offsets = (3 if self._modulated else 2) * self._taps
        self._kwargs_offset = shared | {"num_filter": offsets, "no_bias": not offset_use_bias}
        self._kwargs_deformable_conv = shared | {"num_filter": channels, "no_bias": not use_bias}
        self._kwargs_deformable_conv["num_deformable_group"] = num_deformable_group
        maps = [
            ("offset", offsets, offset_weight_initializer, offset_use_bias, offset_bias_initializer),
            ("deformable_conv", channels, weight_initializer, use_bias, bias_initializer),
        ]
        for name, filters, weight_init, biased, bias_init in reversed(maps) if self._modulated else maps:
            self._add_param(
                f"{name}_weight", (filters, in_channels // groups, *shared["kernel"]), weight_init
            )
            self._add_param(f"{name}_bias", (filters,) if biased else None, bias_init)
        with self.name_scope():
            self.act = Activation(activation, prefix=f"{activation}_") if activation else None

    def _add_param(self, name: str, shape: tuple[int, ...] | None, init: Any) -> None:
        setattr(self, name, shape and self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def _alias(self) -> str:
        return "modulated_" * self._modulated + "deformable_conv"

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        learned = F.Convolution(x, offset_weight, offset_bias, **self._kwargs_offset)
        where = [learned]
        if self._modulated:
            offsets, gains = (
                F.slice_axis(learned, 1, *ends) for ends in ((0, 2 * self._taps), (2 * self._taps, None))
            )
            where = [offsets, F.sigmoid(gains) * 2]
        convolve = getattr(F.contrib, self._op_name)
        y = convolve(
            x,
            *where,
            deformable_conv_weight,
            deformable_conv_bias,
            name="fwd",
            **self._kwargs_deformable_conv,
        )
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        options, shape = self._kwargs_deformable_conv, self._reg_params["deformable_conv_weight"].shape
        shown = {"kernel_size": options["kernel"], "stride": options["stride"]}
        unusual = {"padding": ("pad", (0, 0)), "dilation": ("dilate", (1, 1)), "groups": ("num_group", 1)}
        shown |= {word: options[key] for word, (key, usual) in unusual.items() if options[key] != usual}
        parts = [f"{shape[1] or None} -> {shape[0]}", *(f"{word}={value}" for word, value in shown.items())]
        parts += ["bias=False"] * options["no_bias"] + [repr(self.act)] * (self.act is not None)
        return f"{type(self).__name__}({', '.join(parts)})"


class DeformableConvolution(_Deformable):
    """A 2-D convolution whose taps are moved by offsets, which a plain convolution of the input gives.

    The input is sampled bilinearly at the moved taps. The offsets start at zero, so it begins as a
    `nn.Conv2D`, whose shapes and other arguments it has.

    Args:
        num_deformable_group: The number of groups of input channels that have offsets of their own.
        layout: Only "NCHW".
        offset_weight_initializer: An initializer, or its name, for the convolution that gives the offsets.
        offset_bias_initializer: The same for its bias.
        offset_use_bias: Whether that convolution has a bias.
        op_name: None, or the name of this layer's operator.
        adj: Must be None.

    Examples:
        >>> layer = mx.gluon.contrib.cnn.DeformableConvolution(4, kernel_size=3)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 2, 5, 5))).shape, layer.offset_weight.shape
        ((1, 4, 3, 3), (18, 2, 3, 3))
    """

    _modulated = False


class ModulatedDeformableConvolution(_Deformable):
    """A `DeformableConvolution` that also learns a gain from 0 to 2 for each tap.

    The gain is twice the sigmoid of further channels of the offsets' convolution, so it starts at 1. The
    arguments are those of `DeformableConvolution`.

    Examples:
        >>> layer = mx.gluon.contrib.cnn.ModulatedDeformableConvolution(4, kernel_size=3)
        >>> layer.initialize()
        >>> layer(nd.ones((1, 2, 5, 5))).shape, layer.offset_weight.shape
        ((1, 4, 3, 3), (27, 2, 3, 3))
    """

    _modulated = True
