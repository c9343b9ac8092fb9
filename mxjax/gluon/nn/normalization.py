"""Normalization layers. Each learns a scale `gamma` if `scale`, and a shift `beta` if `center`."""

from typing import Any

import numpy as np

from mxjax.gluon.block import HybridBlock
from mxjax.gluon.parameter import Parameter, ParameterDict

__all__ = ["BatchNorm", "BatchNormReLU", "InstanceNorm", "LayerNorm", "GroupNorm"]


class _Normalization(HybridBlock):
    _kwargs: dict[str, Any]
    gamma: Parameter

    def _vector(self, name: str, length: int, init: Any, learned: bool, **kwargs: Any) -> Parameter:
        grad_req = "write" if learned else "null"
        return self.params.get(
            name, grad_req=grad_req, shape=(length,), init=init, allow_deferred_init=True, **kwargs
        )

    def _shown(self) -> dict[str, Any]:
        return {**self._kwargs, "in_channels": self.gamma.shape[0]}

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._shown().items())})"
        )


class _BatchNorm(_Normalization):
    fuse_relu = False

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        self.fuse_relu = kwargs.pop("fuse_relu", self.fuse_relu)
        super().__init__(**kwargs)
        self._kwargs = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        if in_channels:
            self.in_channels = in_channels
        for name, init, learned in (
            ("gamma", gamma_initializer, scale),
            ("beta", beta_initializer, center),
            ("running_mean", running_mean_initializer, False),
            ("running_var", running_variance_initializer, False),
        ):
            setattr(self, name, self._vector(name, in_channels, init, learned, differentiable=learned))

    def cast(self, dtype: Any) -> None:
        """Convert the parameters, but not to less than float32."""
        super().cast("float32" if np.dtype(dtype).itemsize < 4 else dtype)

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        operator = F.contrib.BatchNormWithReLU if self.fuse_relu else F.BatchNorm
        return operator(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)

    def _shown(self) -> dict[str, Any]:
        return {**self._kwargs, "in_channels": self.gamma.shape[0] or None}


class BatchNorm(_BatchNorm):
    """Normalizes each channel: in training by the batch's statistics, otherwise by the running ones.

    The output is `gamma * (x - mean) / sqrt(var + epsilon) + beta`, with the mean and the biased variance
    taken over every axis but `axis`. The four parameters have one number for each channel, and stay float32
    when the block is cast to float16.

    The running statistics move during `backward`, so a forward pass alone leaves them as they are.

    Args:
        axis: The axis of the channels.
        momentum: The weight of the old value: `running = momentum * running + (1 - momentum) * batch`.
            PyTorch's momentum is 1 minus this.
        epsilon: Added to the variance, under the root.
        center: Whether `beta` is learned. If not, it keeps its initial value.
        scale: Whether `gamma` is learned. If not, 1 is used in its place.
        use_global_stats: Use the running statistics in training too, and leave them unchanged.
        beta_initializer: An initializer, or its name, for the shift `beta`.
        gamma_initializer: The same for the scale `gamma`.
        running_mean_initializer: The same for `running_mean`.
        running_variance_initializer: The same for `running_var`.
        in_channels: The number of input channels. 0 leaves it to the first call.

    Examples:
        >>> layer, x = mx.gluon.nn.BatchNorm(), nd.array([[1], [3]])
        >>> layer.initialize()
        >>> with mx.autograd.record():
        ...     y = layer(x)
        >>> print(y.T.asnumpy().round(3))
        [[-1.  1.]]
    """


class BatchNormReLU(_BatchNorm):
    """`BatchNorm`, and then ReLU.

    It takes the arguments of `BatchNorm`.

    Examples:
        >>> layer = mx.gluon.nn.BatchNormReLU()
        >>> layer.initialize()
        >>> print(layer(nd.array([[-1, 3]])).asnumpy().round(3))
        [[0. 3.]]
    """

    fuse_relu = True


class InstanceNorm(_Normalization):
    """Normalizes each channel of each sample, over the spatial axes.

    The output is `gamma * (x - mean) / sqrt(var + epsilon) + beta`, in training and prediction alike. `gamma`
    and `beta` have one number for each channel. Unlike in the other normalizations, `scale` is off by
    default.

    Args:
        axis: The axis of the channels. The samples are along axis 0.
        epsilon: Added to the variance, under the root.
        center: Whether `beta` is learned. If not, it keeps its initial value.
        scale: Whether `gamma` is learned. If not, it keeps its initial value.
        beta_initializer: An initializer, or its name, for the shift `beta`.
        gamma_initializer: The same for the scale `gamma`.
        in_channels: The number of input channels. 0 leaves it to the first call.

    Examples:
        >>> layer = mx.gluon.nn.InstanceNorm()
        >>> layer.initialize()
        >>> print(layer(nd.array([[[1, 3]]])).asnumpy().round(3))
        [[[-1.  1.]]]
    """

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon = axis, epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def swapped(x: Any) -> Any:
            return x if self._axis == 1 else x.swapaxes(1, self._axis)

        return swapped(F.InstanceNorm(swapped(x), gamma, beta, eps=self._epsilon, name="fwd"))


class LayerNorm(_Normalization):
    """Normalizes along one axis.

    The output is `gamma * (x - mean) / sqrt(var + epsilon) + beta`, in training and prediction alike. `gamma`
    and `beta` are as long as that axis.

    Args:
        axis: The axis over which the mean and the biased variance are taken.
        epsilon: Added to the variance, under the root.
        center: Whether `beta` is learned. If not, it keeps its initial value.
        scale: Whether `gamma` is learned. If not, it keeps its initial value.
        beta_initializer: An initializer, or its name, for the shift `beta`.
        gamma_initializer: The same for the scale `gamma`.
        in_channels: The length of that axis. 0 leaves it to the first call.

    Examples:
        >>> layer = mx.gluon.nn.LayerNorm()
        >>> layer.initialize()
        >>> print(layer(nd.array([[1, 3]])).asnumpy().round(3))
        [[-1.  1.]]
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon, self._center, self._scale = axis, epsilon, center, scale
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class GroupNorm(_Normalization):
    """Normalizes each group of channels in each sample of an (N, C, ...) array.

    The output is `gamma * (x - mean) / sqrt(var + epsilon) + beta`. `gamma` and `beta` have one number for
    each group, where PyTorch and Flax have one for each channel.

    Args:
        num_groups: The number of runs of consecutive channels. It must divide C.
        epsilon: Added to the variance, under the root.
        center: Whether `beta` is learned. If not, it keeps its initial value.
        scale: Whether `gamma` is learned. If not, it keeps its initial value.
        beta_initializer: An initializer, or its name, for the shift `beta`.
        gamma_initializer: The same for the scale `gamma`.

    Examples:
        >>> layer = mx.gluon.nn.GroupNorm(num_groups=2)
        >>> layer.initialize()
        >>> print(layer(nd.array([[[1], [3], [10], [30]]])).reshape(-1).asnumpy().round(3))
        [-1.  1. -1.  1.]
        >>> layer.gamma.shape
        (2,)
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "num_groups": num_groups, "center": center, "scale": scale}
        self._num_groups, self._epsilon, self._center, self._scale = num_groups, epsilon, center, scale
        self.gamma = self._vector("gamma", num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", num_groups, beta_initializer, center)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)

    def _shown(self) -> dict[str, Any]:
        return self._kwargs
