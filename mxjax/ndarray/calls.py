"""The eager call of an operator: from MXNet's arguments to its plan, its results and the tape."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.arrays import x64_scope
from mxjax._core.eager import execution, sparse_calls, tape
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.plans import Plan, plan_for
from mxjax._core.eager.seeds import next_key_data
from mxjax._core.errors import MXNetError
from mxjax._core.frontend import hooks
from mxjax._core.frontend.fluent import Binary
from mxjax._core.frontend.functions import FrontEnd
from mxjax._core.jax_compat import is_tracing
from mxjax._core.operator.registry import OPERATORS, Operator, OperatorError
from mxjax.base import BadTypeError, _as_list
from mxjax.context import Context, as_context

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray

SPECIAL: dict[str, Callable[[Operator, list["NDArray"], dict[str, Any], Any], Any]] = {}
"""Operators that `nd` runs in a way of its own, by name. Each takes the arguments of `call`."""


def call(operator: Operator, inputs: Sequence["NDArray"], attributes: dict[str, Any], out: Any = None) -> Any:
    """Run an operator. Returns `out` if given, or else the one output, or a list of them."""
    if hooks.cast_arrays and out is None:
        inputs = hooks.cast_arrays(operator, inputs, attributes)
    targets = None if out is None else _targets(operator, inputs, attributes, out)
    if inputs and not operator.context:
        ctx = inputs[0]._ctx
    else:
        ctx = as_context(attributes.pop("ctx", None) or next((x._ctx for x in targets or inputs), None))
    plan, extras = plan_for(operator, attributes, None if inputs else ctx)
    is_sparse = plan.is_sparse
    for array in inputs:  # faster than any()
        is_sparse = is_sparse or array._is_sparse
    try:
        if is_sparse:
            outputs = sparse_calls.run(plan, extras, inputs, ctx, targets, _check_values, _run_with_key)
        else:
            if operator.check_values and not is_tracing():
                _check_values(plan, extras, inputs)
            outputs = _run_with_key(plan, extras, inputs, ctx, targets)
    except OperatorError:
        raise
    except MXNetError as error:
        raise operator.error(error, [x._storage for x in inputs], plan.settings) from None
    if out is not None:
        return out
    return outputs[0] if plan.count == 1 else outputs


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
        if "shape" in operator.attributes and not inputs and attributes.get("shape") in (None, ()):
            attributes["shape"] = targets[0].shape
    return targets


def _check_values(plan: Plan, extras: Sequence[Any], inputs: Sequence["NDArray"]) -> None:
    assert plan.operator.check_values
    values = [x._storage.borrow() for x in inputs]
    try:
        with x64_scope(*[value.dtype for value in values]):
            plan.operator.check_values(values, plan.settings_with(extras))
    except OperatorError as error:
        raise plan.operator.error(error, values, plan.settings) from None
    except (TypeError, ValueError, IndexError) as error:
        # The check assumes the right inputs. If they are not, tracing says how they are wrong.
        jax.eval_shape(plan.forward.function, (*extras, jax.random.key(0)), *values)
        raise MXNetError(str(error)) from error


def _run_with_key(
    plan: Plan, extras: Sequence[Any], inputs: Any, ctx: Context, targets: Any
) -> list["NDArray"]:
    if plan.draws is None:
        return _first_run(plan, extras, inputs, ctx, targets)
    return _run(plan, (*extras, next_key_data(ctx) if plan.draws else None), inputs, ctx, targets)


def _first_run(plan: Plan, extras: Sequence[Any], inputs: Any, ctx: Context, targets: Any) -> list["NDArray"]:
    """Run an operator that takes a key, and learn whether it uses one with these attributes."""
    if plan.operator.parameters["key"].default is None:
        try:
            outputs = _run(plan, (*extras, None), inputs, ctx, targets)
        except OperatorError:
            pass  # if it was not for want of a key, the same error comes again
        else:
            plan.draws = False
            return outputs
    outputs = _run(plan, (*extras, next_key_data(ctx)), inputs, ctx, targets)
    plan.draws = True
    return outputs


def _run(plan: Plan, extras: Any, inputs: Sequence["NDArray"], ctx: Context, targets: Any) -> list["NDArray"]:
    if targets is None and not plan.state_now:
        outputs = [wrap(value, ctx) for value in execution.run(plan.forward, extras, inputs, ctx)]
    else:
        if targets is not None and len(targets) != plan.count:
            raise MXNetError(f"has {plan.count} outputs, but out has {len(targets)} arrays")
        into = {plan.count + i: inputs[at] for i, at in enumerate(plan.state_now) if at < len(inputs)}
        results = execution.run_into(plan.forward, extras, inputs, ctx, into | dict(enumerate(targets or ())))
        outputs = targets or [wrap(value, ctx) for value in results[: plan.count]]
    if tape.mode.recording:
        tape.record(
            inputs,
            outputs,
            kernel=plan.whole,
            extras=extras,
            state=plan.state_later,
            always=plan.operator.loss_head or bool(plan.state_later),
            describe=plan.describe,
        )
    return outputs


def as_input(value: Any, function: str) -> "NDArray":
    """An NDArray as it is, or a `jax.Array` wrapped in one."""
    if isinstance(value, Handle):
        return value  # type: ignore[return-value]
    if isinstance(value, jax.Array):
        return wrap(value)
    hint = "; pass a list of arrays as *arrays" if isinstance(value, list | tuple) else "; use nd.array"
    raise BadTypeError(f"{function}: an input must be an NDArray, not {type(value).__name__}{hint}")


def _call_with_keywords(
    operator: Operator, spelling: str, given: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    out = None
    if keywords:
        out = keywords.pop("out", None)
        keywords.pop("name", None)  # only a symbol has a name
        keywords.pop("__layout__", None)  # or this label, which recurrent cells give their states
        given = [*given, *[keywords.pop(name, None) for name in operator.declared_inputs[len(given) :]]]
    inputs = [as_input(value, spelling) for value in given if value is not None]
    if operator.variadic and keywords:
        inputs += _named_variadic_inputs(operator, len(inputs), keywords)
    return SPECIAL.get(operator.name, call)(operator, inputs, keywords, out)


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


ND = FrontEnd(_call_with_keywords, trailing=("out", "name"))
