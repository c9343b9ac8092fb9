"""Parallel branches, pixel shuffles and other layers beyond `gluon.nn`."""

from collections.abc import Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax._core.frontend.modes import namespace_in_mode
from mxjax.base import check
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.nn import BatchNorm, HybridSequential, Sequential
from mxjax.gluon.parameter import ParameterDict

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "SparseEmbedding",
    "SyncBatchNorm",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
]


class Concurrent(Sequential):
    """Gives the input to every child, and joins their outputs along `axis`.

    Args:
        axis: The axis of concatenation. The outputs must agree on every other.

    Examples:
        >>> net = mx.gluon.contrib.nn.Concurrent(axis=1)
        >>> net.add(mx.gluon.contrib.nn.Identity(), mx.gluon.nn.Activation("relu"))
        >>> net(nd.array([[-1, 2]])).asnumpy().tolist()
        [[-1.0, 2.0, 0.0, 2.0]]
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return namespace_in_mode(nd).concat(*(child(x) for child in self._children.values()), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """Gives the input to every hybrid child, and joins their outputs along `axis`.

    Args:
        axis: The axis of concatenation. The outputs must agree on every other.

    Examples:
        >>> net = mx.gluon.contrib.nn.HybridConcurrent(axis=1)
        >>> net.add(mx.gluon.contrib.nn.Identity(), mx.gluon.nn.Activation("relu"))
        >>> net(nd.array([[-1, 2]])).asnumpy().tolist()
        [[-1.0, 2.0, 0.0, 2.0]]
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(child(x) for child in self._children.values()), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input: the shortcut among a `HybridConcurrent`'s branches.

    Examples:
        >>> mx.gluon.contrib.nn.Identity()(nd.array([1, 2])).asnumpy().tolist()
        [1.0, 2.0]
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SparseEmbedding(Block):
    """An embedding whose weight and gradient are both row-sparse.

    Each call fetches the rows that it needs from the `Trainer`'s store, so make the trainer first. The
    arguments and shapes are as for `nn.Embedding`, which with `sparse_grad=True` keeps a dense weight.

    Examples:
        >>> layer = mx.gluon.contrib.nn.SparseEmbedding(10, 4)
        >>> layer.initialize()
        >>> trainer = mx.gluon.Trainer(layer.collect_params(), "sgd")
        >>> layer(nd.array([1, 9])).shape
        (2, 4)
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim, "dtype": dtype, "sparse_grad": True}
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            stype="row_sparse",
            grad_stype="row_sparse",
        )

    def forward(self, x: Any) -> Any:
        return nd.Embedding(x, self.weight.row_sparse_data(x), **self._kwargs)

    def __repr__(self) -> str:
        return "{}({input_dim} -> {output_dim}, {dtype})".format(type(self).__name__, **self._kwargs)


class SyncBatchNorm(BatchNorm):
    """`BatchNorm` along axis 1, as the `SyncBatchNorm` operator.

    The other arguments are those of `nn.BatchNorm`. With one device, the statistics cover the batch that it
    is called on, however JAX shards that. Separate calls on several contexts are not synchronized.

    Args:
        num_devices: The number of devices that share their statistics, by default 1. Training with more
            raises, unless it is the number of shards under `shard_map`.

    Examples:
        >>> layer = mx.gluon.contrib.nn.SyncBatchNorm(in_channels=3)
        >>> layer.initialize()
        >>> layer(nd.ones((2, 3, 4, 4))).shape
        (2, 3, 4, 4)
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        inits = beta_initializer, gamma_initializer, running_mean_initializer, running_variance_initializer
        super().__init__(1, momentum, epsilon, center, scale, use_global_stats, *inits, in_channels, **kwargs)
        del self._kwargs["axis"]
        self._kwargs |= {"ndev": 1 if num_devices is None else num_devices, "key": self.prefix}

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return F.contrib.SyncBatchNorm(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class _PixelShuffle(HybridBlock):
    _rank: int

    def __init__(self, factor: int | Sequence[int]) -> None:
        super().__init__()
        self._factors = tuple(map(int, factor if isinstance(factor, Sequence) else [factor] * self._rank))
        check(len(self._factors) == self._rank, f"factor must be 1 or {self._rank} numbers, not {factor}")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # The channels' last factor belongs to the last axis. One axis at a time keeps within MXNet's six.
        for axis, factor in reversed(list(enumerate(self._factors, 3))):
            x = F.reshape(x, shape=(0, -4, -1, factor, -2))
            x = F.transpose(x, axes=(0, 1, *range(3, axis + 1), 2, *range(axis + 1, 3 + self._rank)))
            x = F.reshape(x, shape=(*[0] * (axis - 1), -3, -2))
        return x

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors[0] if self._rank == 1 else self._factors})"


class PixelShuffle1D(_PixelShuffle):
    """Moves channels into space: (N, C * f, W) becomes (N, C, W * f).

    Each run of consecutive channels fills one block of positions, in row-major order.

    Args:
        factor: How many times longer the axis becomes.

    Examples:
        >>> mx.gluon.contrib.nn.PixelShuffle1D(2)(nd.arange(2).reshape((1, 2, 1))).asnumpy().tolist()
        [[[0.0, 1.0]]]
    """

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Moves channels into space: (N, C * f1 * f2, H, W) becomes (N, C, H * f1, W * f2).

    Each run of consecutive channels fills one block of positions, in row-major order.

    Args:
        factor: How many times longer each axis becomes: one number for all, or one for each.

    Examples:
        >>> mx.gluon.contrib.nn.PixelShuffle2D(2)(nd.arange(4).reshape((1, 4, 1, 1))).asnumpy().tolist()
        [[[[0.0, 1.0], [2.0, 3.0]]]]
    """

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Moves channels into space: (N, C * f1 * f2 * f3, D, H, W) becomes (N, C, D * f1, H * f2, W * f3).

    Each run of consecutive channels fills one block of positions, in row-major order.

    Args:
        factor: How many times longer each axis becomes: one number for all, or one for each.

    Examples:
        >>> mx.gluon.contrib.nn.PixelShuffle3D(2)(nd.arange(8).reshape((1, 8, 1, 1, 1))).asnumpy().tolist()
        [[[[[0.0, 1.0], [2.0, 3.0]], [[4.0, 5.0], [6.0, 7.0]]]]]
    """

    _rank = 3
