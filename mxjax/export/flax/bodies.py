"""Write steps as statements: nest the short ones, and name the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mxjax.export.flax import names
from mxjax.export.flax.formatting import INDENT, WIDTH, flat, is_unformatted, literal, statement
from mxjax.export.flax.program import Member, Recurrence, Step, Value

_PASSING = ("x", "y", "z")
"""The names of values that are soon used up. Others are named after their nodes."""
_SOON, _MOST_UNPACKED, _DEEPEST = 3, 6, 3


def body(
    steps: Sequence[Step],
    inputs: Mapping[Value, str],
    outputs: Sequence[Value],
    attributes: Mapping[Member, str],
    taken: set[str],
    *,
    depth: int,
    is_model: bool = False,
) -> list[str]:
    """The lines of a function. The model's returns a list, and `taken` are the names that it must not use."""
    fields = ", ".join(f"{{{i}}}" for i in range(len(outputs)))
    result = Step((), f"[{fields}]" if is_model else fields, tuple(outputs), ())
    steps = [*steps, result]
    nested = _nestable(steps)
    while True:
        writer = _Writer(
            steps, nested, attributes, names.Scope({*taken, *inputs.values(), *_PASSING}), is_model
        )
        lines = writer.write(inputs, depth)
        if not writer.crowded:
            return lines
        nested = {value: step for value, step in nested.items() if value not in writer.crowded}


def _nestable(steps: Sequence[Step]) -> dict[Value, Step]:
    """The values that are written where they are used. A statement calls one layer at most."""
    uses = Counter(
        x for step in steps for i, x in enumerate(step.inputs) for _ in step.template.split(f"{{{i}}}")[1:]
    )
    producers = {
        step.outputs[0]: step for step in steps[:-1] if not step.unpacks and not isinstance(step, Recurrence)
    }
    nested, layers, depths = {}, dict[Step, int](), dict[Step, int]()
    latest: dict[Step, Step | None] = {}
    last_call = None
    for step in steps:
        layers[step], depths[step] = "{m0}(" in step.template, 1
        takes_expressions = isinstance(step, Recurrence) or step.role not in ("loop", "choice")
        for value in step.inputs if takes_expressions else ():
            inner = producers.get(value)
            if not inner or uses[value] > 1 or depths[inner] >= _DEEPEST + (step is steps[-1]):
                continue
            if inner.role in ("loop", "choice") and not (step is steps[-1] and step.template == "{0}"):
                continue
            is_late = layers[inner] and (latest[inner] is not last_call or len(step.inputs) > 2)
            is_chain = layers[step] and inner.role == "follower"
            is_loop = inner.role == "loop" and len(inner.inputs) > 1
            if layers[step] + layers[inner] <= 1 and not (is_late or is_chain or is_loop):
                nested[value] = inner
                layers[step] += layers[inner]
                depths[step] = max(depths[step], depths[inner] + 1)
        latest[step] = last_call = step if "{m0}(" in step.template else last_call
    return nested


class _Writer:
    def __init__(
        self,
        steps: Sequence[Step],
        nested: Mapping[Value, Step],
        attributes: Mapping[Member, str],
        scope: names.Scope,
        is_model: bool,
    ) -> None:
        self.nested, self.attributes, self.scope, self.is_model = nested, attributes, scope, is_model
        self.statements = [step for step in steps if not step.outputs or step.outputs[0] not in nested]
        self.last_read: dict[Value | None, int] = {
            x: i for i, step in enumerate(self.statements) for x in self._reads(step)
        }
        self.fan_out = Counter(x for step in self.statements if step.members for x in set(self._reads(step)))
        self.passing, self.counts = list(_PASSING), Counter[str]()
        self.names: dict[Value, str] = {}
        self.holders: dict[str, Value] = {}
        self.crowded: set[Value] = set()
        """Nested values that made a line too long."""

    def _reads(self, step: Step) -> list[Value]:
        return [y for x in step.inputs for y in (self._reads(self.nested[x]) if x in self.nested else [x])]

    def _operand(self, value: Value) -> str:
        return f"({self._expression(self.nested[value])})" if value in self.nested else self.names[value]

    def _expression(self, step: Step, *callee: str) -> str:
        operands = map(self._operand, step.inputs)
        members = callee or [f"self.{self.attributes[member]}" for member in step.members]
        constants = {key: f"({literal(value)})" for key, value in step.constants.items()}
        return step.template.format(*operands, **{f"m{i}": x for i, x in enumerate(members)}, **constants)

    def _name(self, value: Value, i: int, step: Step) -> str:
        """A name for a result of statement `i`: where possible, that of a value which it uses up."""
        if value not in self.last_read:
            return "_"
        reads, reader = self._reads(step), self.statements[self.last_read[value]]
        free = [x for x in self.passing if self.last_read.get(self.holders.get(x), 0) <= i]
        spent = [self.names[x] for x in reads if self.names[x] in free]
        is_listed = value in reader.inputs and len(reader.inputs) > (3 if reader.outputs else 1)
        is_kept = self.is_model and (self.last_read[value] - i > _SOON or is_listed)
        is_part = step.unpacks and value.name not in (step.name, ("output",)) and len(value.name) == 1
        is_block = step.role in ("block", "loop", "choice") and len(step.outputs) == len(step.members) == 1
        if not self.is_model and step.members and any(self.fan_out[x] > 2 for x in reads):
            own = self.attributes[step.members[0]]
            name = self.scope.add(own) if own.isalpha() else self._counted("branch")
            self.passing.append(name)
        elif len(step.outputs) > 2 and value.name == step.name:
            name = self._counted("state" if step.members else "part")
        elif free and not (is_kept or is_part or (step.role == "choice" and is_block and not spent)):
            name = min(
                spent if len(set(spent)) == 1 else free, key=lambda x: (x not in _PASSING, x not in spent, x)
            )
        elif is_block:
            name = self.scope.add(self.attributes[step.members[0]])
        else:
            name = self.scope.add_words(value.name if self.is_model else (names.stem(value.name[-1]),))
        self.holders[name], self.names[value] = value, name
        return name

    def _counted(self, word: str) -> str:
        self.counts[word] += 1
        return self.scope.add(f"{word}{self.counts[word]}")

    def write(self, inputs: Mapping[Value, str], depth: int) -> list[str]:
        self.names |= inputs
        self.holders |= {name: value for value, name in inputs.items()}
        lines = []
        for i, step in enumerate(self.statements):
            if isinstance(step, Recurrence):
                lines += self._recurrence(step, depth)
                continue
            if step.role == "loop" and len(step.inputs) > 1:
                lines += self._loop(step, i, depth)
                continue
            expression = self._expression(step)
            if len(step.outputs) > _MOST_UNPACKED:
                head = self.scope.add_words(step.name)
                self.names |= {value: f"{head}[{k}]" for k, value in enumerate(step.outputs)}
            else:
                head = ", ".join([self._name(value, i, step) for value in step.outputs])
                head = f"({head},)" if step.unpacks and len(step.outputs) == 1 else head
            own = statement(f"{head} = " if head else "return ", expression, depth)
            if len(own) > 1 or is_unformatted(own[0]):
                self._unnest(step, is_unformatted(own[0]))
            lines += own
        return lines

    def _unnest(self, step: Step, must: bool) -> None:
        """Give one nested value of a long statement a line of its own, or all those of a list."""
        is_bare = step.template == "{0}" and step.inputs[0] in self.nested
        inputs = self.nested[step.inputs[0]].inputs if is_bare else step.inputs
        nested = [x for x in inputs if x in self.nested] or list(step.inputs if must and is_bare else ())
        self.crowded.update(nested[:1] if len(inputs) < 4 else nested)

    def _recurrence(self, loop: Recurrence, depth: int) -> list[str]:
        assert loop.call and loop.pieces
        lines, indent = [], INDENT * depth
        for first, *others in loop.states:
            name = self.scope.add("state")
            lines += statement(f"{name} = ", self._operand(first), depth)
            self.names |= dict.fromkeys(others, name)
        for each, whole in loop.gathered:
            self.names[each] = self.names.get(each) or self.scope.add("output")
            self.names[whole] = self.scope.add("outputs")
            lines.append(f"{indent}{self.names[whole]} = []")
        pieces, piece = loop.pieces
        self.names[piece] = self.scope.add("piece")
        sequence = flat(self._operand(pieces) + "[::-1]" * loop.reverse)
        lines.append(f"{indent}for {self.names[piece]} in {sequence}:")
        if len(lines[-1]) > WIDTH or any(map(is_unformatted, lines)):
            self.crowded.update(x for x in loop.inputs if x in self.nested)
        head = ", ".join(self.names.get(value, "_") for value in loop.call.outputs)
        lines += statement(f"{head} = ", self._expression(loop.call), depth + 1)
        return lines + [f"{indent}{INDENT}{self.names[x]}.append({self.names[y]})" for y, x in loop.gathered]

    def _loop(self, step: Step, i: int, depth: int) -> list[str]:
        start, name = self.names[step.inputs[0]], self._name(step.outputs[0], i - 1, step)
        if self.last_read[step.inputs[0]] == i and start in _PASSING:
            self.holders.pop(name)
            name = self.names[step.outputs[0]] = start
            self.holders[name] = step.outputs[0]
        self.names[step.inputs[0]], item = name, self.scope.add("layer")
        lines = statement(f"{name} = ", start, depth) if name != start else []
        lines.append(f"{INDENT * depth}for {item} in self.{self.attributes[step.members[0]]}:")
        lines += statement(f"{name} = ", self._expression(step, item), depth + 1)
        self.names[step.inputs[0]] = start
        return lines
