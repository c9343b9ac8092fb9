"""`foreach`, `while_loop` and `cond` on symbols: each calls its bodies once, and makes them subgraphs."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mxjax._core.frontend.nesting import flatten, spread
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find
from mxjax.attribute import AttrScope
from mxjax.symbol.composition import compose
from mxjax.symbol.symbol import Symbol, var

__all__ = ["cond", "foreach", "while_loop"]

_TAG = "__subgraph_name__"
Feed = int | Entry
"""What an input of a subgraph stands for: the body's parameter with that number, or an entry from outside."""


def foreach(body: Callable[..., Any], data: Any, init_states: Any, name: str = "foreach") -> tuple[Any, Any]:
    """Run `outputs, states = body(row, states)` on each row of `data`.

    Returns the outputs stacked on axis 0, and the last states. Each may be a symbol or nested lists of them.
    """
    (rows, nest_rows), (states, nest_states) = _entries(data, "data"), _entries(init_states, "init_states")
    with _scope(name) as tag:
        parameters = _parameters([*rows, *states])
        outputs, new_states = body(nest_rows(parameters[: len(rows)]), nest_states(parameters[len(rows) :]))
        outputs, nest_outputs = _entries(outputs, "the body's outputs")
        new_states, nest_states = _entries(new_states, "the body's states")
        if len(new_states) != len(states):
            raise AssertionError(f"the body takes {len(states)} states, but returns {len(new_states)}")
        subgraph, feeds = _cut(tag, parameters, [*outputs, *new_states])
    if any(i not in feeds for i in range(len(parameters))):
        raise AssertionError("the body of foreach must use each of its data and states")
    locs = [feeds.index(i) for i in range(len(parameters))]
    captured = {i: feed for i, feed in enumerate(feeds) if isinstance(feed, Entry)}
    results = _node(
        "_foreach",
        [subgraph],
        [*rows, *states, *captured.values()],
        num_out_data=len(outputs),
        in_data_locs=locs[: len(rows)],
        in_state_locs=locs[len(rows) :],
        remain_locs=list(captured),
    )
    return nest_outputs(results[: len(outputs)]), nest_states(results[len(outputs) :])


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)`, at most `max_iterations` times.

    Returns the outputs stacked into `max_iterations` rows, zero past the last step, and the last `loop_vars`.
    """
    if max_iterations is None:
        raise ValueError("while_loop needs max_iterations")
    variables, nest = _entries(loop_vars, "loop_vars")
    if not variables:
        raise ValueError("while_loop needs at least one loop variable")

    with _scope(f"{name}_cond") as tag:
        parameters = _parameters(variables)
        test, test_feeds = _cut(tag, parameters, _entries(spread(cond, nest(parameters)), "the condition")[0])
    with _scope(f"{name}_func") as tag:
        parameters = _parameters(variables)
        outputs, updated = spread(func, nest(parameters))
        outputs, nest_outputs = _entries(outputs, "func's outputs")
        updated = _entries(updated, "func's loop_vars")[0]
        if len(updated) != len(variables):
            raise ValueError(f"func takes {len(variables)} loop variables, but returns {len(updated)}")
        body, body_feeds = _cut(tag, parameters, [*outputs, *updated])
    for i in range(len(variables)):
        if i not in body_feeds:
            raise ValueError(f"func must use each loop variable, but does not use number {i}")
    feeds = list(dict.fromkeys([*test_feeds, *body_feeds]))
    results = _node(
        "_while_loop",
        [test, body],
        [feed if isinstance(feed, Entry) else variables[feed] for feed in feeds],
        max_iterations=int(max_iterations),
        num_out_data=len(outputs),
        cond_input_locs=list(map(feeds.index, test_feeds)),
        func_input_locs=list(map(feeds.index, body_feeds)),
        func_var_locs=list(map(body_feeds.index, range(len(variables)))),
    )
    return nest_outputs(results[: len(outputs)]), nest(results[len(outputs) :])


def cond(pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond") -> Any:
    """The result of `then_func()` if the one item of `pred` is not zero, and otherwise of `else_func()`."""
    subgraphs, wiring = [], {}
    for part, scope, function in (
        ("cond", "pred", lambda: pred),
        ("then", "then", then_func),
        ("else", "else", else_func),
    ):
        with _scope(f"{name}_{scope}") as tag:
            outputs, nest = _entries(function(), f"the result of {scope}")
            subgraph, wiring[f"{part}_input_locs"] = _cut(tag, [], outputs)
            subgraphs.append(subgraph)
    counts = [len(subgraph.outputs) for subgraph in subgraphs]
    if counts[0] != 1 or counts[1] != counts[2]:
        raise ValueError(f"cond needs one pred, and as many outputs from each branch, but they have {counts}")
    feeds = list(dict.fromkeys(feed for part in wiring.values() for feed in part if isinstance(feed, Entry)))
    position: dict[Feed, int] = {feed: i for i, feed in enumerate(feeds)}
    locs = {key: [position[feed] for feed in part] for key, part in wiring.items()}
    return nest(_node("_cond", subgraphs, feeds, **locs))


def _entries(nested: Any, role: str) -> tuple[list[Entry], Callable[[Sequence[Symbol]], Any]]:
    """The entries in nested lists of symbols, and a function that nests as many symbols likewise."""

    def ungroup(item: Any) -> Any:
        if isinstance(item, Symbol):
            return item if len(item) == 1 else list(item)
        return list(map(ungroup, item)) if isinstance(item, list | tuple) else item

    symbols, nest = flatten(ungroup(nested), Symbol, role)
    return [symbol.handle.outputs[0] for symbol in symbols], nest


@contextmanager
def _scope(name: str) -> Iterator[str]:
    """Mark the nodes that a body creates with a name that no other body has."""
    outer = AttrScope.current.get(None).get(_TAG)
    name = f"{outer}${name}" if outer else name
    tag = f"{name}{AttrScope._subgraph_names[name]}"
    AttrScope._subgraph_names[name] += 1
    with AttrScope(**{_TAG: tag}):
        yield tag


def _parameters(entries: Sequence[Entry]) -> list[Symbol]:
    return [var(f"{node.name}-{output}") for node, output in entries]


def _cut(tag: str, parameters: Sequence[Symbol], outputs: Sequence[Entry]) -> tuple[Graph, list[Feed]]:
    """The body as a graph of its own, and what each of its variables stands for."""
    feeds: dict[Node, Feed] = {symbol.handle.outputs[0].node: i for i, symbol in enumerate(parameters)}
    inside = {node: node for node in feeds}
    stand_ins: dict[Entry, Node] = {}

    def within(entry: Entry) -> Entry:
        if entry.node in inside:
            return Entry(inside[entry.node], entry.output)
        if entry not in stand_ins:
            stand_ins[entry] = Node(entry.name)
            feeds[stand_ins[entry]] = entry
        return Entry(stand_ins[entry])

    for node in Graph(tuple(outputs)).nodes:
        if node.operator and (node.attrs.get(_TAG) == tag or any(e.node in inside for e in node.inputs)):
            inside[node] = dataclasses.replace(node, inputs=tuple(map(within, node.inputs)))
    heads: list[Entry] = []
    for entry in map(within, outputs):
        if entry in heads or not entry.node.operator:  # MXNet needs each output to be an array of its own
            (entry,) = compose(find("identity"), "identity", [Graph((entry,))], {}, {}).outputs
        heads.append(entry)
    graph = Graph(tuple(heads))
    return graph, [feeds[node] for node in graph.variables]


def _node(name: str, subgraphs: Sequence[Graph], inputs: Sequence[Entry], **attrs: Any) -> list[Symbol]:
    graphs = [*subgraphs, *(Graph((entry,)) for entry in inputs)]
    return list(
        Symbol(compose(find(name), name, graphs, {}, {"num_outputs": len(subgraphs[-1].outputs), **attrs}))
    )
