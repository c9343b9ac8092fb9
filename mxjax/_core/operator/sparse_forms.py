"""The table of sparse forms: which operator runs on which storage types, how, and with what result."""

import functools
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from mxjax._core.operator.attributes import Settings
from mxjax._core.sparse.arrays import as_storage, storage_of

Run = TypeVar("Run", bound=Callable[..., Any])
Dense = Callable[..., Any]
"""An operator's own function, with its settings bound. It takes the inputs by position."""
Condition = Callable[[Settings, Sequence[Any]], Any]
"""From the settings and the inputs, of which it reads only `shape` and `dtype`."""

STORAGE = {"d": "default", "c": "csr", "r": "row_sparse"}


class StorageFallbackWarning(UserWarning):
    """An operator has no sparse form for its inputs, and so makes them dense."""


@dataclass(frozen=True)
class SparseGradient:
    """One input's gradient as a sparse array, which `jax.vjp` cannot give."""

    rule: Callable[..., Any]
    """`rule(dense, settings, cotangent, *inputs)`."""
    stype: str


@dataclass(frozen=True, eq=False)
class SparseForm:
    """One way to run an operator."""

    inputs: re.Pattern[str]
    """Matches one letter for each input: d for dense, c for csr and r for row_sparse."""
    result: str
    """The output's storage type, unless an attribute asks for another."""
    run: Callable[..., Any] | None
    """`run(dense, settings, *inputs)`. None makes the inputs dense, which costs no more than the result."""
    when: Condition | None = None
    gradients: Mapping[int, SparseGradient] = field(default_factory=dict)
    eager: bool = False
    """It does better on concrete inputs, as it can count items, so callers do not put it under `jit`."""
    row_ids: int | None = None
    """The input that is a set of row numbers. It ignores -1, so callers may pad it to share a program."""
    in_place: bool = False
    """Each result replaces an input, in that input's storage type."""
    on_dense: bool = False
    """It serves a call whose inputs are all dense, and its `when` reads no input."""
    results: tuple[str, ...] = ()
    """Each output's storage type, where the operator's own function takes the sparse inputs."""

    @property
    def takes_csr(self) -> bool:
        return "c" in self.inputs.pattern

    def apply(self, function: Callable[..., Any], inputs: Sequence[Any], settings: Settings) -> Any:
        assert self.run
        return as_storage(
            self.run(functools.partial(function, **settings), settings, *inputs), requested(settings)
        )


@functools.cache
def own_form(*results: str) -> SparseForm:
    """The form of an operator that has the fact `storage`, for outputs of these storage types."""
    return SparseForm(re.compile(".*"), results[0], None, eager=True, results=results)


FORMS: dict[str, list[SparseForm]] = {}
"""By the operator's name. The first form that fits is used."""
OPS_FORMS: dict[str, list[SparseForm]] = {}
"""Further forms, for a direct call of `mxjax.ops` alone, where MXNet's result is dense."""


def define(
    names: str, signatures: str, run: Callable[..., Any] | None, table: dict[str, Any] = FORMS, **facts: Any
) -> None:
    """Give each of the operators a form for each of the signatures, which look like `cd:c`."""
    for name in names.split():
        for signature in signatures.split():
            inputs, result = signature.split(":")
            table.setdefault(name, []).append(SparseForm(re.compile(inputs), STORAGE[result], run, **facts))


def form(names: str, signatures: str, **facts: Any) -> Callable[[Run], Run]:
    """`define`, as a decorator."""

    def register(run: Run) -> Run:
        define(names, signatures, run, **facts)
        return run

    return register


def requested(settings: Settings) -> str | None:
    """The storage type that an attribute asks for."""
    return settings.get("stype") or settings.get("forward_stype")


def asks_for_sparse(settings: Settings, inputs: Sequence[Any]) -> bool:
    return requested(settings) not in (None, "default")


def sparse_on_dense_inputs(name: str, settings: Settings) -> bool:
    """Whether a call has a sparse result or gradient even if its inputs are dense."""
    return any(x.on_dense and (not x.when or x.when(settings, ())) for x in FORMS.get(name, ()))


def choose(
    name: str, inputs: Sequence[Any], settings: Settings, table: dict[str, Any] = FORMS
) -> SparseForm | None:
    """The form for these inputs, of which it reads only `stype`, `shape` and `dtype`."""
    letters = "".join([storage_of(x)[0] for x in inputs])
    for candidate in table.get(name, ()):
        if candidate.inputs.fullmatch(letters) and (not candidate.when or candidate.when(settings, inputs)):
            return None if any(getattr(x, "_batch_rank", 0) for x in inputs) else candidate
    return None


def ops_form(name: str, inputs: Sequence[Any], settings: Settings) -> SparseForm | None:
    """The form that a direct call of `mxjax.ops` has beyond MXNet's, if any."""
    return choose(name, inputs, settings, OPS_FORMS) if name in OPS_FORMS else None


class ArrayType(NamedTuple):
    """All that the choice of a form reads of an array."""

    stype: str
    shape: Any
    dtype: Any


class StorageChoice(NamedTuple):
    form: SparseForm | None
    """None stands for the operator's own function."""
    densify: bool = False
    """The sparse inputs are made dense first."""
    is_fallback: bool = False
    """They are so for want of a form."""

    def warn(self, name: str, inputs: Sequence[Any]) -> None:
        if self.is_fallback:
            warn_of_fallback(name, inputs)


def choose_storage(name: str, inputs: Sequence[Any], settings: Settings) -> StorageChoice:
    is_sparse, form = any(storage_of(x) != "default" for x in inputs), None
    if is_sparse and all(x.shape for x in inputs) and (form := choose(name, inputs, settings)) and form.run:
        return StorageChoice(form)
    dense = [ArrayType("default", x.shape, x.dtype) for x in inputs]
    own = choose(name, dense, settings) if sparse_on_dense_inputs(name, settings) else None
    return StorageChoice(own, is_sparse, is_sparse and form is None)


def warn_of_fallback(name: str, inputs: Sequence[Any]) -> None:
    stypes = ", ".join(map(storage_of, inputs[:8]))
    message = f"{name} has no sparse form for inputs ({stypes}) with these attributes, so it makes them dense"
    if any(getattr(x, "_batch_rank", 0) for x in inputs):
        message = f"{name} makes a batch of sparse arrays dense; call it under jax.vmap to keep them sparse"
    warnings.warn(message, StorageFallbackWarning, stacklevel=1)  # one place, so each text shows once
