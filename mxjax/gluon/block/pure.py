"""`mxjax.functional`: any Gluon block as a pure function of its parameters."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core.arrays import Array, real_dtype
from mxjax._core.eager import seeds
from mxjax._core.eager.functional import detached
from mxjax._core.eager.handle import context_for
from mxjax._core.eager.placement import place
from mxjax._core.errors import require
from mxjax._core.jax_compat import is_tracing
from mxjax._core.runtime.devices import to_device
from mxjax.context import current_context
from mxjax.gluon.block import tracing
from mxjax.gluon.block.jax_arrays import as_function, as_jax, as_ndarray, is_jax_data
from mxjax.gluon.block.nesting import map_nested
from mxjax.gluon.block.plain import Block
from mxjax.gluon.parameter import Parameter
from mxjax.loader import placement, values
from mxjax.ndarray import NDArray
from mxjax.util import is_np_array, is_np_shape, np_array, np_shape

__all__ = ["functional", "Functional"]

_NO_KEY = "the block draws random numbers, so apply needs key=, such as jax.random.key(0)"


class Functional(NamedTuple):
    """What `mxjax.functional` returns."""

    params: dict[str, Array]
    state: dict[str, Array]
    apply: Callable[..., tuple[Any, dict[str, Array]]]


def functional(block: Block, example_inputs: Any = None) -> Functional:
    """Split a Gluon block into `params`, `state` and a pure `apply`, for JAX's transformations.

    `apply(params, state, *inputs, training=False, key=None)` returns the block's outputs, nested as it gives
    them, and the new state. It runs the block's own Python code, so that may read shapes and call `nd`, and
    it leaves the block as it was. `training` sets the mode, and `key` feeds dropout and samplers.

    `params` has a copy of each parameter that takes a gradient, by name, and `state` of each other: moving
    statistics, constants, and those with `grad_req="null"`.

    Args:
        block: An initialized block, hybridized or not.
        example_inputs: An array, or a tuple of the block's arguments. Needed if a shape is still deferred.

    >>> import jax, jax.numpy as jnp, mxjax
    >>> net = mxjax.gluon.nn.Dense(1, in_units=2, prefix="fc_")
    >>> net.initialize()
    >>> params, state, apply = mxjax.functional(net)
    >>> jax.grad(lambda params: apply(params, state, jnp.ones((3, 2)))[0].sum())(params)["fc_weight"].tolist()
    [[3.0, 3.0]]
    """
    require(isinstance(block, Block), f"functional takes a Gluon block, not {type(block).__name__}")
    arguments = None if example_inputs is None else tracing.as_arguments(block, example_inputs)
    parameters = tracing.ready_parameters(block, arguments)
    params = {name: _copy_of(x) for name, x in parameters.items() if x.grad_req != "null"}
    state = {name: _copy_of(x) for name, x in parameters.items() if x.grad_req == "null"}
    shapes = [
        {name: jax.ShapeDtypeStruct(x.shape, x.dtype) for name, x in part.items()} for part in (params, state)
    ]
    modes = is_np_shape(), is_np_array()  # the block was made for these, wherever `apply` is called

    def apply(
        params: Mapping[str, Any],
        state: Mapping[str, Any],
        *inputs: Any,
        training: bool = False,
        key: Array | None = None,
    ) -> tuple[Any, dict[str, Array]]:
        """The block's outputs, and the new state."""
        learned, kept = values.like("params", params, shapes[0]), values.like("state", state, shapes[1])
        with np_shape(modes[0]), np_array(modes[1]):
            return _run(block, parameters, learned, kept, inputs, training, key)

    return Functional(params, state, apply)


def _copy_of(parameter: Parameter) -> Array:
    """Dense, so that all of it can learn, and a copy, so that it may be donated."""
    array = parameter._data[0] if parameter._stype == "default" else parameter._reduce().tostype("default")
    value = values.as_weight(array, parameter.name)
    return to_device(value, None) if isinstance(value, np.ndarray) else value.copy()


def _run(
    block: Block,
    parameters: Mapping[str, Parameter],
    params: Mapping[str, Array],
    state: Mapping[str, Array],
    inputs: tuple[Any, ...],
    training: bool,
    key: Array | None,
) -> tuple[Any, dict[str, Array]]:
    weights = {**params, **state}
    home = weights.get(placement.leader(weights))
    if home is None:  # so the inputs choose
        home = next((x for x in jax.tree.leaves(inputs) if isinstance(x, Array) and is_jax_data(x)), None)
    own = next(iter(tracing.contexts_of(block)), current_context())
    ctx = own if is_tracing() or home is None else context_for(home)
    default = current_context() if ctx == own else ctx  # what the block creates follows its weights
    is_numpy = tracing.takes_numpy(block)

    def as_input(x: Any) -> Any:
        if isinstance(x, np.ndarray) and (x.ndim or is_numpy):
            return as_ndarray(place(np.array(x, real_dtype(x.dtype)), ctx), ctx, is_numpy)
        if isinstance(x, NDArray):  # a new array, as the block may write to it
            return as_ndarray(placement.beside(x.asjax(), home), ctx, x._is_numpy)
        return as_ndarray(placement.beside(x, home), ctx, is_numpy) if is_jax_data(x) else x

    arrays = {name: as_ndarray(x, ctx, parameters[name]._data[0]._is_numpy) for name, x in weights.items()}
    with as_function({parameters[name]: x for name, x in arrays.items()}, bool(training)) as run:
        for name in state:
            detached(arrays[name])
        keys = seeds.without_keys(_NO_KEY) if key is None else seeds.using_key(key)
        with keys, default:
            outputs = block(*map_nested(as_input, list(inputs)))
        for move in reversed(run.moves):  # as a backward pass would
            move.write()
        return as_jax(outputs), {name: arrays[name].asjax() for name in state}
