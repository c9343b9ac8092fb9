"""Containers, dense layers, dropout and embeddings. The normalization layers are also found here."""

import warnings
from collections.abc import Callable
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.frontend.modes import OnNumpy
from mxjax.base import BadValueError, check
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.nn.activations import Activation
from mxjax.gluon.nn.normalization import (
    BatchNorm,
    BatchNormReLU,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    _BatchNorm,  # noqa: F401
)

__all__ = [
    "Sequential",
    "HybridSequential",
    "Dense",
    "Dropout",
    "Embedding",
    "BatchNorm",
    "BatchNormReLU",
    "InstanceNorm",
    "LayerNorm",
    "GroupNorm",
    "Flatten",
    "Lambda",
    "HybridLambda",
]


class _Stack(Block):
    """A block that is a list of its children."""

    _only_a_list = True  # so `summary` gives it no row

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def _listed_children(self) -> dict[str, Block]:
        return self._children

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, key: int | slice) -> Any:
        """One child, or for a slice a new container of the same blocks."""
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part

    def _in_turn(self, x: Any) -> Any:
        for block in self._children.values():
            x = block(x)
        return x


class Sequential(_Stack):
    """Runs blocks one after another.

    Fill it with `add`. It has a length, an index gives one child, and a slice gives a container that shares
    those children. Each child takes one argument. `HybridSequential` can be compiled and exported as a whole.

    Examples:
        >>> net = mx.gluon.nn.Sequential()
        >>> net.add(mx.gluon.nn.Dense(8, activation="relu"), mx.gluon.nn.Dense(2))
        >>> net.initialize()
        >>> x = nd.ones((4, 3))
        >>> net(x).shape, net[:1](x).shape
        ((4, 2), (4, 8))
    """

    def forward(self, x: Any) -> Any:
        return self._in_turn(x)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridize each child by itself."""
        if self._children and all(isinstance(child, HybridBlock) for child in self._children.values()):
            warnings.warn(
                f"All children of this Sequential layer '{self.prefix}' are HybridBlocks. "
                "A HybridSequential would compile them together",
                stacklevel=2,
            )
        super().hybridize(active, **kwargs)


class HybridSequential(_Stack, HybridBlock):
    """Runs hybrid blocks one after another.

    It is used as `Sequential` is. Every child must be a `HybridBlock`, and `hybridize` compiles them
    together.

    Examples:
        >>> net = mx.gluon.nn.HybridSequential()
        >>> net.add(mx.gluon.nn.Dense(8, activation="relu"), mx.gluon.nn.Dense(2))
        >>> net.initialize()
        >>> net.hybridize()
        >>> net(nd.ones((4, 3))).shape
        (4, 2)
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._in_turn(x)


class Dense(HybridBlock):
    """A fully connected layer: `activation(x @ weight.T + bias)`.

    `weight` is (units, in_units), the transpose of a Flax or Keras kernel. By default all axes after the
    first are flattened, so (N, T, C) gives (N, units). Pass `flatten=False` for sequences.

    Args:
        units: The number of output features.
        activation: The name of an `Activation` to apply to the result, or None.
        use_bias: Whether to add a learned bias, of shape (units,).
        flatten: If False, only the last axis is mapped: (..., in_units) gives (..., units).
        dtype: That of the parameters, which the input must share.
        weight_initializer: An initializer or its name. None takes the one given to `initialize`.
        bias_initializer: The same for the bias.
        in_units: The number of input features. 0 leaves it to the first call.

    Examples:
        >>> layer = mx.gluon.nn.Dense(2, weight_initializer="ones")
        >>> layer.initialize()
        >>> layer(nd.array([[1, 2, 3]])).asnumpy().tolist()
        [[6.0, 6.0]]
        >>> layer.weight.shape
        (2, 3)
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        common = {"dtype": dtype, "allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=(units, in_units), init=weight_initializer, **common)
        self.bias = (
            self.params.get("bias", shape=(units,), init=bias_initializer, **common) if use_bias else None
        )
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = F.FullyConnected(
            x, weight, bias, no_bias=bias is None, num_hidden=self._units, flatten=self._flatten, name="fwd"
        )
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        units, in_units = self.weight.shape
        return f"{type(self).__name__}({in_units or None} -> {units}, {self.act or 'linear'})"


class Dropout(HybridBlock):
    """In training, zeroes elements at random, and divides the rest by `1 - rate`.

    Training means inside `autograd.record()` or `autograd.train_mode()`. Elsewhere the input passes
    unchanged.

    Args:
        rate: The probability that an element is dropped.
        axes: Axes along which one draw is shared. (2, 3) drops whole channels of NCHW images.

    Examples:
        >>> layer, x = mx.gluon.nn.Dropout(0.5), nd.ones(100)
        >>> with mx.autograd.train_mode():
        ...     np.unique(layer(x).asnumpy()).tolist()
        [0.0, 2.0]
        >>> np.unique(layer(x).asnumpy()).tolist()
        [1.0]
    """

    def __init__(self, rate: float, axes: tuple[int, ...] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._rate > 0:
            return F.Dropout(x, p=self._rate, axes=self._axes, cudnn_off=False, name="fwd")
        return F.identity(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Embedding(HybridBlock):
    """Looks up a learned vector for each index.

    Indices of shape (...) give (..., output_dim). They may be floats. One that is out of range takes the
    nearest row, without an error.

    Args:
        input_dim: The number of rows in `weight`, such as the size of a vocabulary.
        output_dim: The length of each vector.
        dtype: That of the weight and the output.
        weight_initializer: An initializer or its name. None takes the one given to `initialize`.
        sparse_grad: Whether the gradient is row_sparse, and holds only the rows that were looked up.

    Examples:
        >>> layer = mx.gluon.nn.Embedding(10, 4)
        >>> layer.initialize()
        >>> layer(nd.array([[1, 2, 9]])).shape
        (1, 3, 4)
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "input_dim": input_dim,
            "output_dim": output_dim,
            "dtype": dtype,
            "sparse_grad": sparse_grad,
        }
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            allow_deferred_init=True,
            grad_stype="row_sparse" if sparse_grad else "default",
        )

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return "{}({input_dim} -> {output_dim}, {dtype})".format(type(self).__name__, **self._kwargs)


class Flatten(HybridBlock):
    """Joins all axes after the first.

    Examples:
        >>> mx.gluon.nn.Flatten()(nd.ones((2, 3, 4))).shape
        (2, 12)
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)

    def __repr__(self) -> str:
        return type(self).__name__


def _function_name(function: Any, *namespaces: Any) -> str:
    if callable(function):
        return getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, str):
        raise BadValueError(f"a lambda layer takes a function or an operator's name, not {function!r}")
    for namespace in namespaces:
        check(hasattr(namespace, function), f"{namespace.__name__} has no function {function!r}")
    return function


class Lambda(Block):
    """A function of arrays, or the name of one in `nd`, as a block.

    Args:
        function: Called with the block's inputs. A string such as "tanh" names a function of `nd`.

    Examples:
        >>> mx.gluon.nn.Lambda(lambda x: x * 2)(nd.array([1, 2])).asnumpy().tolist()
        [2.0, 4.0]
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func, self._func_name = function, _function_name(function, nd)

    def forward(self, *args: Any) -> Any:
        return (getattr(nd, self._func) if isinstance(self._func, str) else self._func)(*args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"


class HybridLambda(HybridBlock):
    """A function of `F` and the inputs, or the name of one in both `nd` and `sym`, as a block.

    Args:
        function: Called as `function(F, x, *others)`, where `F` is `nd` or `sym`; or a name such as "tanh".

    Examples:
        >>> mx.gluon.nn.HybridLambda(lambda F, x: F.clip(x, 0, 6))(nd.array([-1, 3, 9])).asnumpy().tolist()
        [0.0, 3.0, 6.0]
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func, self._func_name = function, _function_name(function, nd, sym)

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        F = F.module if isinstance(F, OnNumpy) else F  # the function is the user's own code
        return getattr(F, self._func)(x, *args) if isinstance(self._func, str) else self._func(F, x, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"
