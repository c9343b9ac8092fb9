"""What the functions of `mx.np` know of the arrays or the symbols that they work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import MethodType, ModuleType
from typing import Any

import jax
import numpy as np

from mxjax._core.frontend.functions import FrontEnd
from mxjax.base import _Null


@dataclass(frozen=True, eq=False)
class NumpyFrontEnd(FrontEnd):
    """`invoke` calls any operator on `np.ndarray`s, or on `_Symbol`s, and gives that class back.

    An operator with several outputs gives a list.
    """

    apply: Callable[[str, Sequence[Any], dict[str, Any], Any], Any]
    """`apply(spelling, inputs, attributes, out)` is a shorter way for an operator with one output."""
    is_symbolic: bool

    def is_array(self, value: Any) -> bool:
        """Whether `value` is an `np.ndarray`, or for symbols a `_Symbol`."""
        return getattr(value, "_front_end", None) is self

    def bind(self, namespace: dict[str, Any], *families: ModuleType) -> None:
        """Define the families' functions, with this as their `F`, in the `globals()` of a module.

        `tools/generate.py` writes a stub for each module that was filled in this way.
        """
        namespace["_FAMILIES_BOUND"] = families
        for family in families:
            namespace.update({name: MethodType(getattr(family, name), self) for name in family.__all__})
            namespace["__all__"] = [*namespace.get("__all__", ()), *family.__all__]


def is_number(value: Any) -> bool:
    """Whether `value` goes into a `Scalar` attribute. A 0-d JAX array does, so that it may be traced."""
    return isinstance(value, (int, float, np.generic)) or (isinstance(value, jax.Array) and not value.ndim)


def dtype_attribute(dtype: Any) -> Any:
    """Any of NumPy's spellings of a dtype, as an attribute. None leaves the operator's default."""
    return _Null if dtype is None else np.dtype(dtype)


def require_implemented(function: str, **options: tuple[Any, Any]) -> None:
    """Raise unless each option, a pair of what was given and what MXNet implements, has that value."""
    for name, (given, implemented) in options.items():
        if given != implemented:
            raise NotImplementedError(
                f"{function}: only {name}={implemented!r} is implemented, not {given!r}"
            )
