"""A `Model` as a Flax NNX module, and the way back."""

import fnmatch
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

import jax

from mxjax._core.arrays import Array
from mxjax._core.errors import import_extra, require, suggestion
from mxjax._core.sparse.arrays import dense_of
from mxjax.amp import LossScaler, keep_if_finite
from mxjax.loader import Model

if TYPE_CHECKING:
    from flax import nnx
else:
    nnx = import_extra("flax.nnx", "flax")

__all__ = ["from_model", "Module", "Frozen", "scaled_update"]


class Frozen(nnx.Variable):
    """A weight that does not change. It is no `nnx.Param`, so it gets no gradient and no optimizer state."""


class Module(nnx.Module):
    """A model whose `params` and `state` are NNX variables, under MXNet's names. `from_model` makes one.

    It predicts until `train()` turns on dropout and batch statistics, and again after `eval()`.
    """

    def __init__(self, model: Model, *, rngs: nnx.Rngs | None = None, freeze: Iterable[str] = ()) -> None:
        require(isinstance(model, Model), f"needs a Model, not {type(model).__name__}; use mxjax.load")
        frozen = _matching(freeze, [*model.params, *model.state])

        def variables(arrays: dict[str, Array], kind: type[nnx.Variable]) -> nnx.Dict:
            # A copy, so that donating the module's buffers to a training step leaves the model whole.
            return nnx.Dict(
                {
                    name: Frozen(_copied(x)) if name in frozen else kind(dense_of(x).copy())
                    for name, x in arrays.items()
                }
            )

        self.params = variables(model.params, nnx.Param)
        self.state = variables(model.state, nnx.BatchStat)
        self.rngs = (
            (nnx.Rngs(0) if rngs is None else rngs)["dropout"].fork() if model.graph.takes_key else None
        )
        self.deterministic = self.use_running_average = True  # the flags that Flax's own layers have
        self._model = model
        self._always_draws = model.graph.needs_key(training=False)

    def __call__(self, /, *arrays: Any, **inputs: Any) -> list[Array]:
        """The list of outputs. Inputs go by name or in order, as for the model."""
        require(
            self.deterministic == self.use_running_average,
            "an MXNet graph has one mode for dropout and statistics, so deterministic and "
            "use_running_average must agree; use train() or eval()",
        )
        model, training = self._model, not self.deterministic
        key = self.rngs() if self.rngs is not None and (training or self._always_draws) else None
        params, state, inputs = _values(self.params), _values(self.state), model._named(arrays, inputs)
        outputs, state = model.apply(params, state, inputs, training=training, key=key)
        for name, variable in self.state.items() if training else ():
            if not isinstance(variable, Frozen):
                variable.set_value(state[name])
        return outputs

    def set_view(self, deterministic: bool | None = None, use_running_average: bool | None = None) -> None:
        """Take the mode from `nnx.view`."""
        if deterministic is not None:
            self.deterministic = deterministic
        if use_running_average is not None:
            self.use_running_average = use_running_average

    def to_model(self) -> Model:
        """The model with a copy of the module's present weights. Its `save` writes an MXNet checkpoint."""
        params, state = _copied((_values(self.params), _values(self.state)))
        return self._model.replace(params=params, state=state)


def from_model(model: Model, *, rngs: nnx.Rngs | None = None, freeze: Iterable[str] = ()) -> Module:
    """A Flax module that is called like `model`, and starts in prediction mode.

    Dropout and samplers draw from the `dropout` stream of `rngs`, which is `nnx.Rngs(0)` by default.
    `freeze` holds names, or patterns such as `"conv*"`, of the weights and statistics to keep as they are.
    A sparse weight becomes dense, so that all of it can learn, unless it is frozen.
    """
    return Module(model, rngs=rngs, freeze=freeze)


def scaled_update(
    module: nnx.Module,
    optimizer: nnx.Optimizer,
    scaler: LossScaler,
    loss: Callable[..., Any],
    *args: Any,
    has_aux: bool = False,
) -> tuple[Any, LossScaler]:
    """Take one step down `loss(module, *args)` with loss scaling. Returns that result and the next scaler.

    If the gradients overflow, the weights, the moving statistics and the optimizer stay as they were.
    """
    learned = nnx.Not(nnx.RngState)
    before = jax.tree.map(lambda x: x, nnx.state((module, optimizer), learned))

    def transform(function: Callable[..., Any], has_aux: bool) -> Any:
        return nnx.value_and_grad(function, argnums=nnx.DiffState(0, optimizer.wrt), has_aux=has_aux)

    result, grads = scaler.value_and_grad(loss, has_aux=has_aux, transform=transform)(module, *args)
    optimizer.update(module, grads)
    nnx.update((module, optimizer), keep_if_finite(grads, nnx.state((module, optimizer), learned), before))
    return result, scaler.adjust(grads)


def _copied(tree: Any) -> Any:
    return jax.tree.map(lambda x: x.copy(), tree)


def _values(variables: nnx.Dict) -> dict[str, Array]:
    return {name: variable.get_value() for name, variable in variables.items()}


def _matching(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = {name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)}
        require(matches, f"freeze: no weight matches {pattern!r}{suggestion(pattern, names)}")
        found |= matches
    return found
