"""The table of NumPy forms, and the choice of one for a call."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax._core.operator.sparse_forms import ArrayType
from mxjax._core.sparse.arrays import dense_of, storage_of

Pullback = Callable[..., Sequence[Any]]
"""`pullback(needed, *cotangents)`, from a flag for each input and an array for each output, gives a gradient
for each input. That may be None if it is not needed, and is None where the definition passes no gradient."""

NumpyForm = Callable[..., tuple[Sequence[Any], Pullback | None]]
"""`form(*inputs, **settings)` gives the outputs and then any new state, and a pullback.

It also gets `training`, and `key` as two uint32 words or None, if the definition takes them. It never writes
to its arguments, and may return views of them. It runs with NumPy's floating-point warnings off.
"""

Condition = Callable[[Settings, Sequence[Any]], Any]
"""From the settings and the inputs. The answer is cached, so it reads no `Scalar` and no input's elements."""

Function = TypeVar("Function", bound=NumpyForm)


class RowUpdate(NamedTuple):
    """A result that differs from an input in a few rows, so that the caller may write just those."""

    base: Any
    """That very input: a dense array, or a `RowSparse` that stores every row."""
    rows: Any
    """Sorted, unique and in range."""
    values: Any

    def applied(self, in_place: bool = False) -> Any:
        """`base` with `values` in `rows`: a copy, or else `base` itself."""
        result = self.base if in_place else jax.tree.map(np.copy, self.base)
        whole: Any = dense_of(result)
        whole[self.rows] = self.values
        return result


class _Row(NamedTuple):
    form: NumpyForm
    storage: re.Pattern[str] | None
    when: Condition | None
    lifts: bool
    beats_xla: bool


Maker = Callable[[Operator, Settings, Sequence[Any]], NumpyForm | None]
"""Gives a form for one dense call, or None. It may read what a `Condition` may."""

_FORMS: dict[Operator, list[_Row]] = {}
_MAKERS: dict[Operator, Maker] = {}


def numpy_form(
    *definitions: Any,
    when: Condition | None = None,
    storage: str | None = None,
    lifts: bool = False,
    beats_xla: bool = False,
) -> Callable[[Function], Function]:
    """Register a form for some functions of `mxjax.ops`, or their operators.

    It is asked only about calls that pass the operator's shape and dtype rules. `when` must refuse each
    call that the definition's body would. If a form returns no pullback, the definition gives the gradient.

    A form with `storage` stands for a sparse form, and gives results and gradients of the same storage types
    as that. It is a pattern with a letter for each input: d (dense), c (csr) or r (row_sparse).
    One that `lifts` the operator's dense form gets that before the inputs, and serves only if there is one.
    If one `beats_xla`, the operator's single calls never grow hot: its sparse ones, or else its dense ones.
    """

    def register(form: Function) -> Function:
        for definition in definitions:
            row = _Row(form, re.compile(storage) if storage else None, when, lifts, beats_xla)
            _FORMS.setdefault(getattr(definition, "operator", definition), []).append(row)
        return form

    return register


def form_maker(*definitions: Any) -> Callable[[Maker], Maker]:
    """Register, for functions of `mxjax.ops`, what makes a form to fit each call's shapes and dtypes."""

    def register(maker: Maker) -> Maker:
        _MAKERS.update({definition.operator: maker for definition in definitions})
        return maker

    return register


def is_quickest_in_numpy(operator: Operator, is_sparse: bool) -> bool:
    return any(row.beats_xla and bool(row.storage) == is_sparse for row in _FORMS.get(operator, ()))


def find_form(
    operator: Operator, settings: Settings, inputs: Sequence[Any], is_checked: bool = False
) -> NumpyForm | None:
    """The first form that accepts a call. Raises if that breaks the operator's rules, unless `is_checked`."""
    rows, maker = _FORMS.get(operator, ()), _MAKERS.get(operator)
    if not rows and not maker:
        return None
    if not is_checked:
        operator.check_types(inputs, settings)
    letters = "".join([storage_of(x)[0] for x in inputs])
    is_sparse = letters.strip("d") or operator.is_sparse_by_itself(settings)
    for row in rows:
        fits = is_sparse and row.storage.fullmatch(letters) if row.storage else not is_sparse
        if fits and (row.when is None or row.when(settings, inputs)):
            if not row.lifts:
                return row.form
            types = [ArrayType("default", x.shape, x.dtype) for x in inputs]
            if dense := find_form(operator, settings, types, is_checked=True):
                return functools.partial(row.form, dense)
    return maker(operator, settings, inputs) if maker and not is_sparse else None
