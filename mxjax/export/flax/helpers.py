"""Definitions that exported modules copy, each only where it is used. mxjax itself never imports them.

Lines stay within 88 columns, and long calls end with a comma, so that any formatter leaves them alone.
"""

# mypy: disable-error-code="var-annotated"

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx


class PReLU(nnx.Module):
    """A leaky ReLU that learns a slope for each channel."""

    def __init__(self, features: int):
        self.slope = nnx.Param(jnp.full(features, 0.25))

    def __call__(self, x: jax.Array) -> jax.Array:
        return jnp.where(x > 0, x, self.slope[...] * x)


class Recurrent(nnx.Module):
    """One direction of a recurrent layer, on inputs of shape (steps, batch, features).

    It returns each step's output, and then the last state.
    """

    gates, states = 1, 1

    def __init__(
        self,
        in_features: int,
        features: int,
        *,
        reverse: bool = False,
        rngs: nnx.Rngs,
    ):
        self.i2h = nnx.Linear(in_features, self.gates * features, rngs=rngs)
        self.h2h = nnx.Linear(features, self.gates * features, rngs=rngs)
        self.features, self.reverse = features, reverse

    def step(self, drive: jax.Array, *state: jax.Array) -> tuple:
        raise NotImplementedError

    def __call__(self, x: jax.Array, *state: jax.Array) -> tuple:
        def advance(state: tuple, drive: jax.Array) -> tuple:
            state = self.step(drive, *state)
            return state, state[0]

        x = self.i2h(x)
        zeros = jnp.zeros((x.shape[1], self.features), x.dtype)
        state = state or (zeros,) * self.states
        state, outputs = jax.lax.scan(advance, state, x, reverse=self.reverse)
        return outputs, *state


class LSTM(Recurrent):
    gates, states = 4, 2

    def step(self, drive: jax.Array, *state: jax.Array) -> tuple:
        hidden, cell = state
        admit, forget, new, emit = jnp.split(drive + self.h2h(hidden), 4, axis=-1)
        cell = nnx.sigmoid(forget) * cell + nnx.sigmoid(admit) * jnp.tanh(new)
        return nnx.sigmoid(emit) * jnp.tanh(cell), cell


class GRU(Recurrent):
    gates = 3

    def step(self, drive: jax.Array, *state: jax.Array) -> tuple:
        (hidden,) = state
        x_reset, x_update, x_new = jnp.split(drive, 3, axis=-1)
        h_reset, h_update, h_new = jnp.split(self.h2h(hidden), 3, axis=-1)
        new = jnp.tanh(x_new + nnx.sigmoid(x_reset + h_reset) * h_new)
        return (new + nnx.sigmoid(x_update + h_update) * (hidden - new),)


class TanhRNN(Recurrent):
    def step(self, drive: jax.Array, *state: jax.Array) -> tuple:
        return (jnp.tanh(drive + self.h2h(state[0])),)


class ReluRNN(Recurrent):
    def step(self, drive: jax.Array, *state: jax.Array) -> tuple:
        return (nnx.relu(drive + self.h2h(state[0])),)


class Mode(nnx.Module):
    """Follows `train()` and `eval()`, and holds random keys, for `mxjax.ops`."""

    def __init__(self, *, rngs: nnx.Rngs):
        self.deterministic = False
        self.key = rngs.dropout.fork()

    @property
    def training(self) -> bool:
        return not self.deterministic


def with_state(operator: Callable, count: int, *inputs: Any, **options: Any) -> tuple:
    """Give an operator's `count` outputs, and store its further results as state."""
    arrays = [x[...] if isinstance(x, nnx.Variable) else x for x in inputs]
    results = jax.tree.leaves(operator(*arrays, **options))
    variables = [x for x in inputs if isinstance(x, nnx.Variable)]
    for variable, value in zip(variables, results[count:], strict=False):
        variable[...] = value
    return tuple(results[:count])


def scan(body: Callable, rows: list, states: list, *rest: jax.Array) -> tuple:
    """Call `body` on each row. It gives outputs, which are stacked, and new states."""
    graph, variables = nnx.split(body)

    def advance(carry: tuple, row: list) -> tuple:
        step = nnx.merge(graph, carry[0], copy=True)
        results = jax.tree.leaves(step(*row, *carry[1], *rest))
        count = len(results) - len(states)
        return (nnx.state(step), results[count:]), results[:count]

    (variables, states), outputs = jax.lax.scan(advance, (variables, states), rows)
    nnx.update(body, variables)
    return *outputs, *states


def repeat_while(
    test: Callable,
    body: Callable,
    limit: int,
    states: list,
    *rest: jax.Array,
) -> tuple:
    """Call `body` while `test` holds. Zeros pad its outputs to `limit` rows."""
    graph, variables = nnx.split(body)

    def run(variables: Any, states: list) -> tuple:
        step = nnx.merge(graph, variables, copy=True)
        results = jax.tree.leaves(step(*states, *rest))
        count = len(results) - len(states)
        return (nnx.state(step), results[count:]), results[:count]

    def advance(carry: tuple, _: None) -> tuple:
        goes_on = test(*carry[1], *rest).reshape(()) != 0
        return jax.lax.cond(goes_on, run, lambda *same: (same, blank), *carry)

    start = (variables, states)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(run, *start)[1])
    (variables, states), outputs = jax.lax.scan(advance, start, length=limit)
    nnx.update(body, variables)
    return *outputs, *states


def branch(test: Callable, first: Callable, second: Callable, *inputs: Any) -> list:
    """Call `first` if `test` holds, and otherwise `second`."""
    return nnx.cond(
        test(*inputs).reshape(()) != 0,
        lambda chosen, _: jax.tree.leaves(chosen(*inputs)),
        lambda _, chosen: jax.tree.leaves(chosen(*inputs)),
        first,
        second,
    )


def channel_shuffle(x: jax.Array, groups: int) -> jax.Array:
    """Interleave the channels of `groups` equal groups."""
    return x.reshape(*x.shape[:-1], groups, -1).swapaxes(-1, -2).reshape(x.shape)


def upsample(x: jax.Array, scale: int) -> jax.Array:
    """Repeat each pixel `scale` times along the height and the width."""
    return x.repeat(scale, axis=1).repeat(scale, axis=2)


def resize(x: jax.Array, size: tuple, align_corners: bool = True) -> jax.Array:
    """Interpolate the height and the width linearly, without antialiasing."""
    for axis, new in enumerate(size, start=1):
        old, steps = x.shape[axis], jnp.arange(new)
        if align_corners or new == 1:
            position = steps * (old - 1) / max(new - 1, 1)
        else:
            position = jnp.maximum((steps + 0.5) * old / new - 0.5, 0)
        low = position.astype(int)
        share = (position - low).astype(x.dtype).reshape(-1, *[1] * (3 - axis))
        above = jnp.take(x, low + 1, axis, mode="clip")
        x = (1 - share) * jnp.take(x, low, axis) + share * above
    return x


def adaptive_avg_pool(x: jax.Array, size: tuple) -> jax.Array:
    """Average the height and the width down to `size`. Windows may overlap."""
    for axis, new in enumerate(size, start=1):
        old, steps = x.shape[axis], jnp.arange(new)
        pixels = jnp.arange(old)[:, None]
        inside = (pixels >= steps * old // new) & (pixels * new < (steps + 1) * old)
        shares = (inside / inside.sum(0)).astype(x.dtype)
        x = (x.swapaxes(axis, -1) @ shares).swapaxes(axis, -1)
    return x


def local_response_norm(
    x: jax.Array,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 2.0,
) -> jax.Array:
    """Divide by a power of the mean square over `size` neighbouring channels."""
    squares = nnx.avg_pool(jnp.square(x)[..., None], (size,), padding="SAME")
    return x / (k + alpha * squares[..., 0]) ** beta


def l2_normalize(x: jax.Array, axis: Any, epsilon: float = 1e-10) -> jax.Array:
    return x / jnp.sqrt(jnp.square(x).sum(axis, keepdims=True) + epsilon)


def masked_softmax(x: jax.Array, lengths: jax.Array) -> jax.Array:
    """A softmax over the first `lengths` elements of the last axis. The rest are 0."""
    valid = jnp.arange(x.shape[-1]) < lengths.reshape(*x.shape[:-1], 1)
    return valid * nnx.softmax(jnp.where(valid, x, jnp.finfo(x.dtype).min))


def split_heads(x: jax.Array, heads: int, parts: int) -> jax.Array:
    """(steps, batch, heads * parts * width) as (parts, batch * heads, steps, width)."""
    return x.reshape(x.shape[0], x.shape[1] * heads, parts, -1).transpose(2, 1, 0, 3)


def attention_scores(queries: jax.Array, keys: jax.Array) -> jax.Array:
    return queries @ keys.mT / keys.shape[-1] ** 0.5


def attend(weights: jax.Array, values: jax.Array, heads: int) -> jax.Array:
    """Weigh the values, and join the heads: (steps, batch, heads * width)."""
    x = (weights @ values).swapaxes(0, 1)
    return x.reshape(x.shape[0], -1, heads * x.shape[-1])


def mask_steps(
    x: jax.Array,
    lengths: jax.Array,
    axis: int = 0,
    value: float = 0,
) -> jax.Array:
    """Fill the steps past each length. Time is `axis`, which is 0 or 1."""
    valid = jnp.arange(x.shape[axis])[:, None] < lengths.astype(int)
    valid = jnp.expand_dims(valid.swapaxes(0, axis), range(2, x.ndim))
    return jnp.where(valid, x, value)


def last_step(x: jax.Array, lengths: jax.Array) -> jax.Array:
    """The last step of each sequence in (steps, batch, ...)."""
    return x[(lengths.astype(int) - 1).clip(0, len(x) - 1), jnp.arange(x.shape[1])]


def reverse_steps(x: jax.Array, lengths: jax.Array) -> jax.Array:
    """Reverse each sequence in (steps, batch, ...), and leave its padding in place."""
    steps, lengths = jnp.arange(len(x))[:, None], lengths.astype(int).clip(0, len(x))
    sources = jnp.where(steps < lengths, lengths - 1 - steps, steps)
    return x[sources, jnp.arange(x.shape[1])]


def pick(x: jax.Array, index: jax.Array, axis: int) -> jax.Array:
    """Take one element along `axis` at each position of the other axes."""
    index = jnp.expand_dims(index.astype(int).clip(0, x.shape[axis] - 1), axis)
    return jnp.take_along_axis(x, index, axis).squeeze(axis)


def depth_to_space(x: jax.Array, size: int) -> jax.Array:
    """Spread the channels over square blocks of pixels."""
    batch, height, width, _ = x.shape
    x = x.reshape(batch, height, width, size, size, -1).swapaxes(2, 3)
    return x.reshape(batch, height * size, width * size, -1)


def space_to_depth(x: jax.Array, size: int) -> jax.Array:
    """Gather square blocks of pixels into channels."""
    batch, rows, columns = x.shape[0], x.shape[1] // size, x.shape[2] // size
    x = x.reshape(batch, rows, size, columns, size, -1).swapaxes(2, 3)
    return x.reshape(batch, rows, columns, -1)
