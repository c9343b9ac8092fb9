"""What a call of `mxjax.ops` may leave out or abbreviate. `nd` and `sym` keep MXNet's stricter rules."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, dtype_name
from mxjax._core.errors import MXNetError, require
from mxjax._core.operator.attributes import REQUIRED, Settings
from mxjax._core.operator.rules import Slots
from mxjax._core.sizes import is_free

if TYPE_CHECKING:
    from mxjax._core.operator.registry import Operator

PER_AXIS = ("kernel", "output_size", "stride", "dilate", "pad", "adj", "pooled_size")
"""The attributes that hold a number for each spatial axis."""


class Given(NamedTuple):
    """What a call says, from which the attributes that it leaves out are inferred."""

    shapes: Mapping[str, Shape]
    """Those of the named inputs."""
    inputs: int
    """How many inputs there are."""
    setting: Callable[[str], Any]
    """An attribute's value, or its default."""


Inference = Callable[[Given], Any]


def input_count(given: Given) -> int:
    return given.inputs


def length_of(name: str, axis: int) -> Inference:
    return lambda given: given.shapes[name][axis]


@dataclass(frozen=True)
class Flag:
    """For the fact `when`: an input is there exactly if a boolean attribute has this value."""

    attribute: str
    value: bool = True

    def __call__(self, settings: Settings) -> bool:
        return bool(settings[self.attribute]) == self.value


def _is_number(value: Any) -> bool:
    return type(value) in (bool, int, float)


def unpack_list(operator: "Operator", args: Sequence[Any]) -> Sequence[Any]:
    """A variadic operator's inputs, of which the variable part may have come as one list."""
    start = len(operator.declared_inputs)
    if len(args) <= start or not isinstance(items := args[start], list | tuple):
        return args
    if not (operator.joins or any(hasattr(x, "shape") for x in items)):  # one array, written out
        return args
    require(
        not any(map(_is_number, args[start + 1 :])),
        "a number cannot follow the list of inputs; attributes go by keyword",
    )
    return (*args[:start], *items) if len(args) == start + 1 else args


def fill_attributes(operator: "Operator", attrs: dict[str, Any], inputs: Sequence[Any]) -> None:
    """Add to `attrs` what `inputs` say, and spell out a number that stands for every spatial axis.

    `inputs` has None for each input that is left out.
    """
    shapes = {name: x.shape for name, x in zip(operator.declared_inputs, inputs) if x is not None}

    def setting(name: str) -> Any:
        attribute = operator.attributes[name]
        require(name in attrs or attribute.default is not REQUIRED, f"attribute {name} is required")
        return attribute.parse(attrs[name]) if name in attrs else attribute.default

    for name, condition in operator.when.items():
        if isinstance(condition, Flag) and attrs.get(condition.attribute) is None:
            attrs[condition.attribute] = (name in shapes) == condition.value
    given = Given(shapes, sum(x is not None for x in inputs), setting)
    for name, infer in operator.inferences.items():
        if attrs.get(name) is None:
            try:
                attrs[name] = infer(given)
            except (KeyError, IndexError, ZeroDivisionError):
                raise MXNetError(f"cannot infer {name} from inputs of the shapes {shapes}") from None
    single = [
        name
        for name in operator.per_axis
        if isinstance(value := attrs.get(name), int | np.integer) or is_free(value)
    ]
    if single and "data" in shapes:
        whole = [name for name in PER_AXIS[:2] if name in operator.per_axis and name not in single]
        ranks = [len(setting(name)) for name in whole if name in attrs]
        rank = max(ranks, default=0) or max(len(shapes["data"]) - 2, 1)
        attrs.update({name: (attrs[name],) * rank for name in single})


def adapt_weak_inputs(
    operator: "Operator", settings: Settings, originals: Sequence[Any], inputs: Sequence[Any]
) -> Sequence[Any]:
    """Give each weakly typed input, such as a Python number, the dtype that the other inputs call for.

    What does not fit stays as it is, for the operator's rules to report.
    """
    weak = [_is_number(original) or getattr(x, "weak_type", False) for original, x in zip(originals, inputs)]
    if not any(weak):
        return inputs
    names, adapted = operator.input_names(settings, len(inputs)), list(inputs)
    if len(names) != len(inputs):
        return inputs
    if operator.is_arithmetic:
        operands = [i for i, name in enumerate(names) if name != "condition"]
        strong = {inputs[i].dtype for i in operands if not weak[i]}
        if len(strong) > 1:
            return inputs
        # As in JAX, a float makes integer arrays float, and an integer makes bools integer.
        dtype = jnp.result_type(*strong, *(inputs[i] for i in operands if weak[i]))
        wanted = dict.fromkeys(operands, dtype)
    else:
        dtypes = Slots(names, [None if is_weak else dtype_name(x.dtype) for is_weak, x in zip(weak, inputs)])
        outputs = operator.output_names(settings)
        with contextlib.suppress(MXNetError):
            operator.dtypes(dtypes, Slots(outputs, [None] * len(outputs)), settings)
        wanted = {i: jnp.dtype(name) for i, name in enumerate(dtypes) if name and weak[i]}
    for i, dtype in wanted.items():
        if inputs[i].dtype != dtype and _holds(dtype, originals[i], inputs[i]):
            adapted[i] = jnp.asarray(originals[i], dtype) if weak[i] else inputs[i].astype(dtype)
    shapes = [x.shape for x, is_weak in zip(inputs, weak) if x.shape or not is_weak]
    # Beside a sparse array, a broadcast number would take the memory of a dense one.
    if operator.fills_numbers and shapes and all(isinstance(x, Array) for x in inputs):
        for i in (i for i, x in enumerate(inputs) if weak[i] and not x.shape):
            adapted[i] = jnp.broadcast_to(adapted[i], shapes[-1])
    return adapted


def _holds(dtype: np.dtype, original: Any, array: Any) -> bool:
    """Whether a conversion to `dtype` loses no more than JAX's own of a weakly typed value would."""
    if jnp.issubdtype(dtype, jnp.floating):
        return True
    if jnp.issubdtype(array.dtype, jnp.floating) or dtype == np.bool_:
        return False
    return type(original) is not int or jnp.iinfo(dtype).min <= original <= jnp.iinfo(dtype).max
