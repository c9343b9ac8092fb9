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
    """Runs blocks one after another."""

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
    """Runs hybrid blocks one after another."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._in_turn(x)


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`, on all axes after the first or, without `flatten`, on the last."""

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
    """In training, zeroes items with the chance `rate` and scales up the rest. `axes` share their draws."""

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
    """Looks up a learned vector for each index. With `sparse_grad`, the gradient holds only those rows."""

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
    """Joins all axes after the first."""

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
    """A function of arrays, or the name of one in `nd`, as a block."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func, self._func_name = function, _function_name(function, nd)

    def forward(self, *args: Any) -> Any:
        return (getattr(nd, self._func) if isinstance(self._func, str) else self._func)(*args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"


class HybridLambda(HybridBlock):
    """A function of `F` and the inputs, or the name of one in both `nd` and `sym`, as a block."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func, self._func_name = function, _function_name(function, nd, sym)

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        F = F.module if isinstance(F, OnNumpy) else F  # the function is the user's own code
        return getattr(F, self._func)(x, *args) if isinstance(self._func, str) else self._func(F, x, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"
