"""The functions of `nd.random` and `sym.random`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.fluent import Fluent
from mxjax._core.frontend.functions import FrontEnd
from mxjax._core.scopes import numpy_shapes
from mxjax.base import BadValueError, _Null


@dataclass(frozen=True)
class Samplers:
    """Each method chooses `_random_*` for parameters that are numbers, and `_sample_*` for arrays.

    With arrays, the result's shape is the parameters' followed by `shape`.
    """

    front_end: FrontEnd

    def _invoke(self, spelling: str, *inputs: Any, **options: Any) -> Any:
        given = {name: value for name, value in options.items() if value is not None}
        if not inputs and numpy_shapes.value and "out" not in given and given.get("shape", _Null) is _Null:
            given["shape"] = (1,)  # the default, (), would mean a scalar
        return self.front_end.invoke(spelling, *inputs, **given)

    def _draw(
        self,
        family: str,
        parameters: Mapping[str, Any],
        shape: Any,
        dtype: Any,
        ctx: Any,
        out: Any,
        /,
        **options: Any,
    ) -> Any:
        options |= {"shape": shape, "dtype": dtype, "out": out}
        are_arrays = [isinstance(value, Fluent) for value in parameters.values()]
        if all(are_arrays):  # the parameters' context decides, as in MXNet
            return self._invoke(f"_sample_{family}", *parameters.values(), **options)
        if any(are_arrays):
            raise BadValueError(f"{family}: {' and '.join(parameters)} must both be numbers or both arrays")
        return self._invoke(f"_random_{family}", ctx=ctx, **parameters, **options)

    @inherits()
    def uniform(
        self,
        low: Any = 0,
        high: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw evenly from [low, high).

        Args:
            low, high: The ends of the interval: two numbers, or two arrays of one shape.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("uniform", {"low": low, "high": high}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def normal(
        self,
        loc: Any = 0,
        scale: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw from a normal distribution with mean `loc` and standard deviation `scale`.

        Args:
            loc, scale: The mean and the standard deviation: two numbers, or two arrays of one shape.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("normal", {"loc": loc, "scale": scale}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def poisson(
        self,
        lam: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw from a Poisson distribution with mean `lam`.

        Args:
            lam: The mean, which is also the variance: a number or an array. The counts are given as floats.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("poisson", {"lam": lam}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def exponential(
        self,
        scale: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw from an exponential distribution with mean `scale`.

        Args:
            scale: The mean, which is the reciprocal of the operator's rate `lam`: a number or an array.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("exponential", {"lam": 1.0 / scale}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def gamma(
        self,
        alpha: Any = 1,
        beta: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw from a gamma distribution with shape `alpha` and scale `beta`.

        Args:
            alpha, beta: The shape and the scale, whose product is the mean: two numbers, or two arrays of one
                shape.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("gamma", {"alpha": alpha, "beta": beta}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def negative_binomial(
        self,
        k: Any = 1,
        p: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw the number of failures before `k` successes, each of chance `p`.

        Args:
            k, p: The number of successes and the chance of each: two numbers, or two arrays of one shape.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw("negative_binomial", {"k": k, "p": p}, shape, dtype, ctx, out, **kwargs)

    @inherits()
    def generalized_negative_binomial(
        self,
        mu: Any = 1,
        alpha: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw counts with mean `mu` and variance `mu + alpha * mu**2`.

        Args:
            mu, alpha: The mean and the dispersion: two numbers, or two arrays of one shape.
            shape: The shape of the samples; by default (1,). With arrays as parameters, that of each
                element's samples.
            dtype: The samples' floating-point dtype; by default float32.

        Returns:
            Samples of shape `shape`, which follows the parameters' shape if they are arrays.
        """
        return self._draw(
            "generalized_negative_binomial", {"mu": mu, "alpha": alpha}, shape, dtype, ctx, out, **kwargs
        )

    @inherits()
    def randn(self, *shape: int, **kwargs: Any) -> Any:
        """`normal`, with the shape given as separate arguments.

        Args:
            shape: The length of each axis.
            kwargs: The other arguments of `normal`, such as `loc` and `scale`.

        Returns:
            Samples of that shape; by default (1,).
        """
        return self.normal(shape=shape or _Null, **kwargs)

    @inherits()
    def randint(
        self,
        low: int,
        high: int,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draw integers evenly from [low, high).

        Args:
            low, high: The smallest integer, and the one after the largest.
            shape: The shape of the samples; by default (1,).
            dtype: int32, the default, or int64.

        Returns:
            Integers of that shape.
        """
        return self._invoke(
            "_random_randint", low=low, high=high, shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
        )

    @inherits("_sample_multinomial")
    def multinomial(
        self,
        data: Any,
        shape: Any = _Null,
        get_prob: bool = False,
        out: Any = None,
        dtype: Any = "int32",
        **kwargs: Any,
    ) -> Any:
        """Draw classes with the chances along the last axis; with `get_prob`, also their logarithms."""
        return self._invoke(
            "_sample_multinomial", data, shape=shape, get_prob=get_prob, out=out, dtype=dtype, **kwargs
        )

    @inherits("_shuffle")
    def shuffle(self, data: Any, **kwargs: Any) -> Any:
        """Put the items along the first axis in a random order."""
        return self._invoke("_shuffle", data, **kwargs)
