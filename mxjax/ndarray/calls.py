"""The eager call of an operator: from MXNet's arguments to its executable, its results and the tape."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.cache import Cache
from mxjax._core.eager import execution, tape
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.lifetime import Lifetime
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.frontend import autocast
from mxjax._core.frontend.fluent import Binary
from mxjax._core.frontend.functions import FrontEnd
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.attributes import Attribute
from mxjax._core.operator.registry import MAX_COUNT, OPERATORS, Operator, OperatorError, require_count
from mxjax._core.runtime.devices import beside, is_on_one_cpu, to_host
from mxjax._core.runtime.executable import Extras
from mxjax._core.runtime.operators import MAX_OPERATORS, OperatorExecutable, executable_for
from mxjax.base import BadTypeError, _as_list
from mxjax.context import as_context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray

_as_written = Cache(MAX_OPERATORS)
"""Executables by the attributes as they were written, which saves parsing them."""


def call(operator: Operator, inputs: Sequence["NDArray"], attributes: dict[str, Any], out: Any = None) -> Any:
    """Run an operator. Returns `out` if given, or else the one output, or a list of them."""
    if autocast.casts and out is None:
        inputs = _cast(operator, inputs, attributes)
    targets = () if out is None else _targets(operator, inputs, attributes, out)
    if inputs and not operator.context:
        ctx = inputs[0]._ctx
    else:
        ctx = as_context(attributes.pop("ctx", None) or next((x._ctx for x in targets or inputs), None))
    executable, extras = _executable(operator, attributes)
    is_sparse = executable.is_sparse
    for array in inputs:  # faster than any()
        is_sparse = is_sparse or array._is_sparse
    describe = functools.partial(_described, executable, extras) if tape.mode.recording else None
    try:
        if out is not None and not targets:
            raise MXNetError(f"has {executable.count} outputs, but out has 0 arrays")
        if operator.check_values and not is_tracing():
            _check_values(executable, extras, inputs)
        if executable.draws:
            extras = (*extras, next_key_data(ctx))
        method = executable.call_sparse if is_sparse else None
        outputs = execution.apply(executable, extras, inputs, ctx, targets, describe, method)
    except OperatorError:
        raise
    except MXNetError as error:
        raise operator.error(error, [x._storage for x in inputs], executable.settings) from error.__cause__
    if out is not None:
        return out
    return outputs[0] if executable.count == 1 else outputs


def _executable(operator: Operator, attributes: Mapping[str, Any]) -> tuple[OperatorExecutable, Extras]:
    """A call's executable, and the values of its traced attributes."""
    written: list[Any] = [operator, operator.takes_training and tape.mode.training]
    scalars = []
    if attributes:
        traced = operator.scalars
        for name, value in attributes.items():
            if name in traced and (number := _scalar(operator, traced[name], value)) is not None:
                written.append(name)
                scalars.append(number)
            else:  # with the type, as 1, 1.0 and True are equal but not always all valid
                written.append((name, type(value), tuple(value) if type(value) is list else value))
    key = tuple(written)
    try:
        executable = _as_written.get(key)
    except TypeError:  # an unhashable attribute, such as a NumPy array
        return _parsed(operator, attributes), tuple(scalars)
    if operator.vjp:  # a user may register another class under the same name
        executable = _parsed(operator, attributes)
    return executable or _as_written.obtain(key, _parsed, operator, attributes), tuple(scalars)


def _scalar(operator: Operator, attribute: Attribute, value: Any) -> Any:
    try:
        if isinstance(value, Handle):
            raise MXNetError(f"attribute {attribute.name} must be {attribute.expects}, not an NDArray")
        return attribute.parse(value)
    except MXNetError as error:
        raise OperatorError(f"{operator.name}: {error}", str(error)) from None


def _parsed(operator: Operator, attributes: Mapping[str, Any]) -> OperatorExecutable:
    if not (operator.attributes or operator.takes_any_attribute):
        operator.warn_of_ignored_attributes(attributes, stacklevel=7)
        attributes = {}
    return executable_for(operator, operator.parse(attributes), attributes, tape.mode.training)


def _described(executable: OperatorExecutable, scalars: Extras) -> tape.Steps:
    settings, attributes = executable.settings_with(scalars), executable.operator.attributes
    given = {k: v for k, v in settings.items() if k not in attributes or v != attributes[k].default}
    return [(executable.name, given)]


def _cast(operator: Operator, inputs: Sequence["NDArray"], attributes: dict[str, Any]) -> Sequence["NDArray"]:
    """The inputs of a call after `amp.init`."""
    casts, given = autocast.casts, [x._storage.dtype.name for x in inputs]
    if not (casts and (operator.loss_head or casts.may_change(operator, given))):
        return inputs
    settings = operator.parse(attributes)
    wanted = casts.dtypes(operator, settings, given, [x._is_sparse for x in inputs])
    inputs = [
        x if old == new else x._front_end.invoke("amp_cast", x, dtype=new)
        for x, old, new in zip(inputs, given, wanted)
    ]
    starts_gradient = operator.loss_head and len(inputs) == len(operator.input_names(settings))
    if autocast.loss_scaler and starts_gradient and not settings.get("out_grad"):
        inputs[0] = inputs[0]._front_end.invoke(
            "_contrib_gradientmultiplier", inputs[0], scalar=autocast.loss_scaler.loss_scale
        )
    return inputs


def _targets(operator: Operator, inputs: Sequence["NDArray"], attributes: dict[str, Any], out: Any) -> Any:
    """`out` as a list. A sampler or a creation operator takes what it was not told from the first."""
    targets = _as_list(out)
    for target in targets:
        if not isinstance(target, Handle):
            raise BadTypeError(f"{operator.name}: out must be an NDArray or a list of them, not {out!r:.60}")
        tape.require_writable(target, inputs)  # type: ignore[arg-type]
    if targets and (operator.takes_key or not inputs):
        if "dtype" in operator.attributes and attributes.get("dtype") is None:
            attributes["dtype"] = targets[0].dtype
        if operator.takes_shape and not inputs and attributes.get("shape") in (None, ()):
            attributes["shape"] = targets[0].shape
    return targets


def _check_values(executable: OperatorExecutable, scalars: Extras, inputs: Sequence["NDArray"]) -> None:
    operator, settings = executable.operator, executable.settings_with(scalars)
    assert operator.check_values
    values = [x._storage.borrow() for x in inputs]
    on_cpu = all(map(is_on_one_cpu, values))
    try:
        with contextlib.nullcontext() if on_cpu else beside(values[0], *[x.dtype for x in values]):
            operator.check_values(list(map(to_host, values)) if on_cpu else values, settings)
    except OperatorError as error:
        raise operator.error(error, values, settings) from None
    except (TypeError, ValueError, IndexError) as error:
        # The check assumes the right inputs. If they are not, tracing says how they are wrong.
        jax.eval_shape(executable.function, (*scalars, np.zeros(2, np.uint32)), *values)
        raise MXNetError(str(error)) from error


def _call_custom(operator: Operator, inputs: list["NDArray"], attributes: dict[str, Any], out: Any) -> Any:
    """A user's operator names its own inputs, and its `backward` may write to its states."""
    named = {key: attributes.pop(key) for key in list(attributes) if isinstance(attributes[key], Handle)}
    settings = operator.parse(attributes)
    names = operator.input_names(settings)
    inputs += [named.pop(name) for name in names[len(inputs) :] if name in named]
    require(
        len(inputs) == len(names) and not named, f"{settings['op_type']!r} takes the inputs {listed(names)}"
    )
    states = [] if is_tracing() else [inputs[at] for at in operator.state_positions(settings)]
    with Lifetime(inputs[0]._ctx if inputs else as_context(None), states).running():
        return call(operator, inputs, attributes, out)


def _all_finite(operator: Operator, inputs: list["NDArray"], attributes: dict[str, Any], out: Any) -> Any:
    """With `init_output=False`, `out` becomes 0 on a non-finite element, and otherwise stays as it is."""
    if out is None or operator.parse(attributes)["init_output"]:
        return call(operator, inputs, attributes, out)
    finite = call(operator, inputs, {**attributes, "init_output": True})
    return call(OPERATORS["where"], [finite, out, finite], {}, out)


def _copyto(operator: Operator, inputs: list["NDArray"], attributes: dict[str, Any], out: Any) -> Any:
    if isinstance(out, Handle) and len(inputs) == 1 and not attributes:
        return inputs[0].copyto(out)  # type: ignore[arg-type]
    return call(operator, inputs, attributes, out)


def _set_value(operator: Operator, inputs: list["NDArray"], attributes: dict[str, Any], out: Any) -> Any:
    if inputs or not isinstance(out, Handle):
        return call(operator, inputs, attributes, out)
    out[:] = operator.parse(attributes)["src"]  # type: ignore[index]
    return out


_ON_ARRAYS = {
    "Custom": _call_custom,
    "all_finite": _all_finite,
    "multi_all_finite": _all_finite,
    "_copyto": _copyto,
    "_set_value": _set_value,
}
"""The operators that need their arrays and not just the values: most read or reshape `out`."""


def as_input(value: Any, function: str) -> "NDArray":
    """An NDArray as it is, or a `jax.Array` wrapped in one."""
    if isinstance(value, Handle):
        if value._is_numpy:
            raise BadTypeError(f"{function} takes NDArrays, not mx.np arrays; convert with as_nd_ndarray()")
        return value  # type: ignore[return-value]
    if isinstance(value, jax.Array):
        return wrap(value)
    hint = "; pass a list of arrays as *arrays" if isinstance(value, list | tuple) else "; use nd.array"
    raise BadTypeError(f"{function}: an input must be an NDArray, not {type(value).__name__}{hint}")


def call_with_keywords(
    operator: Operator,
    spelling: str,
    given: Sequence[Any],
    keywords: dict[str, Any],
    as_input: Callable[[Any, str], "NDArray"] = as_input,
) -> Any:
    """A front end's `call`. `as_input` admits its class of array."""
    out = None
    if keywords:
        if isinstance(out := keywords.pop("out", None), Handle):
            as_input(out, spelling)
        keywords.pop("name", None)  # only a symbol has a name
        keywords.pop("__layout__", None)  # or this label, which recurrent cells give their states
        given = [*given, *[keywords.pop(name, None) for name in operator.declared_inputs[len(given) :]]]
    inputs = [as_input(value, spelling) for value in given if value is not None]
    if len(inputs) > MAX_COUNT:
        require_count(f"{spelling}: the number of inputs", len(inputs))
    if operator.variadic and keywords:
        inputs += _named_variadic_inputs(operator, len(inputs), keywords)
    if operator.count and operator.count in operator.attributes:
        keywords.setdefault(operator.count, len(inputs))
    return _ON_ARRAYS.get(operator.name, call)(operator, inputs, keywords, out)


def _named_variadic_inputs(operator: Operator, count: int, keywords: dict[str, Any]) -> list["NDArray"]:
    """Take the arrays out of `keywords`, for an operator whose inputs are not in its signature."""
    named = {name: keywords.pop(name) for name, value in list(keywords.items()) if isinstance(value, Handle)}
    stated = keywords.get(operator.count or "")
    if stated is not None and not operator.inputs and str(stated) != str(count + len(named)):
        raise OperatorError(
            f"{operator.name}: {operator.count} is {stated}, but it got {count + len(named)} inputs"
        )
    if not named or operator.takes_any_attribute:
        keywords.update(named)
        return []
    names = operator.input_names(operator.parse(keywords), count + len(named))[count:]
    if sorted(names) != sorted(named):
        raise OperatorError(
            f"{operator.name}: got the inputs {', '.join(named)}, but takes {', '.join(names)}"
        )
    return [named[name] for name in names]


def is_number(value: Any) -> bool:
    """Whether `value` goes into a `Scalar` attribute. A 0-d JAX array does, so that it may be traced."""
    return isinstance(value, int | float | np.generic) or (isinstance(value, jax.Array) and not value.ndim)


def binary(operators: Binary, lhs: Any, rhs: Any, out: Any = None) -> Any:
    """A broadcasting function of two arrays, or of an array and a number."""
    if not isinstance(rhs, Handle) and is_number(rhs):
        return call(OPERATORS[operators.scalar], [as_input(lhs, operators.scalar)], {"scalar": rhs}, out)
    if not isinstance(lhs, Handle) and is_number(lhs):
        return call(
            OPERATORS[operators.reflected], [as_input(rhs, operators.reflected)], {"scalar": lhs}, out
        )
    name = operators.broadcast
    return call(OPERATORS[name], [as_input(lhs, name), as_input(rhs, name)], {}, out)


ND = FrontEnd(call_with_keywords, trailing=("out", "name"))
