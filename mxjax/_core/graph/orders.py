"""The orders in which MXNet visits a graph's nodes, or the calls on its tape. Nothing here recurses."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def depth_first(roots: Sequence[T], children: Callable[[T], Sequence[T]]) -> list[T]:
    """Each node after its children, which go from left to right."""
    order: list[T] = []
    seen: set[T] = set()
    stack = [(node, False) for node in reversed(roots)]
    while stack:
        node, children_done = stack.pop()
        if children_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend([(child, False) for child in reversed(children(node))])
    return order


def backward_order(nodes: Sequence[T], inputs: Callable[[T], Iterable[Any]], wanted: Container[T]) -> list[T]:
    """The nodes that the gradients of the `wanted` leaves pass through, as MXNet's backward pass runs them.

    `nodes` are in `depth_first` order, and each input begins with a node and the number of its output.
    The order shows only in the statistics of a BatchNorm that is applied more than once.
    """
    readers: dict[T, list[tuple[int, T]]] = {node: [] for node in nodes}
    for node in reversed(nodes):
        for source, output, *_ in inputs(node):
            readers[source].append((output, node))
    leaves = [node for node in nodes if node in wanted]
    return depth_first(leaves, lambda node: [x for _, x in sorted(readers[node], key=lambda pair: pair[0])])
