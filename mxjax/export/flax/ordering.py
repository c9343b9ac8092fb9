"""Order steps as a person would, so that each block of a network is one unbroken run of them."""

from collections.abc import Sequence

from mxjax.export.flax.program import Step, Value


def in_reading_order(steps: Sequence[Step], outputs: Sequence[Value]) -> list[Step]:
    """The steps that the outputs need. Those that serve only one later step come right before it.

    That is a walk of the post-dominator tree. What many steps read, such as a mask, is made early.
    """
    end = len(steps)
    readers: dict[Value, list[int]] = {value: [end] for value in outputs}
    parents: dict[int, int] = {}
    for i, step in reversed(list(enumerate(steps))):
        users = {user for value in step.outputs for user in readers.get(value, ())}
        if not users:
            continue
        parent = users.pop()
        for other in users:
            while parent != other:  # a step's post-dominators all come after it
                parent, other = (parents[parent], other) if parent < other else (parent, parents[other])
        parents[i] = end if step.role == "start" else parent
        for value in step.inputs:
            readers.setdefault(value, []).append(i)

    children: dict[int, list[int]] = {i: [] for i in (*parents, end)}
    sizes = dict.fromkeys(children, 1)
    for i in sorted(parents):
        children[parents[i]].append(i)
        sizes[parents[i]] += sizes[i]
    producers = {value: i for i in parents for value in steps[i].outputs}

    depths: dict[int, int] = {}
    has_layers = {i: bool(steps[i].members) for i in parents}
    for i in sorted(parents):
        depths[i] = 1 + max((depths[producers[x]] for x in steps[i].inputs if x in producers), default=0)
        has_layers[parents[i]] = has_layers.get(parents[i]) or has_layers[i]

    def rank(i: int) -> tuple[bool, bool, float, int]:
        """Plain operands come last, the deepest first. An LSTM's last step then matches the others."""
        is_trunk = sizes[i] > 8 and 3 * sizes[i] > 2 * sizes[parents[i]]
        is_operand = {reader for x in steps[i].outputs for reader in readers.get(x, ())} == {parents[i]}
        is_plain = (
            is_operand and not has_layers[i] and parents[i] < end and len(steps[parents[i]].inputs) == 2
        )
        return steps[i].role != "start", not is_trunk, 1 / depths[i] if is_plain else 0, i

    # A step that is wanted early waits for its siblings, if it turns out to need them.
    order: dict[int, None] = {}
    pending = [(end, False)]
    while pending:
        i, is_open = pending.pop()
        if i in order:
            continue
        if not is_open:
            pending += [(i, True), *((x, False) for x in sorted(children[i], key=rank, reverse=True))]
        elif i < end:
            needed = [producers[x] for x in steps[i].inputs if x in producers and producers[x] not in order]
            pending += [(i, True), *((x, False) for x in reversed(needed))] if needed else []
            order |= {} if needed else {i: None}
    ordered = [steps[i] for i in order]
    for i in order:
        if len(readers[steps[i].outputs[0]] if len(steps[i].outputs) == 1 else ()) > 2:
            _hoist(ordered, steps[i], sizes[i])
    return ordered


def _hoist(steps: list[Step], last: Step, count: int) -> None:
    """Move the `count` steps up to `last` to where their inputs are ready, unless they call a layer."""
    stop = start = steps.index(last) + 1
    moved = steps[max(stop - count, 0) : stop]
    needed = {value for step in moved for value in step.inputs}
    if not any(step.members for step in moved):
        start -= len(moved)
        while start and needed.isdisjoint(steps[start - 1].outputs):
            start -= 1
        steps[start:stop] = moved + steps[start : stop - len(moved)]
