"""A user's JAX function as an operator, to stand in a layer's place."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp

from mxjax._core.arrays import Array, real_dtype
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.graph.nodes import Node
from mxjax._core.operator.attributes import Key, Settings, to_text
from mxjax._core.operator.registry import Operator, find
from mxjax._core.operator.rules import Slots


class Replacement(NamedTuple):
    """A function, and the layer whose inputs it takes and whose outputs' dtypes it gives. It pickles."""

    function: Callable[..., Any]
    op: str
    attrs: tuple[tuple[str, str], ...]
    arity: int
    """The number of the layer's inputs."""
    keywords: tuple[str, ...]
    """The names of the new weights, which are the further inputs."""

    @classmethod
    def of(cls, node: Node, function: Callable[..., Any], keywords: Sequence[str]) -> "Replacement":
        if isinstance(node.operator, FunctionOperator):
            return node.operator.replacement._replace(function=function, keywords=tuple(keywords))
        require(not node.subgraphs, "a loop, a branch or a fused layer cannot be replaced")
        attrs = tuple(sorted((name, to_text(value)) for name, value in node.attrs.items()))
        return cls(function, node.op, attrs, len(node.inputs), tuple(keywords))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FunctionOperator(Operator):
    """It is in no registry, so no file can name it."""

    replacement: Replacement


@functools.lru_cache(maxsize=256)  # so that like layers share their traces
def function_operator(replacement: Replacement) -> FunctionOperator:
    function, op, attrs, count, keywords = replacement
    layer = Node(op, find(op), attrs=dict(attrs))
    original, settings = find(op), layer.settings
    names, outputs = original.given_inputs(settings, count), layer.output_names
    modes = _modes_taken(function, names, keywords)

    def run(*inputs: Array) -> Any:
        return call(inputs)

    def run_in_mode(*inputs: Array, training: bool = False) -> Any:
        return call(inputs, training=training)

    def run_with_key(*inputs: Array, key: Key | None = None, training: bool = False) -> Any:
        draws = training or "training" not in modes
        require(key is not None or not draws, "needs a random key, such as key=jax.random.key(0)")
        return call(inputs, key=key if draws else None, training=training)

    def call(inputs: Sequence[Array], **mode: Any) -> tuple[Array, ...]:
        named = dict(zip(keywords, inputs[count:])) | {name: mode[name] for name in modes}
        result = function(*inputs[:count], **named)
        results = result if isinstance(result, tuple | list) else [result]
        require(
            len(results) == len(outputs) and all(hasattr(x, "dtype") for x in results),
            f"the function must return an array for each of the layer's outputs ({listed(outputs)})",
        )
        dtypes = original.output_dtypes([x.dtype.name for x in inputs[:count]], settings)
        return tuple(jnp.asarray(x, real_dtype(dtype or x.dtype)) for x, dtype in zip(results, dtypes))

    def dtypes(inputs: Slots, results: Slots, _: Settings) -> None:
        own = Slots(names, inputs.values[:count])
        original.dtypes(own, results, settings)
        for i, dtype in enumerate(own):
            inputs[i] = dtype

    return FunctionOperator(
        "JAXFunction",
        run_with_key if "key" in modes else run_in_mode if modes else run,
        inputs=lambda *_: (*names, *keywords),
        outputs=outputs,
        state=lambda _: layer.state_positions,
        dtypes=dtypes,
        draws=lambda _, training: training or "training" not in modes,
        weights=(*original.weights, *keywords),
        indices=original.indices,
        exact_inputs=original.exact_inputs,
        gives_indices=original.gives_indices,
        replacement=replacement,
    )


def _modes_taken(function: Callable[..., Any], names: Sequence[str], keywords: Sequence[str]) -> list[str]:
    """Which of `key` and `training` the function wants. Raises unless it takes the inputs."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in function
        return []
    later = list(signature.parameters.values())
    own = {x.name for x in later[: len(names)] if x.kind != x.KEYWORD_ONLY}
    modes: list[str] = [
        name for name in ("key", "training") if name in signature.parameters.keys() - own - {*keywords}
    ]
    try:
        signature.bind(*names, **dict.fromkeys((*keywords, *modes)))
    except TypeError as error:
        call = ", ".join([*names, *(f"{name}=..." for name in keywords)])
        raise MXNetError(f"the function is called as function({call}), but: {error}") from None
    return modes
