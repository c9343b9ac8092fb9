"""Write the module: its imports, the helpers that it uses, its classes, and `load`."""

import ast
import dataclasses
import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from importlib import resources

from mxjax.export.flax import names
from mxjax.export.flax.bodies import body
from mxjax.export.flax.formatting import INDENT, WIDTH, Code, flat, literal, signature, statement
from mxjax.export.flax.program import Constructor, Definition, Member

_Partials = Mapping[Constructor, tuple[str, list[str]]]
"""The name of each constructor's `partial`, and the options that this supplies."""

# By the name that each provides, in isort's order and sections.
_IMPORTS = (
    {
        "Callable": "from collections.abc import Callable",
        "partial": "from functools import partial",
        "Path": "from pathlib import Path",
        "Any": "from typing import Any",
    },
    {
        "jax": "import jax",
        "jnp": "import jax.numpy as jnp",
        "nnx": "from flax import nnx",
        "unflatten_dict": "from flax.traverse_util import unflatten_dict",
        "ops": "from mxjax import ops",
        "load_file": "from safetensors.flax import load_file",
    },
)
_LOAD = '''\
def load(path: str | Path = WEIGHTS{seed}) -> {model}:
    """The network with its weights, ready to predict. Call `train()` to train it."""
    model = nnx.eval_shape({make})
    weights = unflatten_dict(load_file(path), sep=".")
    nnx.update(model, nnx.restore_int_paths(weights)){reseed}
    model.eval()
    return model'''


@functools.cache
def helpers() -> dict[str, str]:
    """The source of each definition in `helpers.py`."""
    text = resources.files(__package__).joinpath("helpers.py").read_text()
    definitions = [x for x in ast.parse(text).body if isinstance(x, ast.ClassDef | ast.FunctionDef)]
    return {x.name: ast.get_source_segment(text, x) or "" for x in definitions}


def global_names() -> set[str]:
    return {*helpers(), *itertools.chain(*_IMPORTS), "WEIGHTS", "load", "rngs"}


def module(
    definitions: Sequence[Definition], inputs: Sequence[str], summary: Sequence[str], taken: set[str]
) -> str:
    """The whole text. The last definition is the model, with these `inputs` and this docstring."""
    *blocks, model = definitions
    parts = [_class(x, taken) if x.is_class else _function(x, taken) for x in blocks]
    parts.append(_class(model, taken, inputs, summary))
    wanted = _names_in(parts)
    for name, text in reversed(helpers().items()):
        wanted |= _names_in([text]) if name in wanted else set()
    parts[:0] = [text for name, text in helpers().items() if name in wanted]

    draws = any("nnx.Dropout" in part or "rngs.dropout" in part for part in parts)
    takes_rngs = any(member.takes_rngs for member in model.members)
    parts.append(
        _LOAD.format(
            model=model.name,
            make=f"lambda: {model.name}(rngs=nnx.Rngs(0))" if takes_rngs else model.name,
            seed=", seed: int = 0" * draws,
            reseed="\n    nnx.reseed(model, default=seed)" * draws,
        )
    )
    wanted = _names_in(parts)
    sections = ["\n".join(line for name, line in section.items() if name in wanted) for section in _IMPORTS]
    title = f'"""{model.name} in Flax, ported from an MXNet checkpoint."""'
    head = "\n\n".join([title, *sections, 'WEIGHTS = Path(__file__).with_suffix(".safetensors")'])
    return "\n\n\n".join([head, *parts]) + "\n"


def _names_in(parts: Sequence[str]) -> set[str]:
    return {x.id for part in parts for x in ast.walk(ast.parse(part)) if isinstance(x, ast.Name)}


def _input_names(definition: Definition, scope: names.Scope) -> list[str]:
    if len(definition.inputs) <= 3 and not definition.is_class:
        return list("xyz"[: len(definition.inputs)])
    rest = scope.add_siblings([value.name[-1:] or ("data",) for value in definition.inputs[1:]])
    return ["x", *rest][: len(definition.inputs)]


def _result(definition: Definition) -> str:
    return "jax.Array" if len(definition.outputs) == 1 else "tuple[jax.Array, ...]"


def _function(definition: Definition, taken: set[str]) -> str:
    taken = taken | {x.name for x in definition.parameters}
    inputs = _input_names(definition, names.Scope({*taken, *"xyz"}))
    parameters = [f"{name}: jax.Array" for name in inputs]
    parameters += [f"{x.name}: {x.annotation}" for x in definition.parameters]
    lines = signature(definition.name, parameters, _result(definition), 0)
    given = dict(zip(definition.inputs, inputs))
    return "\n".join(lines + body(definition.steps, given, definition.outputs, {}, taken, depth=1))


def _class(
    definition: Definition, taken: set[str], inputs: Sequence[str] = (), summary: Sequence[str] = ()
) -> str:
    lines = [f"class {definition.name}(nnx.Module):"]
    if summary:
        lines += [
            f'{INDENT}"""{summary[0]}',
            *(line and INDENT + line for line in summary[1:]),
            f'{INDENT}"""',
            "",
        ]
    if definition.members or definition.attributes:
        lines += [*_init(definition, taken), ""]
    inputs = inputs if summary else _input_names(definition, names.Scope({*taken, *"xyz"}))
    result = "list[jax.Array]" if summary else _result(definition)
    lines += signature("__call__", ["self", *(f"{name}: jax.Array" for name in inputs)], result, 1)
    given, outputs = dict(zip(definition.inputs, inputs)), definition.outputs
    lines += body(
        definition.steps, given, outputs, definition.members, taken, depth=2, is_model=bool(summary)
    )
    return "\n".join(lines)


def _init(definition: Definition, taken: set[str]) -> list[str]:
    declared = {
        positional: [
            f"{x.name}: {x.annotation}{x.default and ' = '}{x.default}"
            for x in definition.parameters
            if x.positional == positional
        ]
        for positional in (True, False)
    }
    declared[False] += ["rngs: nnx.Rngs"] * any(member.takes_rngs for member in definition.members)
    lines = signature(
        "__init__", ["self", *declared[True], *["*"] * bool(declared[False]), *declared[False]], "", 1
    )
    lines += [
        x for name, kept in definition.attributes.items() for x in statement(f"self.{kept} = ", name, 2)
    ]

    scope, partials = names.Scope({*taken, *(x.name for x in definition.parameters)}), {}
    for constructor, shared in _shared_options(definition.members).items():
        name = scope.add(_partial_name(constructor))
        lines += statement(f"{name} = ", f"partial({constructor.name}, {', '.join(shared)})", 2)
        partials[constructor] = name, shared
    return lines + [
        x for member, name in definition.members.items() for x in _assignment(member, name, partials)
    ]


def _partial_name(constructor: Constructor) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", constructor.name.rpartition(".")[2]).lower()


def _assignment(member: Member, name: str, partials: _Partials) -> list[str]:
    test = [f"{INDENT * 2}if {member.condition}:"] * bool(member.condition)
    return test + statement(f"self.{name} = ", _construction(member, partials), 2 + len(test))


def _shared_options(members: Mapping[Member, str]) -> dict[Constructor, list[str]]:
    """The options that all layers of a kind have, where stating them once keeps lines from breaking."""
    groups: dict[Constructor, list[Member]] = {}
    for member in members:
        groups.setdefault(member.constructor, []).append(member)
    shared = {}
    for constructor, group in groups.items():
        options = [_arguments(member)[constructor.positional :] for member in group]
        common = [option for option in options[0] if all(option in others for others in options)]
        if len(group) > 1 and common and not constructor.template:
            short = {constructor: (_partial_name(constructor), common)}
            if (
                sum(
                    len(_assignment(x, members[x], {})) - len(_assignment(x, members[x], short))
                    for x in group
                )
                > 1
            ):
                shared[constructor] = common
    return shared


def _arguments(member: Member) -> list[str]:
    constructor, given = member.constructor, member.arguments
    texts = {key: literal(value) for key, value in given.items()}
    defaults = {key: literal(value) for key, value in constructor.defaults.items()}
    if (
        constructor.name == "nnx.Conv"
        and "input_dilation" not in given
        and isinstance(given["kernel_size"], tuple)
    ):
        halves = tuple(size // 2 for size in given["kernel_size"])
        is_centred = all(size % 2 for size in given["kernel_size"]) and given["kernel_dilation"] == 1
        if is_centred and given["padding"] in (halves, *(halves[:1] * (len(set(halves)) == 1))):
            # Flax's default, "SAME", is off by one from MXNet's padding only with a stride.
            defaults |= {"padding": texts["padding"]} if given["strides"] == 1 or not any(halves) else {}
    options = [f"{key}={text}" for key, text in texts.items() if text != defaults.get(key)]
    options = [
        option for option in options if option.partition("=")[0] not in [*texts][: constructor.positional]
    ]
    return [*texts.values()][: constructor.positional] + options + ["rngs=rngs"] * constructor.takes_rngs


def _construction(member: Member, partials: _Partials) -> str:
    constructor = member.constructor
    if constructor.template:
        return constructor.template.format(**{key: literal(value) for key, value in member.arguments.items()})
    if member.items:
        return _sequence(member)
    name, shared = partials.get(constructor, (constructor.name, []))
    return f"{name}({', '.join(text for text in _arguments(member) if text not in shared)})"


def _progression(items: Sequence[Member]) -> list[str]:
    """One comprehension, for blocks that differ only in a width that grows evenly, as in DenseNet."""
    first, widths = items[0], [item.arguments.get("in_features", 0) for item in items]
    step = widths[1] - widths[0]
    if len(items) < 4 or not step or widths != list(range(widths[0], widths[-1] + step, step)):
        return []
    general = (dataclasses.replace(x, arguments=x.arguments | {"in_features": Code("n")}) for x in items)
    calls = {_construction(item, {}) for item in general}
    text = f"*[{min(calls)} for n in range({first.arguments['in_features']}, {widths[-1] + step}, {step})]"
    return [text] if len(calls) == 1 and len(flat(f"[{text}]")) < WIDTH - 10 else []


def _sequence(member: Member) -> str:
    parts = []
    for text, group in itertools.groupby(_construction(item, {}) for item in member.items):
        count = len(list(group))
        repeated = f"*[{text} for _ in range({count})]"
        parts += [repeated] if count > 1 and len(flat(f"[{repeated}]")) < WIDTH - 10 else [text] * count
    parts = _progression(member.items) or parts
    if member.constructor.name == "nnx.List":
        return f"nnx.List({parts[0][1:] if len(parts) == 1 else '[' + ', '.join(parts) + ']'})"
    return f"nnx.Sequential({', '.join(parts)})"
