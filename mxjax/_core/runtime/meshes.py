"""Running a graph under a mesh with `Explicit` axes.

There JAX wants a sharding spelled out for many a reshape, gather and product. Operators know nothing
of meshes, so the compiler chooses inside the graph, and only the results' shardings are stated.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec, auto_axes


def on_any_mesh(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function that gives a `Result`, to be traced by `jax.jit`. New state is replicated."""

    @functools.wraps(function)
    def wrapped(*arguments: Any) -> Any:
        types = [jax.typeof(x) for x in jax.tree.leaves(arguments)]
        split = [x for x in types if any(x.sharding.spec)]
        if not split:
            return function(*arguments)
        mesh = split[0].sharding.mesh
        whole, axes = NamedSharding(mesh, PartitionSpec()), mesh.explicit_axes
        result = jax.eval_shape(auto_axes(function, axes=axes, out_sharding=whole), *arguments)
        outputs = jax.tree.map(lambda x: NamedSharding(mesh, _like_inputs(x.shape, split)), result.outputs)
        shardings = result._replace(outputs=outputs, updates=dict.fromkeys(result.updates, whole))
        return auto_axes(function, axes=axes, out_sharding=shardings)(*arguments)

    return wrapped


def _like_inputs(shape: Sequence[int], inputs: Sequence[Any]) -> PartitionSpec:
    """Split the first axis that is as long as a split axis of an input, as the batch axis is."""
    for position, length in enumerate(shape):
        for x in inputs:
            for own, axes in zip(x.shape, x.sharding.spec):
                if axes and own == length:
                    return PartitionSpec(*[None] * position, axes)
    return PartitionSpec()
