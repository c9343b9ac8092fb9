"""Make one class or function of spans that are alike. What differs between them becomes its arguments."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mxjax.export.flax import names
from mxjax.export.flax.formatting import Code, literal
from mxjax.export.flax.program import (
    Constructor,
    Definition,
    Member,
    Parameter,
    Role,
    Step,
    Value,
    members_of,
)
from mxjax.export.flax.spans import Pattern, Span

_ABSENT: Any = object()
_FEATURES = ("features", "num_embeddings", "feature_group_count")
_LENGTHS = ("start", "stop", "size", "num_filter")
_RATIOS = [
    ("{}", 1, 1),
    *((f"{n} * {{}}", n, 1) for n in (2, 3, 4, 6, 8)),
    *((f"{{}} // {n}", 1, n) for n in (2, 4, 8, 16)),
]
_CONTAINERS = ("stage", "layer", "layers", "features", "hybridsequential", "sequential", "down")
_SHORTER = {
    "squeeze_excite": "se",
    "residual_block": "block",
    "separable_block": "block",
    "mixed_block": "mixed",
}
_LAYER_WORDS = {"BatchNorm": "norm", "InstanceNorm": "norm", "ConvTranspose": "deconv"}


@dataclass
class _Arguments:
    """The parameters of a definition, each with its value in every instance."""

    scope: names.Scope
    columns: dict[str, list[Any]] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)

    def express(self, wish: str, column: Sequence[Any], usual: Any = _ABSENT) -> Any:
        """The value if all instances share it, and otherwise code in terms of the parameters."""
        known = [x for x in column if x is not _ABSENT]
        if len(set(map(literal, known))) == 1:
            return known[0]
        is_width = any(part in wish for part in _FEATURES)
        if is_width or wish.startswith(_LENGTHS):
            if width := self._width(column):
                return width
        elif wish == "shape" and len(set(map(len, known))) == 1 and len(known) == len(column):
            return tuple(self.express("features", lengths) for lengths in zip(*column))
        for name, values in self.columns.items():
            if name.startswith(wish) and _agree(column, values, lambda x: x):
                return Code(name)
        for name, values in self.columns.items() if wish == "padding" else ():
            if name.startswith("kernel_size") and _agree(column, values, _half):
                return Code(f"[size // 2 for size in {name}]")
        return Code(self.add(wish, column, usual, positional=is_width or wish == "kernel_size"))

    def _width(self, column: Sequence[Any]) -> Code | None:
        """A number of features that is a parameter, or a small multiple or part of one."""
        widths = {name: x for name, x in self.columns.items() if any(part in name for part in _FEATURES)}
        for text, times, parts in _RATIOS:
            for name, values in widths.items():
                if all(x is _ABSENT or x == y * times // parts for x, y in zip(column, values)):
                    return Code(text.format(name))
        return None

    def add(self, wish: str, column: Sequence[Any], usual: Any = _ABSENT, positional: bool = False) -> str:
        name, known = self.scope.add(wish), [x for x in column if x is not _ABSENT]
        texts = list(map(literal, known))
        text, count = Counter(texts).most_common(1)[0]
        positional = positional and len(known) == len(column) and "group" not in wish
        if usual is not _ABSENT and literal(usual) in texts and not positional:
            self.defaults[name] = usual
        elif len(known) < len(column) or (2 * count > len(column) and not positional):
            self.defaults[name] = known[texts.index(text)]
        self.columns[name] = [self.defaults[name] if x is _ABSENT else x for x in column]
        default = literal(self.defaults[name]) if name in self.defaults else ""
        self.parameters.append(Parameter(name, _annotation(known), default, positional))
        return name


def _half(kernel: tuple[int, ...]) -> Any:
    halves = tuple(size // 2 for size in kernel)
    return halves[0] if len(set(halves)) == 1 else halves


def _agree(column: Sequence[Any], values: Sequence[Any], formula: Any) -> bool:
    return all(x is _ABSENT or literal(x) == literal(formula(y)) for x, y in zip(column, values))


def _annotation(values: Iterable[Any]) -> str:
    kinds = {"type" if isinstance(x, Code) else "None" if x is None else type(x).__name__ for x in values}
    return " | ".join(
        sorted(kinds - ({"int"} if "float" in kinds else set()), key=lambda x: (x == "None", x))
    )


class Definitions:
    """The classes and functions of a module, in the order in which they are written."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.scope, self.made = names.Scope(taken), list[Definition]()

    def define(self, steps: list[Step], pattern: Pattern, *, is_unit: bool = False) -> list[Step]:
        """Add the definition of a pattern, and give the step that replaces each of its spans."""
        rows = [_aligned(steps[span.start : span.stop], span, pattern.size) for span in pattern.spans]
        first = steps[pattern.spans[0].start : pattern.spans[0].stop]
        scopes = [_scope([step for step in row if step]) for row in rows]
        word = names.stem(scopes[0][-1]) if scopes[0] else ""
        is_named = len(word) > 3 and word not in _CONTAINERS and len(set(scopes)) == len(scopes)
        word = word if is_named and not is_unit else _description(first, is_unit)
        if not is_unit and not pattern.spans[0].is_closed and _share_members(rows):
            word = "stacked_cell" if word == "layer" else "cell"
            is_named, scopes = False, [scope[:-1] for scope in scopes]
        is_class = bool(members_of(first))
        title = self.scope.add(names.class_name(word) if is_class else names.snake_case(word))

        local = names.Scope({*self.scope.taken, *names.MODULE_ATTRIBUTES})
        attributes = _attribute_names(first, scopes[0], pattern, is_unit, local)
        arguments = _Arguments(names.Scope({*self.scope.taken, *"xyz"}))
        definition = Definition(title, list(pattern.spans[0].inputs), [], [], {}, is_class=is_class)
        definition.outputs = [first[i].outputs[k] for i, k in pattern.spans[0].outputs]
        copies = _shared_members(first, rows, arguments)
        definition.members = {copies[member]: attribute for member, attribute in attributes.items()}
        for i, step in enumerate(first):
            step = dataclasses.replace(
                step, members=tuple(map(copies.__getitem__, step.members)), constants={}
            )
            for key in first[i].constants:
                column = [x.constants[key] if (x := row[i]) else _ABSENT for row in rows]
                value = arguments.express(key, column)
                is_passed = is_class and literal(value) != literal(column[0])
                step.constants[key] = _kept(key, literal(value), definition, local) if is_passed else value
            if i in pattern.bypasses:
                wish = attributes[first[i].members[0]] if step.members else "residual"
                flag = arguments.add(wish, [bool(row[i]) for row in rows], usual=False)
                step = _optional(
                    step, flag, _kept(f"has_{wish}", flag, definition, local), pattern.bypasses[i]
                )
            definition.steps.append(step)
        definition.parameters = sorted(arguments.parameters, key=_position)
        self.made.append(definition)

        positional = sum(parameter.positional for parameter in definition.parameters)
        takes_rngs = any(member.takes_rngs for member in attributes)
        constructor = Constructor(title, positional, arguments.defaults, takes_rngs, is_block=True)
        instances: dict[object, Member] = {}
        calls = []
        for n, (span, row, scope) in enumerate(zip(pattern.spans, rows, scopes)):
            present = [step for step in row if step]
            given = {x.name: arguments.columns[x.name][n] for x in definition.parameters}
            label = present[0].name if is_unit else scope if is_named else (*scope, _SHORTER.get(word, word))
            own = {attributes[x]: y for a, b in zip(first, row) if b for x, y in zip(a.members, b.members)}
            outputs = tuple(steps[span.start + i].outputs[k] for i, k in span.outputs)
            operands = ", ".join(f"{{{i}}}" for i in range(len(span.inputs)))
            if is_class:
                member = instances.setdefault(tuple(own.values()), Member(label, constructor, given, own))
                role: Role = present[0].role if is_unit else "block"
                call = Step(label, f"{{m0}}({operands})", span.inputs, outputs, (member,), {}, role)
            else:
                template = f"{title}({operands}{''.join(f', {key}={{{key}}}' for key in given)})"
                call = Step(
                    label, template, span.inputs, outputs, (), given, "follower" if span.is_closed else ""
                )
            call.unpacks = len(outputs) > 1
            calls.append(call)
        return calls

    def define_whole(self, word: str, inputs: list[Value], steps: list[Step], outputs: list[Value]) -> Member:
        """Add a class that has one instance, which is returned: the model, or the body of a loop."""
        local = names.Scope(names.MODULE_ATTRIBUTES)
        members = members_of(steps)
        wishes = [member.name for member in members]
        attributes = dict(zip(members, local.add_all(wishes)))
        title = self.scope.add(names.class_name(word))
        self.made.append(Definition(title, inputs, steps, outputs, attributes))
        constructor = Constructor(title, takes_rngs=any(member.takes_rngs for member in members))
        return Member((word,), constructor, {}, {name: member for member, name in attributes.items()})


def _position(parameter: Parameter) -> tuple[bool, bool, bool, bool]:
    name = parameter.name
    return not parameter.positional, "features" not in name, name != "in_features", name == "out_features"


def _aligned(steps: list[Step], span: Span, size: int) -> list[Step | None]:
    remaining = iter(steps)
    return [None if i in span.absent else next(remaining) for i in range(size)]


def _scope(steps: list[Step]) -> names.Words:
    """The part of their names that steps share. Layers are named with more care than sums are."""
    layers = [step for step in steps if step.members]
    if not layers:
        return steps[-1].name[:-1]
    own = [step.name[:-1] for step in (layers if len(layers) > 1 else steps)]
    return names.common_prefix(own) or names.usual_prefix([step.name for step in steps])


def _share_members(rows: list[list[Step | None]]) -> bool:
    """Whether the spans are the steps of a recurrent network: many calls of the same layers."""
    groups = {tuple(members_of([step for step in row if step])) for row in rows}
    return any(groups) and len(rows) > 2 * len(groups)


def _description(steps: list[Step], is_unit: bool) -> str:
    """A name for a block that the graph has none for."""
    roles = [step.role for step in steps]
    if is_unit:
        return "_".join(map(_kind_word, steps))
    if not members_of(steps):
        return "apply_" + names.stem(steps[-1].name[-1])[:16]
    kinds = {member.constructor.name for member in members_of(steps)}
    if "nnx.Linear" in kinds and any("softmax" in step.template for step in steps[:-1]):
        return "attention"
    if set(roles) == {"block"}:
        return "layer"
    if "mean" in roles[:1] and "add" not in roles:
        return "squeeze_excite"
    if [role for role in roles if role != "follower"][-1:] == ["add"]:
        layers = sum(role in ("layer", "depthwise") for role in roles)
        if "nnx.Linear" in kinds:
            return "feed_forward"
        return "bottleneck" if layers > 3 or "depthwise" in roles else "residual_block"
    if "depthwise" in roles and "concat" not in roles:
        return "separable_block"
    return "mixed_block" if "concat" in roles else "block"


def _kind_word(step: Step) -> str:
    call = step.members[0].constructor.name if step.members else step.template.partition("(")[0]
    word = call.rpartition(".")[2]
    return _LAYER_WORDS.get(word, word.lower().replace("leaky_relu", "leaky"))


def _attribute_names(
    steps: list[Step], scope: names.Words, pattern: Pattern, is_unit: bool, local: names.Scope
) -> dict[Member, str]:
    wishes = {member: names.without(scope, member.name) for member in members_of(steps)}
    for i, step in enumerate(steps):
        if is_unit and step.members:
            wishes[step.members[0]] = (_kind_word(step),)
        elif step.members and i in pattern.bypasses and step.role == "layer":
            wishes[step.members[0]] = ("shortcut",)
    return dict(zip(wishes, local.add_siblings(list(wishes.values()))))


def _shared_members(
    first: list[Step], rows: list[list[Step | None]], arguments: _Arguments
) -> dict[Member, Member]:
    """For each member of the first span, one that stands for its like in every span."""
    peers = {
        member: [step.members[k] if (step := row[i]) else None for row in rows]
        for i, own in enumerate(first)
        for k, member in enumerate(own.members)
    }
    columns = {
        (member, key): [peer.arguments[key] if peer else _ABSENT for peer in peers[member]]
        for member in peers
        for key in member.arguments
    }
    widths = [x for (_, key), x in columns.items() if key.endswith("features") and _ABSENT not in x]
    results = [x for (_, key), x in columns.items() if key == "out_features" and _ABSENT not in x]
    copies = {member: dataclasses.replace(member, arguments=dict(member.arguments)) for member in peers}
    for (member, key), column in sorted(columns.items(), key=lambda pair: _ABSENT in pair[1]):
        wish = key
        if key.endswith("features") and widths:
            is_first, is_last = column == widths[0], column == (results or widths)[-1]
            wish = "features" if is_first == is_last else "in_features" if is_first else "out_features"
            wish = "hidden_features" if wish in arguments.columns else wish
        usual = member.constructor.defaults.get(key, 0 if key == "padding" else _ABSENT)
        copies[member].arguments[key] = arguments.express(wish, column, usual)
    return copies


def _kept(wish: str, expression: str, definition: Definition, local: names.Scope) -> Code:
    """A value from the arguments of `__init__`, as `__call__` sees it."""
    if expression not in definition.attributes:
        definition.attributes[expression] = local.add(wish)
    return Code(f"self.{definition.attributes[expression]}")


def _optional(step: Step, flag: str, kept: Code, bypass: Value) -> Step:
    for member in step.members:
        member.condition = flag
    inputs = tuple(dict.fromkeys([*step.inputs, bypass]))
    template = f"{step.template} if {kept.text} else {{{inputs.index(bypass)}}}"
    return dataclasses.replace(step, template=template, inputs=inputs, role="choice")
