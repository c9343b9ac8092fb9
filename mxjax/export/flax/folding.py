"""Fold repeated steps into classes and functions, and runs of one class into loops.

Smaller blocks come first: a convolution with its norm, then whatever forks and joins again, from the inside
out, then any other run of steps whose repetition saves lines. Names play no part in finding them.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from mxjax.export.flax import names
from mxjax.export.flax.defining import Definitions
from mxjax.export.flax.program import Constructor, Member, Step, Value, members_of
from mxjax.export.flax.rolling import roll
from mxjax.export.flax.spans import Index, Pattern, Span

SEQUENTIAL = Constructor("nnx.Sequential", takes_rngs=False)
LIST = Constructor("nnx.List", takes_rngs=False)
_MOST_ROUNDS = 40


def fold(steps: list[Step], outputs: Sequence[Value], definitions: Definitions) -> list[Step]:
    for find in (_unit, _closed_block, _any_block):
        for _ in range(_MOST_ROUNDS):
            if find is _any_block:
                steps = _with_loops(steps, outputs, least=2, roles=("block",), is_final=False)
            pattern = find(Index(steps, outputs))
            if not pattern:
                break
            calls = definitions.define(steps, pattern, is_unit=find is _unit)
            for span, call in sorted(zip(pattern.spans, calls), key=lambda pair: -pair[0].start):
                steps = [*steps[: span.start], call, *steps[span.stop :]]
    steps = _with_loops(roll(steps, outputs), outputs, least=2, roles=("block",))
    return _with_loops(steps, outputs, least=4, roles=("layer", "depthwise"))


def _unit(index: Index) -> Pattern | None:
    """A layer and its norm. The activation joins them if they all have one."""
    steps = index.steps
    starts = [
        i
        for i, (layer, norm) in enumerate(itertools.pairwise(steps))
        if layer.role in ("layer", "depthwise") and norm.role == "norm" and index.follows(i + 1)
        if len(layer.inputs) == len(layer.members) == 1 and not layer.members[0].constructor.is_block
    ]
    size = 2 + all(index.follows(i + 2) and steps[i + 2].role == "follower" for i in starts)
    groups: dict[object, list[Span]] = {}
    for i in starts:
        span = Span(i, i + size, steps[i].inputs, ((size - 1, 0),), False)
        groups.setdefault(tuple(step.kind for step in steps[i : i + size]), []).append(span)
    spans = max(map(index.owners, groups.values()), key=len, default=[])
    return Pattern(spans) if len(spans) >= 4 else None


def _closed_block(index: Index) -> Pattern | None:
    """Of the repeated blocks with no other inside them, the one that covers the most."""
    patterns = []
    for spans in index.spans.values():
        if closed := index.owners(index.apart([span for span in spans if span.is_closed])):
            full = closed[0]
            pattern = index.variants(full)
            pattern.spans = index.owners(pattern.spans)
            layers = len(members_of(index.steps[full.start : full.stop]))
            is_whole = any(span.start == full.start for span in pattern.spans)
            if (
                is_whole
                and len(pattern.spans) >= (2 if layers else 4)
                and (layers > 1 or (not layers and pattern.size > 2))
            ):
                patterns.append(pattern)

    def holds(outer: Pattern, inner: Pattern) -> bool:
        big = outer.spans[0]
        return any(
            big.start <= x.start and x.stop <= big.stop and x.is_closed and x.stop - x.start < outer.size
            for x in inner.spans
        )

    def is_detail(inner: Pattern) -> bool:
        """It occurs once in a larger block and nowhere else, and is neither a gate nor an activation."""
        steps = index.steps[inner.spans[0].start : inner.spans[0].stop]
        peers = (x for x in patterns if len(x.spans) == len(inner.spans) and x.size <= 40)
        return bool(members_of(steps)) and steps[0].role != "mean" and any(holds(x, inner) for x in peers)

    patterns = [x for x in patterns if not is_detail(x)]
    innermost = [x for x in patterns if not any(holds(x, other) for other in patterns)]
    best = max(innermost, key=lambda x: sum(span.stop - span.start for span in x.spans), default=None)
    return best and _with_stem(index, best)


def _with_stem(index: Index, pattern: Pattern) -> Pattern:
    """Branches that are concatenated take in a layer that always feeds them alone, as in SqueezeNet."""
    first = pattern.spans[0]
    if pattern.bypasses or all(step.role != "concat" for step in index.steps[first.start : first.stop]):
        return pattern
    stops = {span.stop for span in pattern.spans}
    for spans in index.spans.values():
        longer = [x for x in spans if x.stop in stops and len(x.inputs) == len(x.outputs) == 1]
        if len(longer) == len(stops) and 0 < longer[0].stop - longer[0].start - pattern.size <= 2:
            is_layer = index.steps[longer[0].start].role == "layer"
            if is_layer and len(index.owners(index.apart(longer))) == len(stops):
                return Pattern(longer)
    return pattern


def _any_block(index: Index) -> Pattern | None:
    """The repeated span that saves the most lines, if any saves a few."""
    best, most = None, 3.0
    for spans in index.spans.values():
        steps = index.steps[spans[0].start : spans[0].stop]
        if len(spans) < 2 or _saving(index, spans) <= most or _is_periodic(index, steps):
            continue
        counts = Counter(span.outputs for span in spans)
        outputs = max(counts, key=lambda x: (counts[x], len(x)))
        spans = index.owners(index.apart([span for span in spans if set(span.outputs) <= set(outputs)]))
        if len(spans) > 1 and (saving := _saving(index, spans)) > most:
            best, most = Pattern([dataclasses.replace(span, outputs=outputs) for span in spans]), saving
    return best


def _saving(index: Index, spans: Sequence[Span]) -> float:
    """In lines, roughly: a layer is made and called, and other steps often share a line."""
    steps = index.steps[spans[0].start : spans[0].stop]
    size = sum(2 if step.members else 0.6 for step in steps)
    call, wire, heading = (2, 0.4, 8) if any(step.members for step in steps) else (1, 0.1, 3)
    if any(index.calls[member] > 2 for step in steps for member in step.members):
        call, wire = 1, 0  # a recurrent cell, whose calls may become a loop
    wires = len(spans[0].inputs) + len(spans[0].outputs) - 2
    in_loops = len({span.start for span in spans} & {span.stop for span in spans}) * (call - 1)
    return len(spans) * (size - call - wire * wires) + in_loops - size - heading


def _is_periodic(index: Index, steps: Sequence[Step]) -> bool:
    """Such steps are better written as a loop, or as several of a smaller block."""
    kinds = [(step.kind, step.role, *(x for x in step.members if index.calls[x] > 2)) for step in steps]
    return any(kinds[period:] == kinds[:-period] for period in range(1, len(kinds) // 2 + 1))


def _with_loops(
    steps: list[Step], outputs: Sequence[Value], least: int, roles: Sequence[str], is_final: bool = True
) -> list[Step]:
    """Until the last time, blocks that take turns are left alone, as each round may become a block."""
    index, runs = Index(steps, outputs), list[list[Step]]()

    def is_instance(step: Step) -> bool:
        is_own = len(step.members) == len(step.outputs) == 1 and index.calls[step.members[0]] == 1
        return is_own and step.role in roles and step.members[0].constructor.is_block

    for step in steps:
        before = runs[-1][-1] if runs else None
        continues = (
            before
            and is_instance(before)
            and is_instance(step)
            and (step.kind == before.kind or len(step.inputs) == len(before.inputs) == 1)
            and step.inputs == (*before.outputs, *before.inputs[1:])
            and index.reads[before.outputs[0]] == 1
        )
        runs[-1:] = [[*runs[-1], step]] if continues else [*runs[-1:], [step]]

    def is_loop(run: list[Step]) -> bool:
        takes_turns = len({step.kind for step in run}) > 1 and _is_periodic(index, run)
        return len(run) >= least and (is_final or not takes_turns)

    stages = (stage for run in runs for stage in (_stages(run) if is_loop(run) else [[x] for x in run]))
    return [_loop(stage) if len(stage) > 1 else stage[0] for stage in stages]


def _stages(run: list[Step]) -> Iterator[list[Step]]:
    """Cut a run where its names do, or else before each block with a stride."""
    depth = len(names.common_prefix([step.name for step in run]))
    strided = [step.members[0].arguments.get("strides", 1) != 1 for step in run]
    for keys in ([step.name[depth:-1][:1] for step in run], list(itertools.accumulate(strided))):
        groups = [
            [step for step, _ in group] for _, group in itertools.groupby(zip(run, keys), lambda x: x[1])
        ]
        if 1 < len(groups) <= len(run) / 2 and run[0].role == "block":
            return iter(groups)
    return iter([run])


def _loop(run: list[Step]) -> Step:
    first, items = run[0], tuple(step.members[0] for step in run)
    scopes = [step.name[:-1] for step in run if len(step.name) > 1]
    name = (names.common_prefix(scopes) if 2 * len(scopes) > len(run) else ()) or ("stage",)
    if len(first.inputs) == 1:
        member = Member(name, SEQUENTIAL, {}, {f"layers.{i}": x for i, x in enumerate(items)}, items)
    else:
        member = Member(("layers",), LIST, {}, {str(i): x for i, x in enumerate(items)}, items)
    return Step(name, first.template, first.inputs, run[-1].outputs, (member,), role="loop")
