"""The operator registry. `@operator` turns one plain function into everything mxjax knows of it."""

import difflib
import functools
import inspect
import typing
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import jax
from jax.errors import InconclusiveDimensionOperation

from mxjax._core import jax_compat, scopes
from mxjax._core.arrays import Array, Shape, dtype_name, from_caller
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.operator import conveniences, numpy_names, rules
from mxjax._core.operator.attributes import REQUIRED, Attribute, AxisName, Key, Settings, is_hidden, mentions
from mxjax._core.operator.rules import Rule, Slots
from mxjax._core.operator.sparse_forms import (
    SparseForm,
    StorageChoice,
    choose_storage,
    ops_form,
    own_form,
    sparse_on_dense_inputs,
)
from mxjax._core.sizes import is_free
from mxjax._core.sparse.arrays import Sparse, as_sparse, dense_of, storage_of

Function = TypeVar("Function", bound=Callable[..., Any])
Call = functools.partial[Any]
AmpKind = Literal["low", "float32", "widest", "unchanged"]

OPERATORS: dict[str, "Operator"] = {}
"""Every operator, under its name and under each alias."""

WEIGHTS = ("weight", "bias", "gamma", "beta", "moving_mean", "moving_var", "parameters")
EXACT_INPUTS = ("label", "length", "sequence_length", "data_lengths", "label_lengths", "rois")

MAX_COUNT = 100_000
"""The most inputs or outputs that an attribute may ask for, as each gets a name before any is checked."""
_COUNTS = frozenset(("num_args", "num_arrays", "num_outputs", "num_tensors", "num_weights", "sections"))


_CALL_ERRORS = (
    MXNetError,
    TypeError,
    ValueError,
    IndexError,
    ZeroDivisionError,
    OverflowError,
    InconclusiveDimensionOperation,
)


def require_count(name: str, count: int) -> None:
    require(count <= MAX_COUNT, f"{name} is {count:,}, which is over the limit of {MAX_COUNT:,}")


class OperatorError(MXNetError):
    """A bad call of an operator. `cause` is the message without the description of the call."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause or message


class OperatorIndexError(OperatorError, IndexError):
    """An index is out of range, which MXNet also reports as Python's own error."""


class OperatorValueError(OperatorError, ValueError):
    """A bad value that MXNet's NumPy mode reports as Python's own error."""


def require_value(condition: object, message: str) -> None:
    if not condition:
        raise OperatorValueError(message)


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """An operator's function, and the facts that its signature cannot state.

    The function's positional parameters are the inputs, and its keyword-only ones the attributes,
    except for `training`, `axis_name` and a `key` annotated `Key`. It returns the outputs and then, if it
    changes state, the new value of each input in `state`.
    """

    name: str
    function: Callable[..., Any]
    aliases: tuple[str, ...] = ()
    when: Mapping[str, Callable[[Settings], bool]] = field(default_factory=dict)
    """Optional inputs that the attributes call for or rule out (`bias` and `no_bias`)."""
    count: str | None = None
    """The attribute in which MXNet repeats the number of inputs. The function gets it only if it names it."""
    inputs: Callable[[Settings, int], Sequence[str]] | None = None
    """The names of a variable number of inputs, from the settings and the number given."""
    outputs: Sequence[str] | Callable[[Settings], int | Sequence[str]] = ("output",)
    """The outputs' names, or a function that gives their names or their number."""
    state: Sequence[str] | Callable[[Settings], Sequence[int]] = ()
    """The inputs that the operator replaces: their names, or a function that gives their positions."""
    state_in_backward: bool = False
    """MXNet writes the new state during `backward` (moving statistics), not at once."""
    initial: Mapping[str, str] = field(default_factory=dict)
    """The `__init__` text that MXNet puts on the variable that feeds an input."""
    shapes: Rule | None = None
    dtypes: Rule = field(default_factory=rules.usual_dtypes)
    elementwise: bool = False
    """Each output element depends only on the input elements at its position, after broadcasting."""
    composite: bool = False
    """It is defined by calls of other operators (`composite.py`), whose nodes replace its own in a graph."""
    loss_head: bool = False
    """The gradient ignores the cotangent. Without its `label`, it is the plain forward function."""
    context: bool = False
    """MXNet gives it a `ctx` attribute. Callers place the result; the function does not receive it."""
    host: Callable[[Settings], bool] | None = None
    """Whether a call needs concrete inputs, and so cannot be compiled."""
    storage: Callable[[Sequence[str], Settings], Sequence[str] | None] | None = None
    """For a host step whose function takes sparse arrays itself: from the inputs' storage types to the
    outputs', or to None if this call needs dense inputs."""
    check_values: Callable[[Sequence[Array], Settings], None] | None = None
    """Raises for values that MXNet rejects. It runs on concrete inputs only, so never under `jit`."""
    draws: Callable[[Settings, bool], bool] | None = None
    """For an operator whose key is optional: whether it needs one, with these settings and in this mode."""
    casts: bool = False
    """It changes only the dtype, so gradients pass through it even to and from integers."""
    integer_gradients: bool = True
    """Whether integer data gets a gradient."""
    gradient_from_output: Callable[[Settings], bool] | bool = False
    """MXNet's gradient reads the output and not the inputs, so it does not see a later write to those.
    A loss head's label is read all the same."""
    ignores_cotangent: Callable[[Settings], bool] | None = None
    """For an operator that only some settings make a loss: whether these do."""
    vjp: Callable[[Sequence[Any], Settings, bool], tuple[Sequence[Any], Callable[..., Any]]] | None = None
    """For a function with effects, which must run only once: from concrete inputs, the settings and the mode
    to its results and a function from the outputs' cotangents to the inputs' gradients."""

    # What a call of `mxjax.ops` may leave out or abbreviate.
    inferred: Mapping[str, conveniences.Inference] = field(default_factory=dict)
    """The attributes that follow from the inputs. So do `count`, and that of a `Flag` in `when`."""
    joins: bool = False
    """It is for several arrays, so even a list of numbers holds its inputs, and is not one array."""
    fills_numbers: bool = False
    """Its inputs have one shape, to which a Python number among them is broadcast."""

    # What the inputs and outputs hold. The defaults go by the inputs' usual names.
    weights: Collection[str] = WEIGHTS
    """The inputs that a checkpoint holds."""
    indices: Collection[str] = rules.INDICES
    """The inputs that are only looked up, so that any dtype serves."""
    exact_inputs: Collection[str] = EXACT_INPUTS
    """Other inputs that must not be rounded: lengths, classes and coordinates."""
    gives_indices: bool = False
    """The outputs are positions or coordinates."""
    compares: bool = False
    """The outputs are 0 or 1, which every dtype holds."""
    rearranges: bool = False
    """The outputs are elements of the only input, whatever its dtype."""

    # Mixed precision.
    amp: AmpKind = "float32"
    """The precision that it runs in, as `amp.Policy` describes."""
    float32_when: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """By attribute, the values with which it runs in float32 all the same."""
    operands: Collection[str] = ("scalar",)
    """The attributes that are converted to the data's dtype, and so must fit in it."""

    # Layout. The functions get the settings and the inputs' shapes.
    axis_attribute: str | None = None
    """It treats all axes alike, except the one that this attribute names."""
    per_sample: Callable[[Settings, Sequence[Shape]], bool] | bool = False
    """It treats each sample alone, in all inputs but the weights."""
    channels_last: Callable[[Settings, Sequence[Shape]], Call | None] | None = None
    """Gives the call that does the same on channels-last feature maps, if there is one. That is of an
    operator, with the attributes to set, or of a plain function of the inputs, with hashable keywords."""

    def __repr__(self) -> str:
        return f"<operator {self.name}>"

    @functools.cached_property
    def has_numpy_shapes(self) -> bool:
        """Whether a length of 0 and the shape () mean what they say to it, even outside `mx.np_shape`."""
        return self.name.startswith(numpy_names.PREFIXES)

    @functools.cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function, eval_str=True).parameters

    def _of_kind(self, kind: object) -> tuple[str, ...]:
        return tuple(name for name, parameter in self.parameters.items() if parameter.kind == kind)

    @functools.cached_property
    def declared_inputs(self) -> tuple[str, ...]:
        """Every named input, optional ones included."""
        return self._of_kind(inspect.Parameter.POSITIONAL_OR_KEYWORD)

    @functools.cached_property
    def variadic(self) -> bool:
        return bool(self._of_kind(inspect.Parameter.VAR_POSITIONAL))

    @functools.cached_property
    def takes_any_attribute(self) -> bool:
        return bool(self._of_kind(inspect.Parameter.VAR_KEYWORD))

    @functools.cached_property
    def takes_key(self) -> bool:
        return "key" in self.parameters and mentions(self.parameters["key"].annotation, Key)

    @functools.cached_property
    def takes_training(self) -> bool:
        return "training" in self.parameters

    @functools.cached_property
    def takes_axis_name(self) -> bool:
        return "axis_name" in self.parameters

    @functools.cached_property
    def inferences(self) -> Mapping[str, conveniences.Inference]:
        counted = self.count and self.count in self.attributes
        return {**({self.count: conveniences.input_count} if self.count and counted else {}), **self.inferred}

    @functools.cached_property
    def optional_attributes(self) -> frozenset[str]:
        """The attributes that a call of `mxjax.ops` infers, whatever their defaults."""
        flags = (x.attribute for x in self.when.values() if isinstance(x, conveniences.Flag))
        return frozenset((*self.inferences, *flags))

    @functools.cached_property
    def per_axis(self) -> tuple[str, ...]:
        """The attributes in which a caller of `mxjax.ops` may give one number for all spatial axes."""
        names = (name for name in conveniences.PER_AXIS if name in self.attributes)
        return tuple(name for name in names if typing.get_origin(self.parameters[name].annotation) is tuple)

    @functools.cached_property
    def is_arithmetic(self) -> bool:
        """Whether its inputs, but for a condition, are operands that meet in one dtype."""
        return self.fills_numbers or (self.elementwise and not self.state and self.amp != "unchanged")

    @functools.cached_property
    def attributes(self) -> Mapping[str, Attribute]:
        return {
            name: Attribute.from_annotation(
                name, self.parameters[name].annotation, self.parameters[name].default
            )
            for name in self._of_kind(inspect.Parameter.KEYWORD_ONLY)
            if name not in ("training", "axis_name") and not (name == "key" and self.takes_key)
        }

    @functools.cached_property
    def scalars(self) -> Mapping[str, Attribute]:
        """The attributes that are traced."""
        return {name: attribute for name, attribute in self.attributes.items() if attribute.traced}

    @functools.cached_property
    def takes_shape(self) -> bool:
        """Whether it has a `shape` attribute that is an array's, unlike the gamma distribution's."""
        return "shape" in self.attributes and "shape" not in self.scalars

    def parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Turn attributes, as MXNet's strings or as Python values, into settings."""
        settings = {name: attribute.default for name, attribute in self.attributes.items()}
        try:
            for name, value in given.items():
                if name in self.attributes:
                    settings[name] = self.attributes[name].parse(value)
                    if name in _COUNTS:
                        require_count(name, settings[name])
                elif is_hidden(name) or name == self.count or (name == "ctx" and self.context):
                    continue
                elif self.takes_any_attribute:
                    settings[name] = str(value)
                else:
                    known = ", ".join(self.attributes) or "none"
                    raise MXNetError(f"unknown attribute {name!r} (its attributes: {known})")
            missing = [name for name, value in settings.items() if value is REQUIRED]
            require(not missing, f"attribute {', '.join(missing)} is required")
        except MXNetError as error:
            raise OperatorError(f"{self.name}: {error}", str(error)) from None
        return settings

    def warn_of_ignored_attributes(self, given: Iterable[str], stacklevel: int) -> None:
        """Warn of attributes that are given to an operator that has none.

        MXNet lets these pass, and libraries rely on it: gluoncv2 calls `zeros_like(x, dtype=...)`.
        """
        if self.attributes or self.takes_any_attribute:
            return
        if idle := [name for name in given if name != self.count and not is_hidden(name)]:
            message = f"{self.name} has no attributes, and ignores {listed(idle)}"
            warnings.warn(message, stacklevel=stacklevel + 1)

    def input_names(self, settings: Settings, count: int = 0) -> tuple[str, ...]:
        """The inputs that these settings call for. `count` is the number given, if that is free."""
        if self.inputs:
            return tuple(self.inputs(settings, count))
        if self.variadic:
            return (*self.declared_inputs, *(f"arg{i}" for i in range(count - len(self.declared_inputs))))
        return tuple(
            name for name in self.declared_inputs if name not in self.when or self.when[name](settings)
        )

    def given_inputs(self, settings: Settings, count: int) -> tuple[str, ...]:
        """The names of `count` inputs, after checking that so many are right."""
        names = self.input_names(settings, count)
        if count == len(names) - 1 and self.loss_head and names[-1] == "label":
            return names[:-1]
        require(count == len(names), f"takes {len(names)} inputs here ({', '.join(names)}), but got {count}")
        return names

    def output_names(self, settings: Settings) -> tuple[str, ...]:
        names = self.outputs(settings) if callable(self.outputs) else self.outputs
        if isinstance(names, int):
            return ("output",) if names == 1 else tuple(f"output{i}" for i in range(names))
        return tuple(names)

    def state_positions(self, settings: Settings) -> tuple[int, ...]:
        """The positions of the inputs that the operator replaces: a graph's auxiliary states."""
        if callable(self.state):
            return tuple(self.state(settings))
        return tuple(map(self.input_names(settings).index, self.state)) if self.state else ()

    def is_host_step(self, settings: Settings) -> bool:
        return self.host is not None and self.host(settings)

    def needs_key(self, settings: Settings, training: bool) -> bool:
        return self.takes_key and (self.draws is None or self.draws(settings, training))

    def starts_gradient(self, settings: Settings) -> bool:
        """Whether its inputs get a gradient even if none arrives at its outputs."""
        return self.loss_head or bool(self.ignores_cotangent and self.ignores_cotangent(settings))

    def reads_only_output(self, settings: Settings) -> bool:
        fact = self.gradient_from_output
        return fact(settings) if callable(fact) else fact

    def is_per_sample(self, settings: Settings, shapes: Sequence[Shape]) -> bool:
        return self.per_sample(settings, shapes) if callable(self.per_sample) else self.per_sample

    def choose_storage(self, inputs: Sequence[Any], settings: Settings) -> StorageChoice:
        """How a call runs, from its inputs' storage types, shapes and dtypes."""
        if self.storage and (results := self.storage(list(map(storage_of, inputs)), settings)):
            return StorageChoice(own_form(*results))
        return choose_storage(self.name, inputs, settings)

    def is_sparse_by_itself(self, settings: Settings) -> bool:
        """Whether a call has a sparse result or gradient even if its inputs are dense."""
        if self.storage:
            return bool(self.storage(["default"] * len(self.input_names(settings)), settings))
        return sparse_on_dense_inputs(self.name, settings)

    def output_dtypes(self, dtypes: Sequence[str], settings: Settings) -> list[str | None]:
        """The outputs' dtype names. Raises if the inputs' dtypes do not go together."""
        names = self.output_names(settings)
        outputs = Slots(names, [None] * len(names))
        self.dtypes(Slots(self.given_inputs(settings, len(dtypes)), dtypes), outputs, settings)
        return outputs.values

    def call(
        self,
        inputs: Sequence[Any],
        settings: Settings,
        *,
        key: Array | None = None,
        training: bool = False,
        form: SparseForm | None = None,
    ) -> tuple[Any, ...]:
        """Check the inputs and run the function. Returns the outputs, then any new state.

        Sparse inputs choose a sparse form, unless the caller has chosen its `form` already.
        """
        result = self._run(inputs, settings, key, training, form)
        return tuple(result) if isinstance(result, tuple | list) else (result,)

    @jax_compat.classic_scan_and_remat()
    def _run(
        self,
        inputs: Sequence[Any],
        settings: Settings,
        key: Array | None,
        training: bool,
        form: SparseForm | None = None,
        axis_name: AxisName = None,
    ) -> Any:
        if scopes.input_casts.value:  # only the user's own call is cast, not the operators that it calls
            with scopes.input_casts(None):
                return self._run(inputs, settings, key, training, form, axis_name)
        extra: dict[str, Any] = {"key": key} if self.takes_key else {}
        if self.takes_training:
            extra["training"] = training
        if axis_name is not None:
            extra["axis_name"] = axis_name
        try:
            names = self.given_inputs(settings, len(inputs))
            self._apply_rules(names, inputs, settings)
            if not form and any(isinstance(x, Sparse) for x in inputs):
                choice = self.choose_storage(inputs, settings)
                choice.warn(self.name, inputs)
                inputs, form = (
                    (list(map(dense_of, inputs)), None) if choice.densify else (inputs, choice.form)
                )
            if self.check_values and not any(
                isinstance(x, jax_compat.Tracer) for x in jax.tree.leaves([inputs, settings])
            ):
                with jax.ensure_compile_time_eval():
                    self.check_values(inputs, settings)
            if form and not form.results:
                return form.apply(functools.partial(self.function, **extra), inputs, settings)
            if self.variadic:
                return self.function(*inputs, **settings, **extra)
            return self.function(**dict(zip(names, inputs)), **settings, **extra)
        except _CALL_ERRORS as error:
            raise self.error(error, inputs, settings) from error

    def check_types(self, inputs: Sequence[Any], settings: Settings) -> list[Any]:
        """What the rules know of the outputs' shapes. Raises what `call` would if the inputs break them."""
        try:
            return self._apply_rules(self.given_inputs(settings, len(inputs)), inputs, settings)
        except _CALL_ERRORS as error:
            raise self.error(error, inputs, settings) from error

    def _apply_rules(self, names: Sequence[str], inputs: Sequence[Any], settings: Settings) -> list[Any]:
        outputs = self.output_names(settings)
        dtypes, shapes = [dtype_name(x.dtype) for x in inputs], Slots(outputs, [None] * len(outputs))
        self.dtypes(Slots(names, dtypes), Slots(outputs, [None] * len(outputs)), settings)
        if self.shapes:
            self.shapes(Slots(names, [x.shape for x in inputs]), shapes, settings)
        return shapes.values

    def error(self, error: Exception, inputs: Sequence[Any], settings: Settings) -> OperatorError:
        """`error`, restated with the operator, its inputs' types and its attributes."""
        cause = error.cause if isinstance(error, OperatorError) else str(error)
        if isinstance(error, InconclusiveDimensionOperation) and any(is_free(*x.shape) for x in inputs):
            cause = (
                f"{cause.partition(chr(10))[0]} Make that size fixed, or bound it with the constraints "
                "of jax.export.symbolic_shape"
            )
        arguments = [f"{x.dtype.name}{list(x.shape)}" for x in inputs[:8]] + ["..."] * (len(inputs) > 8)
        for name, attribute in self.attributes.items():
            value = settings[name]
            if not attribute.traced and value != attribute.default and name != "subgraphs":
                arguments.append(f"{name}={value}")
        kind = type(error) if isinstance(error, OperatorError) else OperatorError
        return kind(f"{self.name}({', '.join(arguments)}): {cause}", cause)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the operator as a user of `mxjax.ops` does."""
        key = kwargs.pop("key", None) if self.takes_key else None
        training = kwargs.pop("training", False) if self.takes_training else False
        named = {name: kwargs.pop(name) for name in self.declared_inputs[len(args) :] if name in kwargs}
        axis_name = kwargs.pop("axis_name", None) if self.takes_axis_name else None
        try:
            unpacked = conveniences.unpack_list(self, args) if self.variadic else args
            given = [*unpacked, *(named.get(name) for name in self.declared_inputs[len(unpacked) :])]
            arrays = [
                x if x is None or isinstance(x, Array) else as_sparse(x) or from_caller(x) for x in given
            ]
            if self.when or self.inferences or self.per_axis:
                conveniences.fill_attributes(self, kwargs, arrays)
        except MXNetError as error:
            raise OperatorError(f"{self.name}: {error}", str(error)) from None
        settings = self.parse(kwargs)
        if self.takes_key and key is None and self.parameters["key"].default is REQUIRED:
            raise OperatorError(f"{self.name}: needs a random key, such as key=jax.random.key(0)")
        for name, value in zip(self.declared_inputs, given):
            if name in self.when and self.when[name](settings) == (value is None):
                problem = "is missing" if value is None else "was given, but the attributes rule it out"
                raise OperatorError(f"{self.name}: input {name} {problem}")
        inputs: Sequence[Any] = [x for x in arrays if x is not None]
        if len(inputs) > 1:
            inputs = conveniences.adapt_weak_inputs(
                self, settings, [x for x in given if x is not None], inputs
            )
        if cast := scopes.input_casts.value:
            inputs = cast(self, settings, inputs)
        return self._run(inputs, settings, key, training, ops_form(self.name, inputs, settings), axis_name)


def operator(name: str, *aliases: str, **facts: Any) -> Callable[[Function], Function]:
    """Register a function as the MXNet operator `name`. `facts` are the fields of `Operator`.

    The result has the function's signature, in which inferred attributes are optional. It also accepts
    NumPy inputs, MXNet's attribute strings and what `conveniences` describes, applies the shape and dtype
    rules as checks, and reports bad calls as `MXNetError`.
    """
    if facts.get("elementwise"):
        facts.setdefault("shapes", rules.all_same)
    aliases += numpy_names.ALIASES.get(name, ())

    def register(function: Function) -> Function:
        definition = Operator(name, function, aliases, **facts)
        for spelling in (name, *aliases):
            if OPERATORS.setdefault(spelling, definition) is not definition:
                raise ValueError(f"operator {spelling} is defined twice")

        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            return definition(*args, **kwargs)

        checked.operator = definition  # type: ignore[attr-defined]
        if (definition.inferred or definition.count) and definition.inferences:
            checked.__signature__ = _with_optional(function, definition.inferences)  # type: ignore[attr-defined]
        return typing.cast(Function, checked)

    return register


def _with_optional(function: Callable[..., Any], names: Collection[str]) -> inspect.Signature:
    signature = inspect.signature(function)
    parameters = [
        x.replace(default=None, annotation=x.annotation | None)
        if name in names and x.default is REQUIRED
        else x
        for name, x in signature.parameters.items()
    ]
    return signature.replace(parameters=parameters)


def operator_of(function: Any) -> Operator:
    """The operator that a function of `mxjax.ops` stands for."""
    return function.operator


def find(name: str) -> Operator:
    """The operator with this name or alias."""
    if name not in OPERATORS:
        close = difflib.get_close_matches(name, OPERATORS, n=1)
        raise MXNetError(f"unknown operator {name!r}" + (f"; did you mean {close[0]}?" if close else ""))
    return OPERATORS[name]
