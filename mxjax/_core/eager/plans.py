"""Plans: all that is worked out once for an operator and its static attributes, and then cached."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax import lax

from mxjax._core.eager.handle import Handle
from mxjax._core.eager.kernel import Kernel
from mxjax._core.eager.seeds import as_key
from mxjax._core.eager.tape import Steps, mode
from mxjax._core.errors import MXNetError
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator, OperatorError
from mxjax._core.operator.sparse_forms import sparse_on_dense_inputs
from mxjax._core.runtime.integers import REMAINDERS
from mxjax.context import Context

MAX_PLANS = 4096


class Plan:
    """The kernels' `extras` are the values of the `traced` attributes, then the key or None."""

    def __init__(
        self, operator: Operator, settings: Settings, traced: tuple[str, ...], training: bool, device: Any
    ) -> None:
        self.operator, self.settings, self.traced, self.training = operator, settings, traced, training
        self.count = len(operator.output_names(settings))
        state = operator.state_positions(settings)
        self.state_now = () if operator.state_in_backward else state
        self.state_later = state if operator.state_in_backward else ()
        self.is_sparse = sparse_on_dense_inputs(operator.name, settings)
        self.draws: bool | None = None if operator.takes_key else False
        """Whether it needs a key. The first call shows: dropout needs none when predicting."""

        facts: dict[str, Any] = {"widens": self._widens, "host": operator.is_host_step(settings)}
        facts["passes_integers"] = operator.name not in REMAINDERS
        self.whole = Kernel(self._function(None), device=device, is_cast=operator.name == "Cast", **facts)
        self.forward = Kernel(self._function(self.count), **facts) if self.state_later else self.whole

    def settings_with(self, extras: Sequence[Any]) -> Settings:
        return {**self.settings, **dict(zip(self.traced, extras))}

    def describe(self, extras: Sequence[Any]) -> Steps:
        settings, attributes = self.settings_with(extras), self.operator.attributes
        given = {k: v for k, v in settings.items() if k not in attributes or v != attributes[k].default}
        return [(self.operator.name, given)]

    def _function(self, count: int | None) -> Any:
        def function(extras: Sequence[Any], *values: Any) -> tuple[Any, ...]:
            key = None if extras[-1] is None else as_key(extras[-1])
            results = self.operator.call(values, self.settings_with(extras), key=key, training=self.training)
            return tuple(map(_strongly_typed, results[:count]))

        function.__name__ = self.operator.name
        return function

    def _widens(self, dtypes: Sequence[Any]) -> bool:
        try:
            outputs = self.operator.output_dtypes([dtype.name for dtype in dtypes], self.settings)
        except MXNetError:  # the call itself reports it, with more detail
            return False
        return "float64" in outputs or "int64" in outputs


def _strongly_typed(value: Any) -> Any:
    # A weak type would make the next operator compile a second time.
    return lax.convert_element_type(value, value.dtype) if getattr(value, "weak_type", False) else value


@functools.cache
def _traced_attributes(operator: Operator) -> Mapping[str, Any]:
    return {name: attribute for name, attribute in operator.attributes.items() if attribute.traced}


# Under the attributes as they were written, for speed, and also as parsed, so that `kernel=[3, 3]`
# and `kernel="(3, 3)"` share their compiled code.
_plans: dict[Any, Plan] = {}


def plan_for(
    operator: Operator, attributes: Mapping[str, Any], ctx: Context | None
) -> tuple[Plan, list[Any]]:
    """A call's plan, and the values of its traced attributes. `ctx` is for a call without inputs."""
    written: list[Any] = [operator, operator.takes_training and mode.training, ctx]
    scalars = []
    if attributes:
        traced = _traced_attributes(operator)
        for name, value in attributes.items():
            if name in traced:
                written.append(name)
                scalars.append(_scalar(operator, traced[name], value))
            else:  # with the type, as 1, 1.0 and True are equal but not always all valid
                written.append((name, type(value), tuple(value) if type(value) is list else value))
    key: Any = tuple(written)
    try:
        plan = _plans.get(key)
    except TypeError:  # an unhashable attribute, such as a NumPy array
        key = plan = None
    return plan or _new_plan(operator, attributes, ctx, key), scalars


def _scalar(operator: Operator, attribute: Any, value: Any) -> Any:
    try:
        if isinstance(value, Handle):
            raise MXNetError(f"attribute {attribute.name} must be {attribute.expects}, not an NDArray")
        return attribute.parse(value)
    except MXNetError as error:
        raise OperatorError(f"{operator.name}: {error}", str(error)) from None


def _new_plan(operator: Operator, attributes: Mapping[str, Any], ctx: Context | None, written: Any) -> Plan:
    if not (operator.attributes or operator.takes_any_attribute):
        operator.warn_of_ignored_attributes(attributes, stacklevel=6)
        attributes = {}
    settings = operator.parse(attributes)
    traced = tuple(name for name in attributes if name in _traced_attributes(operator))
    training = operator.takes_training and mode.training
    static = tuple((name, value) for name, value in settings.items() if name not in traced)
    parsed = (operator, training, ctx, traced, static)
    if (plan := _plans.get(parsed)) is None:
        for name in traced:  # the plan outlives any trace
            settings[name] = jax.tree.map(lambda x: 0.0 if isinstance(x, jax.Array) else x, settings[name])
        plan = Plan(operator, settings, traced, training, ctx and ctx.jax_device)
    if len(_plans) >= MAX_PLANS:
        for oldest in list(_plans)[: MAX_PLANS // 4]:
            _plans.pop(oldest, None)
    _plans[parsed] = _plans[written or parsed] = plan
    return plan
