"""`CustomOp` and `CustomOpProp`, and how the `Custom` operator runs them."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax._core.arrays import Array
from mxjax._core.eager.handle import context_for, wrap
from mxjax._core.eager.lifetime import Lifetime
from mxjax._core.eager.placement import in_context
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.dtypes import STORAGE_TYPES
from mxjax._core.frontend.modes import as_numpy
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.rules import UNKNOWN, Slots, is_complete
from mxjax._core.scopes import numpy_arrays
from mxjax._core.sparse.arrays import storage_of
from mxjax.context import Context, current_context
from mxjax.ndarray import NDArray
from mxjax.ops import user_defined

Prop = TypeVar("Prop", bound="type[CustomOpProp]")


class CustomOp:
    """The computation of a custom operator. Override `forward` and `backward`, and write with `assign`."""

    def forward(
        self,
        is_train: bool,
        req: list[str],
        in_data: list[NDArray],
        out_data: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Fill `out_data` from `in_data`. Left as it is, the outputs are zero."""

    def backward(
        self,
        req: list[str],
        out_grad: list[NDArray],
        in_data: list[NDArray],
        out_data: list[NDArray],
        in_grad: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Fill `in_grad` from `out_grad`. Left as it is, the gradients are zero."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Write `src` into `dst`, add it, or do nothing, as `req` asks."""
        if req in ("write", "inplace"):
            dst[:] = src
        elif req == "add":
            dst += src


class CustomOpProp:
    """The description of a custom operator. Its constructor gets the call's attributes, as strings.

    `need_top_grad=False` marks a loss, whose `backward` needs no head gradient.
    """

    need_top_grad_ = True

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the states, which are passed after the inputs."""
        return []

    def infer_shape(self, in_shape: list[Any]) -> tuple[Sequence[Any], ...]:
        """The shapes of the inputs, outputs and states. By default the outputs are like the first input."""
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> tuple[Sequence[Any], ...]:
        """The dtypes of the inputs, outputs and states. By default all follow the first input."""
        return (
            in_type,
            [in_type[0]] * len(self.list_outputs()),
            [in_type[0]] * len(self.list_auxiliary_states()),
        )

    def infer_storage_type(self, in_stype: list[str]) -> tuple[list[str], ...]:
        """The storage types of the inputs, outputs and states: by default, dense."""
        return (
            in_stype,
            ["default"] * len(self.list_outputs()),
            ["default"] * len(self.list_auxiliary_states()),
        )

    def infer_storage_type_backward(
        self,
        ograd_stype: list[str],
        in_stype: list[str],
        out_stype: list[str],
        igrad_stype: list[str],
        aux_stype: list[str],
    ) -> tuple[list[str], ...]:
        """The storage types of the five lists of arrays in `backward`: by default, dense."""
        return tuple(
            ["default"] * len(part) for part in (ograd_stype, in_stype, out_stype, igrad_stype, aux_stype)
        )

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """The arrays that `backward` reads. It is a hint about memory: `backward` always gets them all."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        """The object that computes: one for each `nd` call, and one for each node of an executor."""
        return CustomOp()


def register(reg_name: str) -> Callable[[Prop], Prop]:
    """A decorator that makes a `CustomOpProp` class available as `Custom(..., op_type=reg_name)`.

    An operator that is registered in NumPy mode gets `mx.np` arrays, whatever the mode of its calls.
    """

    def decorate(prop_class: Prop) -> Prop:
        is_numpy = numpy_arrays.value

        @functools.lru_cache(maxsize=256)
        def define(attributes: tuple[tuple[str, str], ...]) -> user_defined.Definition:
            with _blaming(reg_name):
                prop = prop_class(**dict(attributes))  # type: ignore[arg-type]
                return _Adapter(reg_name, prop, is_numpy).definition

        user_defined.register(reg_name, define)
        return prop_class

    return decorate


class _Adapter:
    """Turns a `CustomOpProp` into the plain functions that `ops/user_defined.py` calls."""

    def __init__(self, name: str, prop: CustomOpProp, is_numpy: bool) -> None:
        self.name, self.prop, self.is_numpy = name, prop, is_numpy
        names = map(tuple, (prop.list_arguments(), prop.list_auxiliary_states(), prop.list_outputs()))
        arguments, states, outputs = names
        self.count = len(arguments)
        self.definition = user_defined.Definition(
            arguments,
            states,
            outputs,
            not prop.need_top_grad_,
            self.shapes,
            self.dtypes,
            self.run,
            self.storage,
        )

    def _stypes(self, found: Sequence[str], count: int) -> list[str]:
        require(
            len(found) == count and set(found) <= set(STORAGE_TYPES),
            f"{self.name!r} infers the storage types {list(found)} for {count} arrays",
        )
        return list(found)

    def storage(self, stypes: Sequence[str]) -> list[str] | None:
        if type(self.prop).infer_storage_type is CustomOpProp.infer_storage_type:
            return None
        with _blaming(self.name):
            found = self.prop.infer_storage_type(list(stypes[: self.count]))[1]
        outputs = self._stypes(found, len(self.definition.outputs))
        return None if {*stypes, *outputs} == {"default"} else outputs

    def _gradient_storage(self, *arrays: Sequence[NDArray]) -> tuple[list[str], list[str]]:
        """The storage types of `out_grad` and `in_grad`, from `out_grad`, `in_data`, `out_data` and `aux`."""
        out_grad, in_data, out_data, aux = ([x.stype for x in group] for group in arrays)
        with _blaming(self.name):
            found = self.prop.infer_storage_type_backward(out_grad, in_data, out_data, list(in_data), aux)
        heads = found[0] or ["default"] * len(out_data)  # a loss may leave them out
        return self._stypes(heads, len(out_data)), self._stypes(found[3], len(in_data))

    def shapes(self, inputs: Slots, outputs: Slots, settings: Settings) -> None:
        known = inputs.values[: self.count]
        try:
            with _blaming(self.name):
                found = self.prop.infer_shape([[max(n, 0) for n in shape or ()] for shape in known])
        except MXNetError as error:
            # Such methods assume that the shapes they read are known. They get another turn later.
            early = not all(map(is_complete, known))
            if early and (not is_complete(known[0]) or isinstance(error.__cause__, IndexError)):
                return
            raise
        self._assign(found, inputs, outputs, lambda shape: tuple(int(n) or UNKNOWN for n in shape) or None)

    def dtypes(self, inputs: Slots, outputs: Slots, settings: Settings) -> None:
        known = inputs.values[: self.count]
        if not known or known[0]:
            with _blaming(self.name):
                found = self.prop.infer_type([dtype and np.dtype(dtype).type for dtype in known])
            self._assign(found, inputs, outputs, lambda dtype: np.dtype(dtype).name)

    def _assign(
        self, found: Sequence[Any], inputs: Slots, outputs: Slots, convert: Callable[[Any], Any]
    ) -> None:
        counts = [len(part) for part in (*found, ())[:3]]
        needed = [self.count, len(outputs), len(inputs) - self.count]
        require(
            counts == needed, f"{self.name!r} infers {counts} inputs, outputs and states, but has {needed}"
        )
        for slots, values in ((inputs, [*found[0], *(found[2] if needed[2] else ())]), (outputs, found[1])):
            for i, value in enumerate(values):
                slots[i] = None if value is None else convert(value)

    def _in_its_mode(self, **arrays: Any) -> dict[str, Any]:
        return as_numpy(arrays) if self.is_numpy else arrays

    def run(self, values: Sequence[Array], training: bool) -> tuple[list[Array], user_defined.Pullback]:
        home = context_for(values[0]) if values else current_context()
        lifetime, names = Lifetime.current.get() or Lifetime(home), self.definition
        ctx, known = lifetime.ctx, []
        values = [in_context(x, ctx) for x in values]
        for rule, given in (
            (self.shapes, [x.shape for x in values]),
            (self.dtypes, [x.dtype.name for x in values]),
        ):
            known.append(Slots(names.outputs, [None] * len(names.outputs)))
            rule(Slots(names.arguments + names.auxiliary, given), known[-1], {})
        require(all(map(is_complete, known[0])), f"{self.name!r} leaves the shape of an output unknown")
        in_data = [wrap(x, ctx) for x in values[: self.count]]
        aux = [lifetime.state_array(x) for x in values[self.count :]]
        stypes = self.storage(list(map(storage_of, values))) or ["default"] * len(names.outputs)
        out_data = [nd.zeros(shape, ctx, dtype, stype) for shape, dtype, stype in zip(*known, stypes)]

        @contextlib.contextmanager
        def users_code() -> Iterator[None]:
            with _blaming(self.name), Lifetime(ctx).running(), autograd.pause(training), ctx:
                yield

        with users_code():
            operator = lifetime.next_operator(
                self.prop, [list(x.shape) for x in in_data], [x.dtype for x in in_data]
            )
            arrays = self._in_its_mode(in_data=in_data, out_data=out_data, aux=aux)
            operator.forward(is_train=training, req=["write"] * len(out_data), **arrays)

        def pullback(cotangents: Sequence[Array]) -> list[Array]:
            out_grad = [wrap(in_context(x, ctx), ctx) for x in cotangents]
            heads, gradients = self._gradient_storage(out_grad, in_data, out_data, aux)
            in_grad = [nd.zeros(x.shape, ctx, x.dtype, stype) for x, stype in zip(in_data, gradients)]
            with users_code():
                out_grad = [x if x.stype == stype else x.tostype(stype) for x, stype in zip(out_grad, heads)]
                more = self._in_its_mode(out_grad=out_grad, in_grad=in_grad)
                operator.backward(req=["write"] * len(in_grad), **arrays, **more)
            return [x._storage.read() for x in in_grad]

        return [x._storage.read() for x in (*out_data, *aux)], pullback


@contextlib.contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MXNetError(f"custom operator {name!r} raised {type(error).__name__}: {error}") from error
