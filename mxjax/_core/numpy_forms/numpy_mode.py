"""NumPy forms of NumPy mode's operators. Most borrow a classic operator's, on reshaped or cast inputs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.arrays import Shape, dtype_name
from mxjax._core.numpy_forms.common import Array, Result, convert, filled, no_gradient, number, unbroadcast
from mxjax._core.numpy_forms.registry import Condition, NumpyForm, find_form, form_maker, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, operator_of
from mxjax._core.operator.sparse_forms import ArrayType
from mxjax.ops.numpy.binary import compared_as
from mxjax.ops.numpy.joining import LAYOUTS
from mxjax.ops.numpy.reductions import axes_of
from mxjax.ops.numpy.reshaping import moved_order, transposed_order


class Call:
    """The types of one call, for which a classic operator's form is sought."""

    def __init__(self, operator: Operator, settings: Settings, inputs: Sequence[Any]) -> None:
        self.settings, self.shapes = settings, [x.shape for x in inputs]
        self.dtypes = [dtype_name(x.dtype) for x in inputs]
        self.shape = operator.check_types(inputs, settings)[0]
        self.dtype = str(operator.output_dtypes(self.dtypes, settings)[0])

    def borrow(self, classic: Any, shapes: Sequence[Shape] = (), **attributes: Any) -> NumpyForm | None:
        """The form of `classic`, on inputs of these `shapes` in the result's dtype.

        It gets `attributes`, or without any the call's own settings.
        """
        operator, shapes, dtype = operator_of(classic), list(shapes or self.shapes), np.dtype(self.dtype)
        fixed = operator.parse(attributes) if attributes or not operator.attributes else None
        types = [ArrayType("default", shape, dtype) for shape in shapes]
        form = find_form(operator, self.settings if fixed is None else fixed, types, is_checked=True)
        if form is None:
            return None
        if fixed is not None and (fixed or self.settings):
            form = _with_settings(form, fixed)
        is_direct = shapes == self.shapes and {*self.dtypes} == {self.dtype}
        if (
            is_direct
            and operator.check_types(types, self.settings if fixed is None else fixed)[0] == self.shape
        ):
            return form
        return _adapted(form, shapes, dtype, self.shape)


def _with_settings(form: NumpyForm, settings: Settings) -> NumpyForm:
    return lambda *inputs, **_: form(*inputs, **settings)


def _adapted(form: NumpyForm, shapes: Sequence[Shape], dtype: np.dtype, result: Shape) -> NumpyForm:
    def adapted(*inputs: Array, **settings: Any) -> Result:
        given = [
            x.reshape(shape) if x.dtype == dtype else convert(x.reshape(shape), dtype)
            for x, shape in zip(inputs, shapes)
        ]
        (y,), back = form(*given, **settings)
        types, inner = [(x.shape, x.dtype) for x in inputs], y.shape

        def pullback(needed: Sequence[bool], g: Array) -> Sequence[Any]:
            assert back
            needed = [wanted and (own == dtype or own.kind == "f") for wanted, (_, own) in zip(needed, types)]
            return [
                x.reshape(shape).astype(own, copy=False) if wanted and x is not None else None
                for x, wanted, (shape, own) in zip(back(needed, g.reshape(inner)), needed, types)
            ]

        return (y.reshape(result),), back and pullback

    return adapted


def borrowing(*definitions: Any) -> Callable[[Callable[[Call], NumpyForm | None]], Any]:
    return lambda choose: form_maker(*definitions)(lambda *call: choose(Call(*call)))


def _borrow_elementwise(definition: Any, classic: Any) -> None:
    borrowing(definition)(lambda call: call.borrow(classic, [shape or (1,) for shape in call.shapes]))


_SAME_NAME = """negative sign square reciprocal rint ceil floor trunc fix sqrt exp expm1 log log2 log1p
    sin cos tan arctan tanh copy mod_scalar rmod_scalar power_scalar rpower_scalar"""
_ELEMENTWISE = {
    **{getattr(ops, f"np_{name}"): getattr(ops, name) for name in _SAME_NAME.split()},
    ops.np_absolute: ops.abs,
    ops.npx_relu: ops.relu,
    ops.npx_sigmoid: ops.sigmoid,
    ops.np_add: ops.broadcast_add,
    ops.np_subtract: ops.broadcast_sub,
    ops.np_multiply: ops.broadcast_mul,
    ops.np_true_divide: ops.broadcast_div,
    ops.np_mod: ops.broadcast_mod,
    ops.np_power: ops.broadcast_power,
    ops.np_add_scalar: ops.plus_scalar,
    ops.np_subtract_scalar: ops.minus_scalar,
    ops.np_rsubtract_scalar: ops.rminus_scalar,
    ops.np_multiply_scalar: ops.mul_scalar,
    ops.np_true_divide_scalar: ops.div_scalar,
    ops.np_rtrue_divide_scalar: ops.rdiv_scalar,
}
for _pair in _ELEMENTWISE.items():
    _borrow_elementwise(*_pair)


def _borrow_reduction(definition: Any, classic: Any) -> None:
    @borrowing(definition)
    def choose(call: Call) -> NumpyForm | None:
        (shape,), (dtype,) = call.shapes, call.dtypes
        if 0 in shape or (dtype != call.dtype and ("float" in dtype or call.dtype == "float16")):
            return None
        if axes := axes_of(call.settings["axis"], len(shape)):
            return call.borrow(classic, axis=axes, keepdims=call.settings["keepdims"])
        return call.borrow(classic, [(*shape, 1)], axis=-1)


for _name in ("sum", "prod", "mean", "max", "min"):
    _borrow_reduction(getattr(ops, f"np_{_name}"), getattr(ops, _name))


@form_maker(ops.np_reshape, ops.npx_reshape, ops.np_squeeze)
def _reshape(operator: Operator, settings: Settings, inputs: Sequence[Any]) -> NumpyForm:
    old, (new,) = inputs[0].shape, operator.check_types(inputs, settings)
    return lambda x, **_: ((x.reshape(new),), lambda needed, g: (g.reshape(old),))


borrowing(ops.np_transpose)(
    lambda call: call.borrow(ops.transpose, axes=transposed_order(len(call.shape), **call.settings))
)
borrowing(ops.np_moveaxis)(
    lambda call: call.borrow(ops.transpose, axes=moved_order(len(call.shape), **call.settings))
)


@borrowing(ops.np_broadcast_to)
def _broadcast_to(call: Call) -> NumpyForm | None:
    padded = (1,) * (len(call.shape) - len(call.shapes[0])) + call.shapes[0]
    return None if 0 in call.shape else call.borrow(ops.broadcast_to, [padded], shape=call.shape)


def _join(call: Call, layout: str) -> NumpyForm | None:
    shapes, axes = zip(*map(LAYOUTS[layout], call.shapes))
    return call.borrow(ops.concat, shapes, dim=axes[0])


@borrowing(ops.np_concatenate)
def _concatenate(call: Call) -> NumpyForm | None:
    axis = call.settings["axis"]
    return _join(call, "flat") if axis is None else call.borrow(ops.concat, dim=axis)


@borrowing(ops.np_stack)
def _stack(call: Call) -> NumpyForm | None:
    return call.borrow(ops.stack) if call.shapes[0] else _join(call, "flat")


for _name in ("vstack", "hstack", "column_stack", "dstack"):
    borrowing(getattr(ops, f"np_{_name}"))(functools.partial(_join, layout=_name))


@borrowing(ops.np_dot)
def _dot(call: Call) -> NumpyForm | None:
    return call.borrow(ops.dot, transpose_a=False) if len(call.shapes[1]) <= 2 else None


@borrowing(ops.np_matmul)
def _matmul(call: Call) -> NumpyForm | None:
    a, b = call.shapes
    if len(b) <= 2:
        return call.borrow(ops.dot, transpose_a=False)
    return call.borrow(ops.batch_dot, transpose_a=False) if a[:-2] == b[:-2] else None


def _is_plain(settings: Settings, inputs: Sequence[Any]) -> bool:
    """Whether NumPy has every dtype of the call, which it does but for bfloat16."""
    return settings.get("dtype") != "bfloat16" and all(x.dtype.kind in "fiub" for x in inputs)


def _is_alike(settings: Settings, inputs: Sequence[Any]) -> bool:
    return _is_plain(settings, inputs) and inputs[-2].dtype == inputs[-1].dtype


@numpy_form(ops.np_where, when=_is_alike)
def _where(condition: Array, x: Array, y: Array) -> Result:
    mask, shapes = condition.astype(bool, copy=False), (x.shape, y.shape)
    return (np.where(mask, x, y),), lambda needed, g: (
        None,
        unbroadcast(np.where(mask, g, 0), shapes[0]) if needed[1] else None,
        unbroadcast(np.where(mask, 0, g), shapes[1]) if needed[2] else None,
    )


def _constant(definition: Any, make: Callable[..., Any], when: Condition = _is_plain) -> None:
    """Register the form of an operator that passes no gradient."""
    numpy_form(definition, when=when)(
        lambda *inputs, **settings: ((np.asarray(make(*inputs, **settings)),), no_gradient)
    )


def _register_comparison(name: str) -> None:
    compare = getattr(np, name)

    def with_scalar(x: Array, *, scalar: float, is_int: bool) -> Any:
        dtype = compared_as(dtype_name(x.dtype), is_int)
        return compare(x, bool(scalar) if dtype == "bool" else number(scalar, dtype))

    _constant(getattr(ops, f"np_{name}"), compare, _is_alike)
    _constant(getattr(ops, f"np_{name}_scalar"), with_scalar)


for _name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"):
    _register_comparison(_name)
for _name in ("logical_not", "isnan", "isinf", "isfinite"):
    _constant(getattr(ops, f"np_{_name}"), getattr(np, _name))


def _has_lengths(settings: Settings, inputs: Sequence[Any]) -> bool:
    return _is_plain(settings, inputs) and min(settings["shape"], default=0) >= 0


_constant(ops.np_all, lambda x, axis, keepdims: x.all(axes_of(axis, x.ndim), keepdims=keepdims))
_constant(ops.np_any, lambda x, axis, keepdims: x.any(axes_of(axis, x.ndim), keepdims=keepdims))
_constant(ops.np_argmax, lambda x, axis, keepdims: x.argmax(axis, keepdims=keepdims))
_constant(ops.np_argmin, lambda x, axis, keepdims: x.argmin(axis, keepdims=keepdims))
_constant(ops.np_zeros, np.zeros, _has_lengths)
_constant(ops.np_ones, np.ones, _has_lengths)
_constant(ops.np_eye, np.eye)
_constant(
    ops.np_full_like,
    lambda x, fill_value, dtype: filled(x.shape, number(fill_value, dtype or x.dtype), dtype or x.dtype),
)


@form_maker(ops.np_arange)
def _arange(operator: Operator, settings: Settings, inputs: Sequence[Any]) -> NumpyForm | None:
    return find_form(operator_of(ops.arange), settings, inputs, is_checked=True)
