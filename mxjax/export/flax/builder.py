"""What a rule needs to turn a node into steps: tensors in either layout, layers, and parameters."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.graph.inference import Types, infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import Operator, find
from mxjax.export.flax import names
from mxjax.export.flax.formatting import Code, literal
from mxjax.export.flax.program import Constructor, Member, Role, Step, Value

Rule = Callable[..., "Tensor | Sequence[Tensor] | None"]
"""From the builder, the node's settings and its inputs to its outputs, or to None if it has no short form."""

RULES: dict[Operator, Rule] = {}

_VARIABLES = {
    (kind, typed): Constructor(
        f"nnx.{kind}", takes_rngs=False, template=f"nnx.{kind}(jnp.zeros({{shape}}{', {dtype}' * typed}))"
    )
    for kind in ("Param", "BatchStat", "Variable")
    for typed in (False, True)
}


def rule(operators: str) -> Callable[[Rule], Rule]:
    """Register the short form of the operators with these names."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(map(find, operators.split()), function))
        return function

    return register


def dtype_code(dtype: str) -> Code:
    """Python's own types stand for 64 bits, so that JAX narrows them without a warning unless they are on."""
    return Code({"int64": "int", "float64": "float", "bool": "bool"}.get(dtype) or f"jnp.{dtype}")


def number(value: float, dtype: str = "float32") -> float:
    """As a person would write it: 6, and 1e-05 where the file says 9.999999747378752e-06."""
    if float(value).is_integer() and abs(value) < 2**31:
        return int(value)
    return float(str(np.float32(value))) if dtype != "float64" and 1e-37 < abs(value) < 1e38 else float(value)


@dataclass(frozen=True)
class Tensor:
    """An entry of the graph, as the program holds it."""

    source: Value | Node
    """A node is a weight, which is no array yet: it may still become part of a layer."""
    shape: Shape
    """In MXNet's order."""
    dtype: str
    last: bool = False
    """Whether MXNet's axis 1 has moved to the end."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def order(self) -> list[int]:
        """For each of its axes, MXNet's number."""
        return [0, *range(2, self.rank), 1] if self.last else list(range(self.rank))

    def named(self, *words: str) -> "Tensor":
        """Name it for its use, which says more than its node's name."""
        if isinstance(self.source, Value):
            self.source.name = words
        return self

    def axis(self, axis: int) -> int:
        """Where MXNet's axis is. The last of several is -1."""
        position = self.order.index(axis % self.rank)
        return -1 if 0 < position == self.rank - 1 else position


@dataclass
class Builder:
    graph: Graph
    types: Types
    weights: Mapping[str, np.ndarray]
    prefix: names.Words
    loose: set[str]
    """The weights that stay parameters in MXNet's layout, as their uses want different forms."""
    inputs: dict[str, Tensor] = field(default_factory=dict)
    node: Node = field(default_factory=lambda: Node(""))
    steps: list[Step] = field(default_factory=list)
    tensors: dict[Entry, Tensor] = field(default_factory=dict)
    contested: set[str] = field(default_factory=set)
    """The weights that two members hold. Translation starts again, with those loose."""
    shared: dict[object, Any] = field(default_factory=dict)
    """Intermediate results that the rules for several nodes use."""
    _holders: dict[tuple[str, int], Member] = field(default_factory=dict)
    _members: dict[object, Member] = field(default_factory=dict)
    moved: dict[Tensor, Tensor] = field(default_factory=dict)

    def inner(self, graph: Graph, tensors: dict[Entry, Tensor]) -> "Builder":
        """A builder for a subgraph, whose variables have these tensors."""
        shapes = {entry.node: x.shape for entry, x in tensors.items()}
        types = infer(graph, shapes, {entry.node: x.dtype for entry, x in tensors.items()})
        fresh: dict[str, Any] = {"inputs": {}, "steps": [], "shared": {}, "moved": {}}
        return dataclasses.replace(self, graph=graph, types=types, tensors=tensors, **fresh)

    def name_of(self, node: Node) -> names.Words:
        return names.without(self.prefix, names.words(node.name)) or names.words(node.op) or ("value",)

    @property
    def shape(self) -> Shape:
        """That of the node's first output."""
        return self.types.shape(Entry(self.node))

    @property
    def dtype(self) -> str:
        return self.types.dtypes[Entry(self.node)]

    def readers(self, node: Node | None = None) -> Sequence[Node | None]:
        return self.graph.readers.get(Entry(node or self.node), ())

    def shape_source(self, position: int) -> Tensor:
        """For an input of which only the shape counts, the first tensor with that shape: `x` for `x * 0`."""
        entry = self.node.inputs[position]
        while entry.node.operator and entry.node.operator.elementwise and len(entry.node.inputs) == 1:
            if len(self.graph.readers[entry]) > 1:
                break
            entry = entry.node.inputs[0]
        return self.tensors[entry]

    def emit(
        self, template: str, *operands: Tensor | Member, last: bool = False, role: Role = "", **constants: Any
    ) -> Tensor:
        """Add a step, whose result is taken to have the type of the node's first output.

        `template` has a field for each operand and constant. Constants may differ between the instances of a
        block. The template itself holds only our own text and whole numbers.
        """
        (value,) = self._add(template, operands, constants, role, [self.name_of(self.node)], False)
        return Tensor(value, self.shape, self.dtype, last)

    def emit_many(
        self,
        template: str,
        *operands: Tensor | Member,
        last: bool = False,
        outputs: Sequence[str] = (),
        **constants: Any,
    ) -> list[Tensor]:
        """Add a step that gives a sequence: the node's outputs, or arrays with the names in `outputs`."""
        name, entries = self.name_of(self.node), self.node.outputs
        hints: list[names.Words] = [(each,) for each in outputs] or [name] * len(entries)
        values = self._add(template, operands, constants, "", hints, True)
        return [
            Tensor(value, self.types.shape(entry), self.types.dtypes[entry], last)
            for value, entry in zip(values, entries[:1] * len(outputs) or entries)
        ]

    def _add(
        self,
        template: str,
        operands: Sequence[Tensor | Member],
        constants: dict[str, Any],
        role: Role,
        hints: Sequence[names.Words],
        unpacks: bool,
    ) -> tuple[Value, ...]:
        inputs: dict[Value, int] = {}
        members: dict[Member, int] = {}

        def field_of(x: Tensor | Member) -> str:
            if isinstance(x, Member):
                return f"{{m{members.setdefault(x, len(members))}}}"
            if isinstance(x.source, Value):
                return f"{{{inputs.setdefault(x.source, len(inputs))}}}"
            return field_of(self.variable(x)) + "[...]"

        template = template.format(*map(field_of, operands), **{name: f"{{{name}}}" for name in constants})
        outputs, name = tuple(map(Value, hints)), self.name_of(self.node)
        self.steps.append(Step(name, template, (*inputs,), outputs, (*members,), constants, role, unpacks))
        return outputs

    def channels_last(self, x: Tensor) -> Tensor:
        if x.last or x.rank < 3:
            return x
        if self.owns(x):
            return dataclasses.replace(x, last=True)
        return self._transposed(x, [0, *range(2, x.rank), 1])

    def plain(self, x: Tensor) -> Tensor:
        """In MXNet's layout."""
        return self._transposed(x, [0, x.rank - 1, *range(1, x.rank - 1)]) if x.last else x

    def _transposed(self, x: Tensor, order: list[int]) -> Tensor:
        if x not in self.moved:
            moved = self.emit(f"{{}}.transpose{tuple(order)}", x)
            self.moved[x] = dataclasses.replace(x, source=moved.source, last=not x.last)
            self.moved[self.moved[x]] = x
        return self.moved[x]

    def alike(self, *tensors: Tensor) -> tuple[list[Tensor], bool]:
        """The tensors in one layout, in which they still broadcast, and whether that is channels-last."""
        rank = max(x.rank for x in tensors)
        last = any(x.last for x in tensors) and all(x.rank == rank or x.shape in ((), (1,)) for x in tensors)
        return [self.channels_last(x) if last else self.plain(x) for x in tensors], last

    def owns(self, *tensors: Tensor | None) -> bool:
        """Whether these are distinct weights that a layer may hold in a form of its own."""
        sources = [x.source for x in tensors if x]
        are_free = all(isinstance(x, Node) and x.name not in self.loose for x in sources)
        return are_free and len(set(sources)) == len(sources)

    def array(self, x: Tensor) -> np.ndarray:
        assert isinstance(x.source, Node)
        return self.weights[x.source.name]

    def layer(
        self,
        constructor: Constructor,
        holds: Sequence[Tensor | None] = (),
        contents: Mapping[str, np.ndarray | None] | None = None,
        *,
        form: object = None,
        part: int = 0,
        name: names.Words = (),
        **arguments: Any,
    ) -> Member:
        """A layer that `holds` some weights. Nodes with the same weights, arguments and `form` share one.

        Several layers may each hold a `part` of one weight.
        """
        held = [x.source.name for x in holds if x and isinstance(x.source, Node)]
        key = (constructor, form, part, *map(literal, arguments.values()), tuple(held) or self.node)
        if key not in self._members:
            arrays = {path: array for path, array in (contents or {}).items() if array is not None}
            self._members[key] = Member(name or self.name_of(self.node), constructor, arguments, arrays)
        member = self._members[key]
        for weight in held:
            if self._holders.setdefault((weight, part), member) is not member:
                self.contested.add(weight)
        return member

    def variable(self, x: Tensor) -> Member:
        """A weight as an attribute of its own."""
        assert isinstance(x.source, Node)
        node, array, typed = x.source, self.array(x).transpose(x.order), x.dtype != "float32"
        is_constant = "constant_" in str(node.attrs.get("__init__")).lower() or not x.is_float
        is_fixed = is_constant or str(node.attrs.get("__lr_mult__")) in ("0", "0.0")
        kind = "BatchStat" if node in self.graph.auxiliary else "Variable" if is_fixed else "Param"
        dtype: dict[str, Any] = {"dtype": dtype_code(x.dtype)} if typed else {}
        name = self.name_of(node)
        constructor = _VARIABLES[kind, typed]
        return self.layer(constructor, [x], {"": array}, form=x.last, name=name, shape=array.shape, **dtype)


def fields(count: int) -> str:
    return ", ".join(["{}"] * count)
