"""Roll an unrolled recurrent network up again: one cell, called on each piece of a split, becomes a loop."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from mxjax.export.flax.program import Recurrence, Step, Value


def roll(steps: list[Step], outputs: Sequence[Value]) -> list[Step]:
    runs = [list(run) for _, run in itertools.groupby(steps, lambda x: (x.members, x.kind, x.settings()))]
    for run in runs:
        if len(run) > 2 and run[0].role == "block" and all(step in steps for step in run):
            steps = _rolled(steps, outputs, run) or steps
    return steps


def _rolled(steps: list[Step], outputs: Sequence[Value], run: list[Step]) -> list[Step] | None:
    """None unless each input is a piece, a state or the same for all, and each output a state or gathered."""
    taken, given = list(zip(*(x.inputs for x in run))), list(zip(*(x.outputs for x in run)))
    call, others = run[0], [step for step in steps if step not in run]
    read = {*outputs, *(value for step in others for value in step.inputs)}
    loop = Recurrence(call.name, "", (), (), call.members, role="loop")
    changes, items = {step: list[Step]() for step in run}, list[Value]()
    for column in taken:
        items.append(column[0] if len(set(column)) == 1 else Value(()))
        split = next((step for step in others if column in (step.outputs, step.outputs[::-1])), None)
        result = next((x for x in given if x[:-1] == column[1:]), None)
        if split and not loop.pieces:
            own = dataclasses.replace(split, outputs=(Value(("pieces",)),), unpacks=False)
            loop.pieces, loop.reverse = (own.outputs[0], items[-1]), column != split.outputs
            changes[call] = [own, loop]
            changes[split] = [] if read.isdisjoint(column) else [split]
        elif result and all(result[0] is not state[2] for state in loop.states):
            loop.states.append((column[0], items[-1], result[0], result[-1]))
        elif len(set(column)) > 1:
            return None
    for column in given:
        readers = [step for step in others if not set(column[:-1]).isdisjoint(step.inputs)]
        is_state = any(column[0] is state[2] for state in loop.states)
        if not set(column[:-1]).isdisjoint(outputs) or len(readers) > 1:
            return None
        if readers:
            loop.gathered.append((column[0], Value(("outputs",))))
            gathering = _gathering(readers[0], column, loop.gathered[-1][1])
            if not gathering:
                return None
            changes[readers[0]] = [gathering]
        is_needed = any(column[-1] in step.inputs for step in others if step not in readers)
        if not is_state and (is_needed or column[-1] in outputs):
            return None
    if not loop.pieces:
        return None
    loop.call = dataclasses.replace(call, inputs=tuple(items))
    once = [loop.pieces[0], *(state[0] for state in loop.states)]
    repeated = [column[0] for column in taken if len(set(column)) == 1]
    loop.inputs = tuple(dict.fromkeys([*once, *repeated]))
    loop.template = "".join(f"{{{loop.inputs.index(x)}}}" for x in (*once, *repeated, *repeated))
    loop.outputs = (*(state[3] for state in loop.states), *(whole for _, whole in loop.gathered))
    return [new for step in steps for new in changes.get(step, [step])]


def _gathering(step: Step, column: tuple[Value, ...], whole: Value) -> Step | None:
    """A step that joins exactly these values, as one that takes their list."""
    template, count = re.subn(r"\[\{0\}(, \{\d+\})*\]", "{0}", step.template)
    if count != 1 or step.inputs not in (column, column[::-1]) or step.template.count("{") != len(column):
        return None
    template = template if step.inputs == column else template.replace("{0}", "{0}[::-1]")
    return dataclasses.replace(step, template=template, inputs=(whole,))
