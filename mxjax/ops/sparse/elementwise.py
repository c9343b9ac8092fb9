"""Sparse forms of elementwise operators. Each applies the operator's own function to stored values."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import Condition, Dense, define, form
from mxjax._core.sparse.arrays import CSR, Sparse, as_storage, storage_of
from mxjax._core.sparse.indices import is_concrete
from mxjax._core.sparse.sampling import union_of, values_at

_SAME = "c:c r:r"


@form(
    "abs arcsin arcsinh arctan arctanh cbrt ceil degrees expm1 fix floor log1p negative radians relu rint "
    "round sign sin sinh sqrt square tan tanh trunc BlockGrad make_loss _copy _copyto _contrib_round_ste "
    "_contrib_sign_ste _contrib_gradientmultiplier _mul_scalar _div_scalar _scatter_plus_scalar "
    "_scatter_minus_scalar",
    _SAME,
)
def on_values(dense: Dense, settings: Settings, data: Sparse) -> Sparse:
    return data._holding(dense(data.values))


def _keeps_zeros(at_zero: Callable[..., Any], *names: str) -> Condition:
    """The condition that `at_zero(0, *attributes)` is 0. A traced attribute may be anything, so it fails."""

    def condition(settings: Settings, inputs: Sequence[Any]) -> bool:
        numbers = [settings[name] for name in names]
        whole = jnp.issubdtype(inputs[0].dtype, jnp.integer)
        return is_concrete(numbers) and not at_zero(0, *(np.trunc(x) if whole else float(x) for x in numbers))

    return condition


for _name, _at_zero in {
    "_plus_scalar": operator.add,
    "_minus_scalar": operator.sub,
    "_equal_scalar": operator.eq,
    "_not_equal_scalar": operator.ne,
    "_greater_scalar": operator.gt,
    "_greater_equal_scalar": operator.ge,
    "_lesser_scalar": operator.lt,
    "_lesser_equal_scalar": operator.le,
}.items():
    define(_name, _SAME, on_values, when=_keeps_zeros(_at_zero, "scalar"))
    define(_name, "[cr]:d", None)
define(
    "clip", _SAME, on_values, when=_keeps_zeros(lambda x, low, high: not low <= x <= high, "a_min", "a_max")
)
define("_contrib_quadratic", "c:c", on_values, when=_keeps_zeros(operator.add, "c"))


@form("zeros_like", _SAME)
def _no_items(dense: Dense, settings: Settings, data: Sparse) -> Sparse:
    return data.zeros(data.shape, data.dtype)


@form("elemwise_add elemwise_sub elemwise_mul _grad_add _maximum _minimum _hypot", "cc:c rr:r")
@form("add_n", "r+:r")
def on_union(dense: Dense, settings: Settings, *arrays: Sparse) -> Sparse:
    union = union_of(*arrays)
    return union._holding(dense(*(values_at(x, union) for x in arrays)))


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    return len(shape) <= len(target) and all(n in (1, m) for n, m in zip(shape[::-1], target[::-1]))


def _is_matrix_or_less(settings: Settings, inputs: Sequence[Any]) -> bool:
    """Whether the dense operand broadcasts to the csr one, and not the other way round."""
    return broadcasts_to(inputs[1].shape, inputs[0].shape)


def at_stored(function: Callable[[Array, Array], Array], lhs: Sparse, rhs: Array | Sparse) -> Sparse:
    """An elementwise function, at the positions that `lhs` stores. `rhs` broadcasts to it."""
    if not lhs.size:
        return lhs
    stored = lhs._stored.reshape(-1, *(1,) * (lhs.values.ndim - 1))
    # Ones for the padding, where 0 / 0 would spoil a gradient.
    return lhs._holding(function(lhs.values, jnp.where(stored, values_at(rhs, lhs), jnp.ones((), lhs.dtype))))


@form("elemwise_mul", "cd:c rd:r")
@form("broadcast_mul", "cd:c", when=_is_matrix_or_less)
@form("_scatter_elemwise_div", "r.:r")
def _at_left_items(dense: Dense, settings: Settings, lhs: Sparse, rhs: Array | Sparse) -> Sparse:
    return at_stored(dense, lhs, rhs)


@form("broadcast_div", "cd:c", when=_is_matrix_or_less)
def _divide(dense: Dense, settings: Settings, lhs: CSR, rhs: Array) -> Sparse:
    require(
        lhs.shape != rhs.shape or 1 in lhs.shape,
        "divides a csr array by a row, a column or one item; for arrays of one shape use elemwise_div",
    )
    return _at_left_items(dense, settings, lhs, rhs)


@form("elemwise_mul", "dc:c dr:r")
def _at_right_items(dense: Dense, settings: Settings, lhs: Array, rhs: Sparse) -> Sparse:
    return _at_left_items(dense, settings, rhs, lhs)


@form("_identity_with_attr_like_rhs", ".c:c .r:r .d:d")
def _stored_like(dense: Dense, settings: Settings, lhs: Any, rhs: Any) -> Any:
    return as_storage(lhs, storage_of(rhs))


define("elemwise_add elemwise_sub _grad_add broadcast_add broadcast_sub", "d[cr]:d [cr]d:d", None)
define("add_n", ".*d.*:d", None)
define("where", "cdd:d", None)
define("LinearRegressionOutput LogisticRegressionOutput", "dc:d", None)
