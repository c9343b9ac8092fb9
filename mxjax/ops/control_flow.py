"""Loops and branches on `lax`.

`foreach`, `while_loop` and `cond` take Python functions. The operators that stand in MXNet's graphs
are built on them, and take `Subgraph`s with tables that say which array feeds which input.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, Protocol

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core import scopes
from mxjax._core.arrays import Array, Shape, real_dtype
from mxjax._core.errors import require
from mxjax._core.jax_compat import classic_scan_and_remat
from mxjax._core.kernels import varying
from mxjax._core.operator.attributes import Key, Settings
from mxjax._core.operator.registry import OPERATORS, operator
from mxjax._core.operator.rules import UNKNOWN, Rule, Slots, is_complete, tie

Kind = Literal["shapes", "dtypes"]
SUBGRAPH_COUNTS = {"_foreach": 1, "_while_loop": 2, "_cond": 3}


class Subgraph(Protocol):
    """A function of arrays that can also tell its shapes and dtypes. `graph/subgraphs.py` makes them."""

    input_count: int
    output_count: int
    state_positions: Sequence[int]
    has_host_step: bool

    def __call__(
        self, inputs: Sequence[Array], *, key: Array | None, training: bool
    ) -> tuple[list[Array], Mapping[int, Array]]:
        """The outputs, and the new value of each input whose state changed."""

    def needs_key(self, training: bool) -> bool:
        """Whether it draws random numbers in this mode."""

    def infer(self, kind: Kind, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """All that follows from what is known of the inputs' and outputs' shapes or dtypes."""


@classic_scan_and_remat()
def foreach(body: Callable[[Any, Any], tuple[Any, Any]], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Run `outputs, states = body(row, states)` on each row of `data`.

    This is `lax.scan` with MXNet's order of arguments and results. Data, outputs and states may each be any
    pytree of arrays.

    Args:
        body: The function of one step. It must keep the states' shapes and dtypes.
        data: Arrays of one length along axis 0.
        init_states: The states for the first step.

    Returns:
        The outputs stacked on axis 0, and the last states.

    Examples:
        >>> sums, total = ops.foreach(lambda x, s: (s + x, s + x), jnp.array([1.0, 2.0, 3.0]), jnp.zeros(()))
        >>> sums.tolist(), total.tolist()
        ([1.0, 3.0, 6.0], 6.0)
    """
    lengths = {jnp.shape(x)[:1] for x in jax.tree.leaves(data)}
    require(
        len(lengths) == 1 and () not in lengths, f"foreach needs data of one length, not {sorted(lengths)}"
    )
    if scopes.input_casts.value:
        row = jax.tree.map(lambda x: jax.ShapeDtypeStruct(jnp.shape(x)[1:], jnp.result_type(x)), data)
        init_states = _wide_enough(init_states, lambda states: jax.eval_shape(body, row, states)[1])

    def step(states: Any, row: Any) -> tuple[Any, Any]:
        outputs, new_states = body(row, states)
        return _widened(new_states, states), outputs

    states, outputs = varying.scan(step, init_states, data)
    return outputs, states


@classic_scan_and_remat()
def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., tuple[Any, Any]],
    loop_vars: Sequence[Any],
    max_iterations: int,
) -> tuple[Any, list[Any]]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)`, at most `max_iterations` times.

    Unlike `lax.while_loop`, it has a reverse-mode gradient.

    Args:
        cond: Gives an array of one element. The loop ends when that is zero.
        func: The function of one step. It must keep the variables' shapes and dtypes.
        loop_vars: The variables for the first step.
        max_iterations: The limit on the steps, a positive Python integer.

    Returns:
        The outputs stacked into `max_iterations` rows, with zeros past the last step, and the last
            `loop_vars`.

    Examples:
        >>> steps, (last,) = ops.while_loop(lambda x: x < 5, lambda x: (x, [2 * x]), [jnp.ones(())], 4)
        >>> steps.tolist(), last.tolist()
        ([1.0, 2.0, 4.0, 0.0], 8.0)
    """

    def step(variables: list[Any], _: Array) -> tuple[Any, list[Any]]:
        outputs, new_variables = func(*variables)
        return outputs, _widened(list(new_variables), variables)

    start = jax.tree.map(jnp.asarray, list(loop_vars))
    if scopes.input_casts.value:
        start = _wide_enough(start, lambda variables: list(jax.eval_shape(func, *variables)[1]))
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(lambda x: func(*x)[0], start))
    return _bounded_loop(lambda variables, _: cond(*variables), step, start, blank, max_iterations)


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """Give `then_func()` if `pred` is not zero, and otherwise `else_func()`.

    Both functions are traced, so `pred` may be a traced value.

    Args:
        pred: An array of one element.
        then_func, else_func: Functions without arguments, whose results agree in structure, shapes and
            dtypes.

    Returns:
        The chosen function's result.

    Examples:
        >>> ops.cond(jnp.array([0.0]), lambda: jnp.ones(2), lambda: jnp.zeros(2)).tolist()
        [0.0, 0.0]
    """
    if not scopes.input_casts.value:
        return varying.cond(_truth(pred), then_func, else_func)
    first, second = jax.eval_shape(then_func), jax.eval_shape(else_func)
    return varying.cond(
        _truth(pred), lambda: _widened(then_func(), second), lambda: _widened(else_func(), first)
    )


def _widened(tree: Any, other: Any) -> Any:
    """Under `amp.autocast`, `tree` with float32 for each half-precision array that is unlike its partner.

    The policy chooses the dtypes of a body's results, but `lax` wants them to agree. It reports what is left.
    """

    def widen(x: Any, partner: Any) -> Any:
        dtype = jnp.result_type(partner)
        differs = _is_half(x) and jnp.issubdtype(dtype, jnp.floating) and dtype != x.dtype
        return x.astype(jnp.promote_types(dtype, "float32")) if differs else x

    if not scopes.input_casts.value or len({jax.tree.structure(tree), jax.tree.structure(other)}) > 1:
        return tree
    return jax.tree.map(widen, tree, other)


def _wide_enough(states: Any, following: Callable[[Any], Any]) -> Any:
    """A loop's first states, widened until those that follow from them are no wider."""
    before = None
    while (halves := sum(map(_is_half, jax.tree.leaves(states)))) not in (0, before):
        states, before = _widened(states, following(states)), halves
    return states


def _is_half(x: Any) -> bool:
    return getattr(x, "dtype", None) in (jnp.float16, jnp.bfloat16)


def _truth(pred: Any) -> Array:
    require(jnp.size(pred) == 1, f"a condition must have one element, but has shape {jnp.shape(pred)}")
    return lax.stop_gradient(jnp.asarray(pred)).reshape(()) != 0


def _bounded_loop(
    test: Callable[[Any, Array], Any],
    step: Callable[[Any, Array], tuple[Any, Any]],
    start: Any,
    blank: Any,
    max_iterations: int,
) -> tuple[Any, Any]:
    """A scan whose steps do nothing once `test` has failed, since only a scan can be run backwards."""
    require(max_iterations > 0, f"max_iterations must be positive, not {max_iterations}")

    def body(index: Array, carried: tuple[Array, Any]) -> tuple[Any, Any]:
        running, state = carried
        running = running & _truth(test(state, index))
        outputs, state = varying.cond(running, lambda: step(state, index), lambda: (blank, state))
        return outputs, (running, state)

    outputs, (_, state) = foreach(body, jnp.arange(max_iterations, dtype="int32"), (jnp.array(True), start))
    return outputs, state


# A wiring lists, for each subgraph, the position of the node's input that feeds each of its inputs.


def foreach_wiring(settings: Settings) -> list[Sequence[int]]:
    order = [*settings["in_data_locs"], *settings["in_state_locs"], *settings["remain_locs"]]
    require(sorted(order) == list(range(len(order))), f"the locs must name each input once, but are {order}")
    return [[order.index(i) for i in range(len(order))]]


def while_wiring(settings: Settings) -> list[Sequence[int]]:
    return [settings["cond_input_locs"], settings["func_input_locs"]]


def cond_wiring(settings: Settings) -> list[Sequence[int]]:
    return [settings[f"{part}_input_locs"] for part in ("cond", "then", "else")]


def _written(subgraphs: Sequence[Subgraph], wiring: Sequence[Sequence[int]]) -> list[int]:
    """The node's inputs that hold the subgraphs' state, such as moving statistics."""
    return sorted({feeds[i] for part, feeds in zip(subgraphs, wiring) for i in part.state_positions})


def _facts(wire: Callable[[Settings], list[Sequence[int]]], rule: Callable[[Kind], Rule]) -> dict[str, Any]:
    def inputs(settings: Settings, count: int) -> list[str]:
        subgraphs, wiring = settings["subgraphs"], wire(settings)
        require(len(subgraphs) == len(wiring), f"needs {len(wiring)} subgraphs, but has {len(subgraphs)}")
        for i, (part, feeds) in enumerate(zip(subgraphs, wiring)):
            fits = len(feeds) == part.input_count and all(0 <= feed < count for feed in feeds)
            require(fits, f"subgraph {i} has {part.input_count} inputs, but is fed {feeds} of {count} arrays")
            needed = 1 if i == 0 and len(wiring) > 1 else settings["num_outputs"]
            require(
                part.output_count == needed, f"subgraph {i} has {part.output_count} outputs, not {needed}"
            )
        return [f"arg{i}" for i in range(count)]

    return {
        "count": "num_args",
        "amp": "unchanged",
        "inputs": inputs,
        "outputs": lambda settings: settings["num_outputs"],
        "state": lambda settings: _written(settings["subgraphs"], wire(settings)),
        "state_in_backward": True,
        "draws": lambda settings, training: any(part.needs_key(training) for part in settings["subgraphs"]),
        "host": lambda settings: any(part.has_host_step for part in settings["subgraphs"]),
        "shapes": rule("shapes"),
        "dtypes": rule("dtypes"),
    }


def _infer_through(
    kind: Kind,
    subgraph: Subgraph,
    inputs: Sequence[tuple[Slots, int, bool]],
    outputs: Sequence[tuple[Slots, int, bool]],
    rows: int = UNKNOWN,
) -> None:
    """Infer in a subgraph. A slot that is marked True stacks `rows` of what the subgraph sees."""

    def inner(slots: Slots, i: int, stacked: bool) -> Any:
        return slots[i][1:] or (1,) if stacked and kind == "shapes" and slots[i] else slots[i]

    found = subgraph.infer(kind, [inner(*slot) for slot in inputs], [inner(*slot) for slot in outputs])
    for (slots, i, stacked), value in zip((*inputs, *outputs), (*found[0], *found[1])):
        if not stacked or kind == "dtypes":
            slots[i] = value
        elif value is not None and len(slots[i] or ()) != 1:  # the rows of a vector have shape (1,)
            slots[i] = (rows, *value)


def _foreach_rule(kind: Kind) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        data, emitted = len(settings["in_data_locs"]), settings["num_out_data"]
        states = len(settings["in_state_locs"])
        require(data > 0, "needs data to iterate over")
        require(
            len(outputs) == emitted + states, f"has {states} states, but returns {len(outputs) - emitted}"
        )
        for i in range(states):
            tie((inputs, data + i), (outputs, emitted + i))
        stacks = [*inputs.values[:data], *outputs.values[:emitted]] if kind == "shapes" else []
        _infer_through(
            kind,
            settings["subgraphs"][0],
            [(inputs, i, i < data) for i in foreach_wiring(settings)[0]],
            [(outputs, i, i < emitted) for i in range(len(outputs))],
            rows=max((shape[0] for shape in stacks if shape), default=UNKNOWN),
        )

    return rule


def _while_rule(kind: Kind) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        (test, body), emitted = settings["subgraphs"], settings["num_out_data"]
        test_feeds, body_feeds = while_wiring(settings)
        variables = settings["func_var_locs"]
        fits = len(outputs) == emitted + len(variables) and all(0 <= i < len(body_feeds) for i in variables)
        require(fits, f"func_var_locs {variables} does not fit the body")
        for i, position in enumerate(variables):
            tie((inputs, body_feeds[position]), (outputs, emitted + i))
        _infer_condition(kind, test, inputs, test_feeds)
        _infer_through(
            kind,
            body,
            [(inputs, i, False) for i in body_feeds],
            [(outputs, i, i < emitted) for i in range(len(outputs))],
            rows=settings["max_iterations"],
        )

    return rule


def _cond_rule(kind: Kind) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        (test, *branches), (test_feeds, *wiring) = settings["subgraphs"], cond_wiring(settings)
        _infer_condition(kind, test, inputs, test_feeds)
        results = [(outputs, i, False) for i in range(len(outputs))]
        for branch, feeds in zip(branches, wiring):
            _infer_through(kind, branch, [(inputs, i, False) for i in feeds], results)

    return rule


def _infer_condition(kind: Kind, test: Subgraph, inputs: Slots, feeds: Sequence[int]) -> None:
    answer = Slots(["the condition"], [None])
    _infer_through(kind, test, [(inputs, i, False) for i in feeds], [(answer, 0, False)])


def _runner(
    subgraph: Subgraph, feeds: Sequence[int], data: Sequence[Array], key: Array | None, training: bool
) -> Callable[[dict[int, Array], Any], tuple[list[Array], dict[int, Array]]]:
    """The subgraph as a function of the node's inputs that change, by position, and of a step number."""

    def run(current: dict[int, Array], step: Any) -> tuple[list[Array], dict[int, Array]]:
        own_key = None if key is None else jax.random.fold_in(key, step)
        outputs, state = subgraph([current.get(i, data[i]) for i in feeds], key=own_key, training=training)
        return outputs, {feeds[i]: value for i, value in state.items()}

    return run


def _in_python_if_needed(subgraphs: Sequence[Subgraph]) -> AbstractContextManager[Any]:
    """A host step needs concrete arrays, which `lax` loops and branches give it while `jit` is off."""
    return jax.disable_jit() if any(part.has_host_step for part in subgraphs) else nullcontext()


@operator("_foreach", **_facts(foreach_wiring, _foreach_rule))
def _foreach(
    *data: Array,
    subgraphs: tuple[Subgraph, ...],
    num_outputs: int,
    num_out_data: int,
    in_state_locs: Shape,
    in_data_locs: Shape,
    remain_locs: Shape,
    key: Key | None = None,
    training: bool = False,
) -> tuple[Array, ...]:
    """Run a subgraph on each row of the data, carrying states from step to step.

    Args:
        *data: The arrays to iterate over along axis 0, then the first states, then the body's other inputs.
        subgraphs: The body alone, which gives a step's outputs and then the new states.
        num_outputs: The number of the body's results, states included.
        num_out_data: How many of those are outputs to stack.
        in_state_locs, in_data_locs, remain_locs: Where the states, the rows and the other arrays go among the
            body's inputs.
        key: A JAX random key, needed if a subgraph draws random numbers.
        training: The mode in which the subgraphs run.

    Returns:
        The outputs stacked on axis 0, the last states, and then any auxiliary states that the body updates.
    """
    wiring = foreach_wiring(
        {"in_data_locs": in_data_locs, "in_state_locs": in_state_locs, "remain_locs": remain_locs}
    )
    run, written = _runner(subgraphs[0], wiring[0], data, key, training), _written(subgraphs, wiring)
    states = range(len(in_data_locs), len(in_data_locs) + len(in_state_locs))

    def body(row: tuple[Array, Sequence[Array]], carried: dict[int, Array]) -> tuple[Any, Any]:
        step, elements = row
        outputs, changed = run({**carried, **dict(enumerate(map(jnp.atleast_1d, elements)))}, step)
        return outputs[:num_out_data], {**carried, **changed, **dict(zip(states, outputs[num_out_data:]))}

    rows = jnp.arange(data[0].shape[0], dtype="int32"), data[: len(in_data_locs)]
    with _in_python_if_needed(subgraphs):
        stacked, last = foreach(body, rows, {i: data[i] for i in (*states, *written)})
    return (*stacked, *(last[i] for i in (*states, *written)))


@operator("_while_loop", **_facts(while_wiring, _while_rule))
def _while_loop(
    *data: Array,
    subgraphs: tuple[Subgraph, ...],
    num_outputs: int,
    num_out_data: int,
    max_iterations: int,
    cond_input_locs: Shape,
    func_input_locs: Shape,
    func_var_locs: Shape,
    key: Key | None = None,
    training: bool = False,
) -> tuple[Array, ...]:
    """Run the second subgraph while the first holds, at most `max_iterations` times.

    Args:
        *data: All the arrays that the subgraphs read, with the loop variables' first values.
        subgraphs: The condition, and the body, which gives a step's outputs and then the new loop variables.
        num_outputs: The number of the body's results, loop variables included.
        num_out_data: How many of those are outputs to stack.
        max_iterations: The limit on the steps.
        cond_input_locs, func_input_locs: For each input of the condition and of the body, its position in
            `data`.
        func_var_locs: The positions of the loop variables among the body's inputs.
        key: A JAX random key, needed if a subgraph draws random numbers.
        training: The mode in which the subgraphs run.

    Returns:
        The outputs stacked into `max_iterations` rows, zero past the last step. The loop variables follow,
            and then any auxiliary states that the body updates.
    """
    wiring = cond_input_locs, func_input_locs
    test, run = (_runner(part, feeds, data, key, training) for part, feeds in zip(subgraphs, wiring))
    variables, written = [func_input_locs[i] for i in func_var_locs], _written(subgraphs, wiring)

    def step(carried: dict[int, Array], index: Array) -> tuple[Any, Any]:
        outputs, changed = run(carried, 2 * index + 1)
        return outputs[:num_out_data], {**carried, **changed, **dict(zip(variables, outputs[num_out_data:]))}

    fed, unknown = [data[i] for i in func_input_locs], [None] * num_outputs
    shapes = subgraphs[1].infer("shapes", [x.shape for x in fed], unknown)[1][:num_out_data]
    dtypes = subgraphs[1].infer("dtypes", [x.dtype.name for x in fed], unknown)[1]
    require(all(map(is_complete, shapes)), "the shape of each step's output must not depend on values")
    blank = [jnp.zeros(shape, real_dtype(dtype or "float32")) for shape, dtype in zip(shapes, dtypes)]
    start = {i: data[i] for i in (*variables, *written)}
    with _in_python_if_needed(subgraphs):
        stacked, last = _bounded_loop(lambda x, i: test(x, 2 * i)[0][0], step, start, blank, max_iterations)
    return (*stacked, *(last[i] for i in (*variables, *written)))


@operator("_cond", **_facts(cond_wiring, _cond_rule))
def _cond(
    *data: Array,
    subgraphs: tuple[Subgraph, ...],
    num_outputs: int,
    cond_input_locs: Shape,
    then_input_locs: Shape,
    else_input_locs: Shape,
    key: Key | None = None,
    training: bool = False,
) -> tuple[Array, ...]:
    """Run the second subgraph if the first gives a number that is not zero, and otherwise the third.

    Args:
        *data: All the arrays that the subgraphs read.
        subgraphs: The condition and the two branches, whose results agree in shapes and dtypes.
        num_outputs: The number of each branch's results.
        cond_input_locs, then_input_locs, else_input_locs: For each input of that subgraph, its position in
            `data`.
        key: A JAX random key, needed if a subgraph draws random numbers.
        training: The mode in which the subgraphs run.

    Returns:
        The chosen branch's results, and then any auxiliary states that the subgraphs update.
    """
    wiring = cond_input_locs, then_input_locs, else_input_locs
    runs = [_runner(part, feeds, data, key, training) for part, feeds in zip(subgraphs, wiring)]
    (answer,), state = runs[0]({}, 0)

    def branch(number: int) -> tuple[Array, ...]:
        outputs, changed = runs[number](state, number)
        return (*outputs, *(changed.get(i, state.get(i, data[i])) for i in _written(subgraphs, wiring)))

    with _in_python_if_needed(subgraphs):
        return cond(answer, lambda: branch(1), lambda: branch(2))


for _function in (foreach, while_loop, cond):  # `mxjax.ops` exports the functions that name an operator
    _function.operator = OPERATORS[f"_{_function.__name__}"]  # type: ignore[union-attr]
