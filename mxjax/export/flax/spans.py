"""Find the runs of steps that are alike: the same kinds of step, wired in the same way."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mxjax.export.flax.program import Member, Step, Value, members_of

_LONGEST, _MOST_INPUTS, _MOST_OUTPUTS = 80, 7, 6


@dataclass
class Span:
    """The steps from `start` to just before `stop`."""

    start: int
    stop: int
    inputs: tuple[Value, ...]
    outputs: tuple[tuple[int, int], ...]
    """Each by its step, counted from `start`, and its position there."""
    is_closed: bool
    """One array comes in and forks, and only at the end is there one again: a residual block, say."""
    absent: frozenset[int] = frozenset()
    """The steps of its pattern that it lacks."""


@dataclass
class Pattern:
    """Spans that one definition can stand for. The first has every step."""

    spans: list[Span]
    bypasses: dict[int, Value] = field(default_factory=dict)
    """For each step that some spans lack, the first span's value that then takes its place."""

    @property
    def size(self) -> int:
        return self.spans[0].stop - self.spans[0].start


class Index:
    """All the spans of some steps that could be a block, by what they compute."""

    def __init__(self, steps: list[Step], outputs: Sequence[Value]) -> None:
        self.steps = steps
        self.reads = Counter([*outputs, *(value for step in steps for value in step.inputs)])
        self.calls = Counter(member for step in steps for member in step.members)
        self._last_read = {value: i for i, step in enumerate(steps) for value in step.inputs}
        self._last_read |= dict.fromkeys(outputs, len(steps))
        self._forms: dict[object, int] = {}
        self.cuts = self._cuts()
        self.ends = self._ends()
        self.spans: dict[int, list[Span]] = {}
        for start in range(len(steps)):
            for form, span in self._starting_at(start) if self.cuts[start] else ():
                self.spans.setdefault(form, []).append(span)

    def follows(self, i: int) -> bool:
        """Whether step `i` takes the one result of the step before it, which nothing else reads."""
        before = self.steps[i - 1].outputs if 0 < i < len(self.steps) else ()
        return len(before) == 1 and self.steps[i].inputs == before and self.reads[before[0]] == 1

    def _cuts(self) -> list[bool]:
        """Whether a block may begin at each step.

        A norm and an activation go with the layer before them, or else, as in ResNet v2, with the one after.
        """
        cuts, leads = [True] * (len(self.steps) + 1), False
        for i, step in enumerate(self.steps):
            follows = self.follows(i)
            after_layer = follows and self.steps[i - 1].role in ("layer", "depthwise")
            cuts[i] = not (
                follows and (step.role in ("follower", "trailer") or (step.role == "norm" and after_layer))
            )
            reads_lead = leads and self.steps[i - 1].outputs[0] in step.inputs
            leads = (step.role == "norm" and not after_layer) or (leads and not cuts[i])
            cuts[i] &= not (reads_lead and step.role in ("layer", "depthwise"))
        return cuts

    def _ends(self) -> list[bool]:
        """Whether a block may end before each step: also before a trailer, never after a depthwise layer."""
        ends, is_depthwise = list(self.cuts), False
        for i, step in enumerate(self.steps):
            ends[i] = (ends[i] or step.role == "trailer") and not (is_depthwise and step.role == "layer")
            is_depthwise = step.role == "depthwise" or (is_depthwise and not self.cuts[i])
        return ends

    def _forms_of(self, steps: Sequence[Step]) -> Iterator[tuple[int, list[Value]]]:
        """For each prefix, a number that is the same for all like it, and the values that it takes."""
        form, inputs, numbers = -1, list[Value](), dict[object, int]()
        for step in steps:
            inputs += [x for x in step.inputs if x not in numbers]
            wiring = [
                numbers.setdefault(x, len(numbers)) for x in (*step.inputs, *step.members, *step.outputs)
            ]
            form = self._forms.setdefault((form, step.kind, step.role, *wiring), len(self._forms))
            yield form, inputs

    def _starting_at(self, start: int) -> Iterator[tuple[int, Span]]:
        steps = self.steps[start : start + _LONGEST]
        live: dict[Value, tuple[int, int]] = {}
        unread: dict[Value, int] = {}
        has_waist = has_join = False
        for n, (step, (form, inputs)) in enumerate(zip(steps, self._forms_of(steps))):
            if step.role in ("loop", "start") or len(inputs) > _MOST_INPUTS or len(step.outputs) > 4:
                return
            stop = start + n + 1
            has_waist &= not (inputs and inputs[0] in step.inputs)
            has_join |= len(step.inputs) > 1
            for value in step.inputs:
                if self._last_read[value] < stop:
                    live.pop(value, None)
                if value in unread:
                    unread = {x: i for x, i in unread.items() if i != unread[value]}
            is_connected = not unread
            unread |= dict.fromkeys(step.outputs, n)
            live |= {x: (n, k) for k, x in enumerate(step.outputs) if x in self._last_read}
            if self.ends[stop] and n and is_connected and inputs and len(live) <= _MOST_OUTPUTS:
                is_closed = len(inputs) == len(live) == 1 and has_join and not has_waist
                yield form, Span(start, stop, tuple(inputs), tuple(live.values()), is_closed)
            has_waist |= self.ends[stop] and len(live) == 1

    def variants(self, full: Span) -> Pattern:
        """The spans like a closed one, and those that lack a step or two, such as a shortcut's layer."""
        steps = self.steps[full.start : full.stop]
        options = [(i, x) for i, step in enumerate(steps) for x in self._bypasses(i, steps, full.inputs[0])]
        pattern, weighted = Pattern([]), sum(bool(step.members) for step in steps)
        choices = (x for count in (0, 1, 2) for x in itertools.combinations(options, count))
        for choice in choices if len(steps) <= 24 else [()]:
            bypasses = dict(choice)
            is_consistent = all(pattern.bypasses.get(i, x) is x for i, x in choice)
            if len(bypasses) < len(choice) or not is_consistent or (choice and weighted < 3):
                continue
            *_, (form, _) = self._forms_of(_without(steps, bypasses))
            found = [
                dataclasses.replace(span, absent=frozenset(bypasses))
                for span in self.spans.get(form, ())
                if [k for _, k in span.outputs] == [full.outputs[0][1]] and len(span.inputs) == 1
            ]
            found.sort(key=lambda span: span.start != full.start)
            if added := self.apart(found, pattern.spans):
                pattern.spans += added
                pattern.bypasses |= bypasses
        return pattern

    def _bypasses(self, i: int, steps: Sequence[Step], given: Value) -> list[Value]:
        """What could stand in for step `i` of a closed span, in a block that lacks it."""
        step = steps[i]
        if step.role == "add" and i == len(steps) - 1 and given in step.inputs:
            return [x for x in step.inputs if x is not given]
        if not step.members or len(step.inputs) != 1 or len(step.outputs) != 1:
            return []
        is_shortcut = self.reads[step.inputs[0]] > 1 and any(
            x.role == "add" and step.outputs[0] in x.inputs for x in steps
        )
        if is_shortcut:
            return list(dict.fromkeys([step.inputs[0], given]))
        return [step.inputs[0]] if step.role == "block" else []

    def apart(self, spans: Sequence[Span], taken: Sequence[Span] = ()) -> list[Span]:
        """Those that overlap neither an earlier one nor one of `taken`."""
        used, kept = {i for span in taken for i in range(span.start, span.stop)}, []
        for span in spans:
            if used.isdisjoint(range(span.start, span.stop)):
                used.update(range(span.start, span.stop))
                kept.append(span)
        return kept

    def owners(self, spans: Sequence[Span]) -> list[Span]:
        """Those that can own their members: what else calls these is a span with the very same ones."""
        groups: dict[tuple[Member, ...], list[Span]] = {}
        for span in spans:
            groups.setdefault(tuple(members_of(self.steps[span.start : span.stop])), []).append(span)
        valid: set[int] = set()
        for members, group in groups.items():
            parts = [self.steps[span.start : span.stop] for span in group]
            calls = Counter(member for part in parts for step in part for member in step.members)
            settings = {
                (span.absent, *(step.settings() for step in part)) for span, part in zip(group, parts)
            }
            if not members or (len(settings) == 1 and all(calls[x] == self.calls[x] for x in members)):
                valid.update(span.start for span in group)
        return [span for span in spans if span.start in valid]


def _without(steps: Sequence[Step], bypasses: dict[int, Value]) -> list[Step]:
    replaced: dict[Value, Value] = {}
    kept = []
    for i, step in enumerate(steps):
        if i in bypasses:
            replaced[step.outputs[0]] = replaced.get(bypasses[i], bypasses[i])
        else:
            kept.append(dataclasses.replace(step, inputs=tuple(replaced.get(x, x) for x in step.inputs)))
    return kept
