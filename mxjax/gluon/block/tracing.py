"""A block as a graph with its weights, for `mxjax.load`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.graph.nodes import Graph
from mxjax._core.scopes import numpy_arrays
from mxjax.context import Context
from mxjax.gluon.block.nesting import _flatten, group, map_nested, tensors
from mxjax.gluon.parameter import Parameter
from mxjax.name import NameManager
from mxjax.ndarray import NDArray

if TYPE_CHECKING:
    from mxjax.gluon.block.plain import Block


def every_parameter(block: "Block") -> Iterator[Parameter]:
    """Those of the whole tree, be they in a block's `params` or only its attributes. Some come twice."""
    yield from block._params.values()
    yield from block._reg_params.values()
    for child in block._children.values():
        yield from every_parameter(child)


def contexts_of(block: "Block") -> list[Context]:
    """Those of its first parameter that has some."""
    placed = (x for x in every_parameter(block) if x._data is not None or x._deferred_init)
    return next((list(param.list_ctx()) for param in placed), [])


def takes_numpy(block: "Block") -> bool:
    """Whether its inputs are `mx.np` arrays: in NumPy mode, or if `use_np` has made its weights such."""
    kinds = (param._data[0]._is_numpy for param in every_parameter(block) if param._data is not None)
    return numpy_arrays.value or next(kinds, False)


def as_arguments(block: "Block", example_inputs: Any) -> list[Any]:
    """One array or a sequence of arguments, with every array as an NDArray in the block's context."""
    ctx = next(iter(contexts_of(block)), None)
    usual = next((param.dtype for param in every_parameter(block)), "float32")
    usual = usual if jnp.issubdtype(jnp.dtype(usual), jnp.floating) else "float32"

    def converted(x: Any) -> Any:
        if isinstance(x, np.ndarray | jax.Array):
            is_incidental = x.dtype in (np.uint8, np.float64)  # of images, and NumPy's default
            array = nd.array(x, ctx, usual if is_incidental else x.dtype)
            return array.as_np_ndarray() if takes_numpy(block) else array
        return x

    given = example_inputs if isinstance(example_inputs, list | tuple) else [example_inputs]
    arguments = map_nested(converted, list(given))
    require(
        any(isinstance(x, NDArray) for x in tensors(arguments)),
        f"example_inputs must be an array, or a tuple of the block's arguments, not {example_inputs!r:.60}",
    )
    return arguments


def ready_parameters(block: "Block", arguments: list[Any] | None) -> dict[str, Parameter]:
    """The parameters that have values, by name. Any that wait for their shapes get them from `arguments`."""
    params: dict[str, Parameter] = {}
    for param in every_parameter(block):
        require(params.setdefault(param.name, param) is param, f"two parameters are called {param.name!r}")
    if waiting := [name for name, param in params.items() if param._deferred_init]:
        if arguments is None:
            raise MXNetError(f"the shapes of {listed(waiting, 3)} are not known yet; give example_inputs")
        with autograd.pause():
            block(*arguments)
    empty = [name for name, param in params.items() if param._data is None and not param._deferred_init]
    require(not empty, f"{listed(empty, 3)} has no value; call the block's initialize or load_parameters")
    return {name: param for name, param in params.items() if param._data is not None}


def trace(block: "Block", example_inputs: Any) -> tuple[Graph, dict[str, NDArray], dict[str, NDArray | None]]:
    """The graph, its weights, and its inputs in the block's order, each with its example if there is one.

    Without examples it is the graph that the block has traced before.
    """
    inputs: dict[str, NDArray | None]
    if example_inputs is None:
        traced = getattr(block, "_cached_graph", ())
        if not traced:
            raise MXNetError(f"{block.name} has no graph yet; give example inputs, as in load(block, x)")
        params, graph = ready_parameters(block, None), traced[1].handle
        inputs = dict.fromkeys(variable.name for variable in traced[0])
    else:
        arguments = as_arguments(block, example_inputs)
        params = ready_parameters(block, arguments)
        graph, inputs = _on_symbols(block, arguments)
    names = {node.name for node in graph.variables}
    unknown = sorted(names - params.keys() - inputs.keys())
    require(not unknown, f"{block.name} reads {listed(unknown)}; a block in a list needs register_child")
    weights = {
        name: param._data[0] if param._stype == "default" else param._reduce()
        for name, param in params.items()
        if name in names and name not in inputs
    }
    return graph, weights, inputs


def _on_symbols(block: "Block", arguments: list[Any]) -> tuple[Graph, dict[str, NDArray | None]]:
    inputs: dict[str, NDArray | None] = {}
    names = iter(block._input_names(len(tensors(arguments))))

    def variable(x: Any) -> Any:
        if not isinstance(x, NDArray):
            return x
        name = next(names)
        inputs[name] = x
        return sym.var(name).as_np_ndarray() if x._is_numpy else sym.var(name)

    try:
        with autograd.pause(), NameManager():  # so that each trace gives the nodes the same names
            outputs, _ = _flatten(block(*map_nested(variable, arguments)), "output")
            return group([x for x in outputs if x is not None]).handle, inputs
    except (MXNetError, AttributeError, TypeError, AssertionError, NotImplementedError) as error:
        raise MXNetError(
            f"{block.name} cannot be traced into a graph: {error}. mxjax.functional(block) takes any block, "
            "also one that reads shapes or calls nd"
        ) from error
