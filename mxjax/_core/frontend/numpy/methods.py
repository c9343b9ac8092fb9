"""The arithmetic and the methods that `np.ndarray` and `_Symbol` share."""

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import numpy as np

from mxjax._core.frontend.docstrings import inherits, method_docstring
from mxjax._core.frontend.fluent import Fluent
from mxjax._core.frontend.numpy import elementwise, products, reductions, shapes
from mxjax.base import BadTypeError, BadValueError


def _forward(function: Callable[..., Any]) -> Any:
    def method(self: Any, other: Any) -> Any:
        return function(self._front_end, self, other)

    return method


def _reflected(function: Callable[..., Any]) -> Any:
    def method(self: Any, other: Any) -> Any:
        return function(self._front_end, other, self)

    return method


def _method(function: Any) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return function(self._front_end, self, *args, **kwargs)

    method.__name__ = function.__name__
    method.__doc__ = method_docstring(function.__doc__, function.__code__.co_varnames[1])
    return method


def classic_only(name: str) -> Any:
    """In place of a method that only `nd` and `sym` have."""

    def method(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available in `mx.np`."""
        raise AttributeError(
            f"mx.np's {type(self).__name__} has no method {name}; "
            "use a function of mx.np or mx.npx, or convert with as_nd_ndarray()"
        )

    method.__name__ = name
    return method


class NumpyMethods:
    """It comes before `NDArray` or `Symbol` among a class's bases, and replaces their methods."""

    __slots__ = ()
    _front_end: ClassVar[Any]
    _is_numpy = True

    __add__, __radd__ = _forward(elementwise.add), _reflected(elementwise.add)
    __sub__, __rsub__ = _forward(elementwise.subtract), _reflected(elementwise.subtract)
    __mul__, __rmul__ = _forward(elementwise.multiply), _reflected(elementwise.multiply)
    __truediv__, __rtruediv__ = _forward(elementwise.true_divide), _reflected(elementwise.true_divide)
    __mod__, __rmod__ = _forward(elementwise.mod), _reflected(elementwise.mod)
    __pow__, __rpow__ = _forward(elementwise.power), _reflected(elementwise.power)
    __and__, __rand__ = _forward(elementwise.bitwise_and), _reflected(elementwise.bitwise_and)
    __or__, __ror__ = _forward(elementwise.bitwise_or), _reflected(elementwise.bitwise_or)
    __xor__, __rxor__ = _forward(elementwise.bitwise_xor), _reflected(elementwise.bitwise_xor)
    __eq__, __ne__ = _forward(elementwise.equal), _forward(elementwise.not_equal)
    __lt__, __le__ = _forward(elementwise.less), _forward(elementwise.less_equal)
    __gt__, __ge__ = _forward(elementwise.greater), _forward(elementwise.greater_equal)
    __matmul__, __rmatmul__ = _forward(products.matmul), _reflected(products.matmul)
    __hash__ = object.__hash__

    def __neg__(self) -> Any:
        return elementwise.negative(self._front_end, self)

    def __invert__(self) -> Any:
        return elementwise.invert(self._front_end, self)

    def __abs__(self) -> Any:
        return self._front_end.invoke("_npi_absolute", self)

    def as_np_ndarray(self) -> Any:
        """This very object."""
        return self

    argmax, argmin, argsort = map(_method, (reductions.argmax, reductions.argmin, reductions.argsort))
    cumsum, mean, prod = map(_method, (reductions.cumsum, reductions.mean, reductions.prod))
    sort, std, var = map(_method, (reductions.sort, reductions.std, reductions.var))
    repeat, squeeze, swapaxes = map(_method, (shapes.repeat, shapes.squeeze, shapes.swapaxes))
    broadcast_to, take = map(_method, (shapes.broadcast_to, shapes.take))
    dot, round = _method(products.dot), _method(elementwise.around)

    @inherits(reductions.all, self="a")
    def all(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """Whether all elements are true."""
        return reductions.all(self._front_end, self, axis, keepdims, out)

    @inherits(reductions.any, self="a")
    def any(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """Whether any element is true."""
        return reductions.any(self._front_end, self, axis, keepdims, out)

    @inherits(reductions.max, self="a")
    def max(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The largest element."""
        return reductions.max(self._front_end, self, axis, keepdims, out)

    @inherits(reductions.min, self="a")
    def min(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The smallest element."""
        return reductions.min(self._front_end, self, axis, keepdims, out)

    @inherits(reductions.sum, self="a")
    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The sum."""
        return reductions.sum(self._front_end, self, axis, dtype, keepdims, None, out)

    @inherits()
    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """Limit the elements to the range between two numbers.

        Args:
            min, max: The lower and the upper bound. One of them may be None, for no bound.
        """
        return elementwise.clip(self._front_end, self, min, max, out)

    @inherits()
    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """A copy in another shape.

        Args:
            shape: A tuple of lengths, or the lengths one by one. One may be -1, to take what is left.
        """
        if not shape:
            raise BadTypeError("reshape needs a shape")
        return shapes.reshape(self._front_end, self, shape[0] if len(shape) == 1 else shape, order)

    @inherits()
    def flatten(self, order: str = "C") -> Any:
        """A copy as a vector."""
        return shapes.reshape(self._front_end, self, -1, order)

    @inherits()
    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes permuted, or by default reversed.

        Args:
            axes: For each axis of the result, the axis that it was: in a tuple, or one by one.
        """
        return shapes.transpose(self._front_end, self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return self.transpose()

    @inherits()
    def astype(
        self, dtype: Any, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        """A copy in another dtype.

        Args:
            dtype: The result's dtype. None means float32.
            order, casting, subok: Only the defaults are implemented, and `order="C"`.
            copy: Whether to copy even if the array has that dtype already.
        """
        if order not in (None, "K", "C") or casting != "unsafe" or not subok:
            raise BadValueError("astype implements only order='K' or 'C', casting='unsafe' and subok=True")
        return self._cast(dtype, copy)

    def _cast(self, dtype: Any, copy: bool) -> Any:
        return self._front_end.invoke(
            "_npi_cast", self, dtype=np.dtype("float32" if dtype is None else dtype)
        )


for _name in vars(Fluent).keys() - vars(NumpyMethods).keys():
    if not _name.startswith("_"):
        setattr(NumpyMethods, _name, classic_only(_name))
