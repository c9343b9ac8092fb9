"""Activation layers."""

from typing import Any

from mxjax import initializer
from mxjax.base import check
from mxjax.gluon.block import HybridBlock

__all__ = ["Activation", "LeakyReLU", "PReLU", "ELU", "SELU", "Swish", "GELU"]

_QUARTER = initializer.Constant(0.25)


class Activation(HybridBlock):
    """Applies an activation function to each element.

    Args:
        activation: "relu", "sigmoid", "tanh", "softrelu" (softplus, `log(1 + exp(x))`) or "softsign"
            (`x / (1 + abs(x))`).

    Examples:
        >>> mx.gluon.nn.Activation("relu")(nd.array([-2, 0, 2])).asnumpy().tolist()
        [0.0, 0.0, 2.0]
    """

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(x, act_type=self._act_type, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"


class LeakyReLU(HybridBlock):
    """`x` where it is positive, and `alpha * x` elsewhere.

    Args:
        alpha: The slope below 0. It must not be negative.

    Examples:
        >>> mx.gluon.nn.LeakyReLU(0.25)(nd.array([-2, 0, 2])).asnumpy().tolist()
        [-0.5, 0.0, 2.0]
    """

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        check(alpha >= 0, f"the slope of LeakyReLU must not be negative, but is {alpha}")
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"


class PReLU(HybridBlock):
    """`LeakyReLU` whose slope, the parameter `alpha`, is learned.

    Args:
        alpha_initializer: Gives the first slopes, by default 0.25.
        in_channels: The number of slopes: 1 for all elements, or the length of axis 1. It is not inferred.

    Examples:
        >>> layer = mx.gluon.nn.PReLU()
        >>> layer.initialize()
        >>> layer(nd.array([[-2, 0, 2]])).asnumpy().tolist()
        [[-0.5, 0.0, 2.0]]
    """

    def __init__(self, alpha_initializer: Any = _QUARTER, in_channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get("alpha", shape=(in_channels,), init=alpha_initializer)

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return F.LeakyReLU(x, gamma=alpha, act_type="prelu", name="fwd")


class ELU(HybridBlock):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.

    Args:
        alpha: The output tends to `-alpha` as `x` falls.

    Examples:
        >>> print(mx.gluon.nn.ELU()(nd.array([-2, 0, 2])).asnumpy().round(3))
        [-0.865  0.     2.   ]
    """

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="elu", slope=self._alpha)


class SELU(HybridBlock):
    """The scaled `ELU` of self-normalizing networks: about `1.0507 * ELU(alpha=1.6733)`.

    Examples:
        >>> print(mx.gluon.nn.SELU()(nd.array([-2, 0, 2])).asnumpy().round(3))
        [-1.52   0.     2.101]
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="selu", name="fwd")


class GELU(HybridBlock):
    """`x` times the standard normal distribution function at `x`.

    This is the exact form, `x * (1 + erf(x / sqrt(2))) / 2`, and not the approximation by tanh.

    Examples:
        >>> print(mx.gluon.nn.GELU()(nd.array([-2, 0, 2])).asnumpy().round(3))
        [-0.046  0.     1.954]
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="gelu", name="fwd")


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`.

    Args:
        beta: A fixed number, which is not learned. 1 gives SiLU.

    Examples:
        >>> print(mx.gluon.nn.Swish()(nd.array([-2, 0, 2])).asnumpy().round(3))
        [-0.238  0.     1.762]
    """

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * F.sigmoid(self._beta * x, name="fwd")
