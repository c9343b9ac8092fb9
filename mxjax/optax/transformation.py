"""What all the optimizers share: the step count, the rate and decay of each weight, and the pytrees."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, wide_float
from mxjax._core.errors import MXNetError, import_extra, listed, require, suggestion
from mxjax._core.operator.attributes import Scalar
from mxjax._core.optimizers.recipes import Common, Update
from mxjax._core.sparse.arrays import CSR, Sparse, dense_of
from mxjax._core.sparse.base import over_batches
from mxjax._core.sparse.sampling import values_at
from mxjax.loader import Model

if TYPE_CHECKING:
    import optax
else:
    optax = import_extra("optax", "flax")

__all__ = ["Options", "State", "multipliers"]

Rate = Scalar | Callable[[Array], Any]
"""A learning rate, or an Optax schedule."""
Transformation: TypeAlias = optax.GradientTransformation


class Options(TypedDict, total=False):
    """The keywords that every optimizer takes, as MXNet's `Optimizer` does.

    A parameter's name is its innermost dict key. Every parameter decays, unless `wd_mult` spares it;
    `multipliers` gives `Module`'s choice. Each optimizer's `update` needs the parameters as its third
    argument.

    Examples:
        >>> import mxjax.optax
        >>> optimizer = mxjax.optax.sgd(0.1, clip_gradient=1.0, lr_mult={"w": 2.0})
        >>> params, grads = {"w": jnp.array([1.0, 1.0])}, {"w": jnp.array([1.0, -2.0])}
        >>> updates, state = optimizer.update(grads, optimizer.init(params), params)
        >>> print(np.asarray(params["w"] + updates["w"]).round(3))
        [0.8 1.2]
    """

    wd: Scalar
    """Weight decay, 0 by default."""
    rescale_grad: Scalar
    """A factor on the gradient, such as 1 / batch size."""
    clip_gradient: Scalar | None
    """A bound on each element of the rescaled gradient. None and 0 mean no bound."""
    lr_mult: Mapping[str, float]
    """Factors on the learning rate, by parameter name."""
    wd_mult: Mapping[str, float]
    """Factors on `wd`, by parameter name."""
    begin_num_update: int
    """The number of steps that were taken before."""


class State(NamedTuple):
    """The steps taken, and one pytree like the parameters for each state of the operator.

    An optimizer's `init` makes it, and each `update` returns a new one. The slots of 16-bit weights are
    float32.

    Examples:
        >>> import mxjax.optax
        >>> state = mxjax.optax.adam().init({"w": jnp.ones(3)})
        >>> int(state.steps), [slot["w"].shape for slot in state.slots]
        (0, [(3,), (3,)])
    """

    steps: Array
    slots: tuple[Any, ...]


def rate_at(rate: Rate, steps: Array) -> Any:
    return rate(steps) if callable(rate) else rate


def transformation(
    recipe: Callable[[Common], Update],
    slots: int,
    rate: Rate,
    options: Options,
    slot_shape: Callable[[Array], Sequence[int]] = jnp.shape,
) -> Transformation:
    """Apply a recipe to each weight of a pytree. Its rules keep `slots` states.

    Of a sparse weight, only the stored values are trained and have a state.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise MXNetError(
            f"unknown option {listed(sorted(unknown))}; all take {listed(Options.__annotations__)}"
        )
    lr_mult, wd_mult = options.get("lr_mult", {}), options.get("wd_mult", {})
    rescale_grad, clip = options.get("rescale_grad", 1.0), options.get("clip_gradient")

    def init(params: Any) -> State:
        is_csr = any(isinstance(x, CSR) for x in jax.tree.leaves(params, _is_sparse))
        require(
            slot_shape is jnp.shape or not is_csr, "an optimizer that works row by row takes no CSR weight"
        )
        params = _stored_values(params, params)
        names = _names(params)
        for name in (*lr_mult, *wd_mult):
            require(
                name in names, f"a multiplier names the unknown parameter {name!r}{suggestion(name, names)}"
            )

        def zeros(x: Array) -> Array:
            return jnp.zeros_like(x, wide_float(x.dtype), shape=slot_shape(x))

        steps = jnp.asarray(options.get("begin_num_update", 0), "int32")
        return State(steps, tuple(jax.tree.map(zeros, params) for _ in range(slots)))

    def update(grads: Any, state: State, params: Any = None) -> tuple[Any, State]:
        require(params is not None, "MXNet's optimizers need the weights: call update(grads, state, params)")
        tree: Any
        given, grads, params = params, _stored_values(params, grads), _stored_values(params, params)
        weights, tree = jax.tree.flatten(params)
        lr, t = rate_at(rate, state.steps), state.steps + 1
        rows = []
        for name, weight, grad, *states in zip(
            _names(params), weights, *map(tree.flatten_up_to, (grads, *state.slots))
        ):
            wide = wide_float(weight.dtype)
            weight, grad = weight.astype(wide), grad.astype(wide)
            own_lr, wd = lr * lr_mult.get(name, 1), options.get("wd", 0.0) * wd_mult.get(name, 1)
            new = weight
            if lr_mult.get(name, 1):  # FTRL and FTML divide by the rate, so a weight without one is left out
                rule, numbers = recipe(
                    Common(name, t.astype(wide), own_lr, wd, rescale_grad, clip, slots > 0)
                )
                grad = grad if hasattr(rule, "operator") else dense_of(grad)  # only operators have lazy forms
                new, *states = jax.tree.leaves(_compiled(rule)(weight, grad, *states, **numbers))
            rows.append((new - weight, *states))
        updates, *new_slots = (tree.unflatten([row[i] for row in rows]) for i in range(1 + slots))
        updates = jax.tree.map(_stored_like, given, updates, is_leaf=_is_sparse)
        return updates, State(t, tuple(new_slots))

    return optax.GradientTransformation(init, update)


def _is_sparse(node: Any) -> bool:
    return isinstance(node, Sparse)


def _has_positions(weight: Sparse) -> bool:
    """What `optax.masked` passes on for a sparse weight has only values."""
    return all(x is not None for x in weight._pattern) and hasattr(weight.values, "shape")


def _stored_values(params: Any, tree: Any) -> Any:
    """`tree`, with its values at the stored positions of each sparse weight in that weight's place."""

    def stored(weight: Any, array: Any) -> Any:
        if not _is_sparse(weight):
            return array
        if array is weight or not _has_positions(weight):
            return array.values
        at_weight = over_batches(values_at, array, weight, dense_rank=weight.ndim - len(weight.batch_shape))
        return weight._holding(at_weight).values

    return jax.tree.map(stored, params, tree, is_leaf=_is_sparse)


def _stored_like(weight: Any, values: Any) -> Any:
    if not _is_sparse(weight):
        return values
    return weight._new(values, weight._pattern, weight.shape, len(weight.batch_shape))


_compiled = functools.cache(jax.jit)
"""Weights of one shape are traced once. AdaGrad's operator also takes a decay only under `jit`."""


def _names(params: Any) -> list[str]:
    """Each leaf's innermost dict key, which is MXNet's name in `Model.params` and in an NNX module alike."""
    paths = [path for path, _ in jax.tree.leaves_with_path(params)]
    keys = [[str(part.key) for part in path if isinstance(part, jax.tree_util.DictKey)] for path in paths]
    return [own[-1] if own else "" for own in keys]


def multipliers(model: Model, params: Any = None) -> Options:
    """The `lr_mult` and `wd_mult` with which MXNet's `Module` would train `model`.

    They come from the variables' attributes. Without one, only a `_weight` or a `_gamma` decays.

    Args:
        model: A `Model`, as `mxjax.load` gives.
        params: A pytree to whose leaves they are limited, such as the weights that are not frozen.

    Returns:
        Keywords for any optimizer here, as in `sgd(0.1, wd=1e-4, **multipliers(model))`.

    Examples:
        >>> import mxjax.optax
        >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
        >>> weights = {"fc_weight": nd.ones((1, 2)), "fc_bias": nd.zeros(1)}
        >>> mx.model.save_checkpoint("net", 0, net, weights, {})
        >>> mxjax.optax.multipliers(mx.load("net-symbol.json", "net-0000.params"))["wd_mult"]
        {'fc_weight': 1.0, 'fc_bias': 0.0}
    """
    chosen = model.params.keys() & (model.params if params is None else _names(params))
    attrs = {node.name: node.attrs for node in model.graph.variables if node.name in chosen}
    return {
        "lr_mult": {name: float(own.get("__lr_mult__", 1)) for name, own in attrs.items()},
        "wd_mult": {
            name: float(own.get("__wd_mult__", name.endswith(("_weight", "_gamma"))))
            for name, own in attrs.items()
        },
    }
