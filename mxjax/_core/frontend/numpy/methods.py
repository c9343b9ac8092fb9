"""The arithmetic and the methods that `np.ndarray` and `_Symbol` share."""

from collections.abc import Callable
from typing import Any

from mxjax._core.frontend.numpy import elementwise


def _forward(function: Callable[..., Any]) -> Any:
    def method(self: Any, other: Any) -> Any:
        return function(self._front_end, self, other)

    return method


def _reflected(function: Callable[..., Any]) -> Any:
    def method(self: Any, other: Any) -> Any:
        return function(self._front_end, other, self)

    return method


class NumpyMethods:
    """It comes before `NDArray` or `Symbol` among a class's bases, and replaces their methods."""

    __slots__ = ()
    _front_end: Any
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
