"""What the optimizer steps share: precision, clipping, and the layout of the `multi_` forms."""

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.docstrings import Docstring, compose
from mxjax._core.operator.families import family, register
from mxjax._core.operator.registry import Function
from mxjax._core.operator.rules import Rule, Slots, tie

Arguments = ParamSpec("Arguments")
Arrays = tuple[Array, ...]

_AMP = "unchanged"  # the caller chooses the dtypes of a step
operator = family(amp=_AMP)

_MULTI_ARGS = {
    "lrs": "Each weight's learning rate.",
    "learning_rates": "Each weight's learning rate.",
    "wds": "Each weight's decay, `wd`.",
    "etas": "Each weight's `eta`, the schedule's factor for the whole step.",
    "step_count": "For each weight, the number of this step, from 1.",
    "momentum": "The share of each `mom` that carries over.",
    "beta1": "The share of each `mean` that carries over.",
    "beta2": "The share of each `var` that carries over.",
    "epsilon": "Keeps the divisor from 0. It is added outside the root.",
    "rescale_grad": "The factor for every gradient, such as 1 / batch size.",
    "clip_gradient": "A bound on the magnitude of each rescaled gradient. Only a negative one turns it off.",
    "lower_bound": "The least value for a weight's norm. A negative one is off.",
    "upper_bound": "The largest value for a weight's norm. A negative one is off.",
    "bias_correction": "Whether step t uses `mean / (1 - beta1**t)` and `var / (1 - beta2**t)`.",
    "num_weights": "The number of weights.",
    "num_tensors": "The number of weights.",
}
"""What the attributes of the `multi_` steps mean."""


def widened(rule: Function) -> Function:
    """Run a rule with all its numbers in float32 or wider, and give its results the first input's dtype."""
    names = list(inspect.signature(rule).parameters)

    @functools.wraps(rule)
    def run(*inputs: Array, **named: Any) -> Any:
        arguments = dict(zip(names, inputs)) | named
        weight = arguments[names[0]]
        require_float(weight)
        wide = wide_float(weight.dtype)
        numbers = {name: jnp.asarray(x, wide) for name, x in arguments.items() if not isinstance(x, bool)}
        return jax.tree.map(lambda x: x.astype(weight.dtype), rule(**arguments | numbers))

    return typing.cast(Function, run)


def clipped(values: Array, bound: Scalar) -> Array:
    """Limit `values` to ±`bound`, unless `bound` is negative."""
    return jnp.where(bound >= 0, jnp.clip(values, -bound, bound), values)


def moving_average(old: Array, new: Array, decay: Scalar) -> Array:
    return decay * old + (1 - decay) * new


def on_master(rule: Callable[..., Any], weight: Array, grad: Array, *state: Array, **settings: Any) -> Arrays:
    """Run a rule on the float32 copy of `weight`, which is the last of `state`."""
    *moments, weight32 = state
    weight32, *moments = jax.tree.leaves(rule(weight32, grad.astype("float32"), *moments, **settings))
    return weight32.astype(weight.dtype), *moments, weight32


def _mixed_precision_docstring(rule: Any, parameters: Sequence[str], state: Sequence[str]) -> str:
    plain, names = Docstring.parse(rule.__doc__), ", ".join(f"`{name}`" for name in state)
    entries = plain.entries() | {
        "weight": "The parameter, usually in float16. It gives only the result's shape and dtype.",
        "grad": "Its gradient, of the same shape and dtype.",
        "weight32": "The float32 copy of `weight`, which takes its place in the step.",
        "lazy_update": "Has no effect: this form updates every row.",
    }
    formula = plain.description.partition("\n\n")[2]
    return compose(
        f"Run `{rule.__name__}` on the float32 copy of a weight, with all state in float32.\n\n{formula}",
        {name: entries.get(name, "") for name in parameters},
        f"The new `weight32`, rounded to the dtype of `weight`, and then the new {names}.",
    )


def mixed_precision(name: str, rule: Any, *float32_inputs: str) -> Callable[..., Arrays]:
    """Register the `mp_` form of the operator `rule`, which takes `weight32` after its other states."""
    state, signature = (*rule.operator.state, "weight32"), inspect.signature(rule)
    parameters = list(signature.parameters.values())
    parameters.insert(len(state) + 1, parameters[0].replace(name="weight32"))
    signature = signature.replace(parameters=parameters, return_annotation=Arrays)

    def update(*inputs: Array, **named: Any) -> Arrays:
        arguments = signature.bind(*inputs, **named).arguments
        return on_master(rule, *[arguments.pop(x) for x in ("weight", "grad", *state)], **arguments)

    update.__module__, update.__signature__ = rule.__module__, signature  # type: ignore[attr-defined]
    doc = _mixed_precision_docstring(rule, list(signature.parameters), state)
    dtypes = float32_for(*state, *float32_inputs)
    return register(update, name, doc, state=state, shapes=rule.operator.shapes, dtypes=dtypes, amp=_AMP)


def float32_for(*names: str) -> Rule:
    """A dtype rule: these inputs and outputs are float32, and all others share a dtype."""

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for name in names:
            inputs[name] = outputs[name] = "float32"
        tie(*((slots, name) for slots in (inputs, outputs) for name in slots.names if name not in names))

    return rule


def alike_except(*singles: str) -> Rule:
    """A shape rule: these inputs hold one number, and all other inputs and outputs share a shape."""

    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for name in singles:
            inputs.suggest(name, (1,))
            require(all(length <= 1 for length in inputs[name]), f"{name} must hold one number")
        tie(*((slots, name) for slots in (inputs, outputs) for name in slots.names if name not in singles))

    return rule


@dataclass(frozen=True)
class Layout:
    """The inputs of a `multi_` step: a weight, its gradient and its `state`, for each weight in turn.

    The float32 inputs `trailing` come last. The attribute `count` holds the number of weights.
    """

    state: tuple[str, ...] = ()
    trailing: tuple[str, ...] = ()
    count: str = "num_weights"

    def operator(
        self, name: str, body: Callable[Concatenate["Layout", Arguments], Arrays], doc: str
    ) -> Callable[Arguments, Arrays]:
        """Register `body`, with this layout as its first argument. `doc` is the text before `Args:`."""
        update = functools.partial(body, self)
        update.__module__ = body.__module__
        return register(
            update,
            name,
            self._docstring(body, doc),
            amp=_AMP,
            inputs=self._names,
            inferred={self.count: lambda given: (given.inputs - len(self.trailing)) // (2 + len(self.state))},
            outputs=lambda settings: settings[self.count],
            state=lambda settings: [i for group in self._groups(settings[self.count]) for i in group[2:]],
            shapes=self._shapes,
            dtypes=self._dtypes,
        )

    def _docstring(self, body: Callable[..., Any], description: str) -> str:
        data = f"For each weight in turn, arrays of its shape: {', '.join(('weight', 'grad', *self.state))}."
        if "weight32" in self.state:
            data += "\n        The step runs on weight32, the weight's copy. All state is float32."
        if self.trailing:
            shape = "(1,)" if "rescale_grad" in self.trailing else f"({self.count},)"
            data += f"\n        After them all: {' and '.join(self.trailing)}, float32 of shape {shape}."
        code = body.__code__
        attributes = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        state = f", and then each one's new {', '.join(self.state)}" if self.state else ""
        return compose(
            description,
            {"*data": data} | {name: _MULTI_ARGS[name] for name in attributes},
            f"The new weights, each with its old shape and dtype{state}.",
        )

    def run(
        self, rule: Callable[..., Any], data: Sequence[Array], each: dict[str, Any], **common: Any
    ) -> Arrays:
        """Run a rule on every weight. `each` maps the rule's settings to one value for each weight."""
        groups = self._groups(len(data) // (2 + len(self.state)))
        for name, values in each.items():
            require(len(values) == len(groups), f"needs {len(groups)} values of {name}, not {len(values)}")
        if "weight32" in self.state:
            rule = functools.partial(on_master, rule)
        results = [
            jax.tree.leaves(rule(*(data[i] for i in group), **dict(zip(each, own)), **common))
            for group, *own in zip(groups, *each.values())
        ]
        return *(result[0] for result in results), *(x for result in results for x in result[1:])

    def _groups(self, count: int) -> list[range]:
        """The positions of each weight's inputs."""
        size = 2 + len(self.state)
        return [range(i * size, (i + 1) * size) for i in range(count)]

    def _names(self, settings: Settings, given: int) -> list[str]:
        count = settings[self.count]
        require(count > 0, f"{self.count} must be positive, not {count}")
        members = ("weight", "grad", *self.state)
        return [*(f"{name}_{i}" for i in range(count) for name in members), *self.trailing]

    def _shapes(self, inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for i, group in enumerate(self._groups(settings[self.count])):
            tie(*((inputs, position) for position in group), (outputs, i))
        for name in self.trailing:
            inputs[name] = (1,) if name == "rescale_grad" else (settings[self.count],)

    def _dtypes(self, inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for i, group in enumerate(self._groups(settings[self.count])):
            shared = 2 if "weight32" in self.state else len(group)
            tie(*((inputs, position) for position in group[:shared]), (outputs, i))
            for position in group[shared:]:
                inputs[position] = "float32"
        for name in self.trailing:
            inputs[name] = "float32"
