"""Write the files that follow from the operator registry: `python -m tools.generate`.

They are `mxjax/ops/__init__.py`, `docs/operators.md`, and the stubs of `ops`, `nd` and `sym`. Run it
after adding or changing an operator or a sparse form. A test fails while one is out of date.
"""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import mxjax.ops
from mxjax._core.operator.attributes import REQUIRED
from mxjax._core.operator.registry import Operator
from tools.overloads import ops_stub
from tools.stubs import stubs

ROOT = Path(__file__).resolve().parent.parent

PACKAGE = '''\
"""MXNet's operators as pure JAX functions, each under its snake_case name."""

# Written by tools/generate.py. Do not edit.
# ruff: noqa: E501, I001
# fmt: off
{imports}

__all__ = [
{names}
]
'''

PAGE = """\
# Operators

<!-- Written by tools/generate.py. Do not edit. -->

mxjax has {count} operators, under {spellings} MXNet names. Each is a pure function in `mxjax.ops`, and is in
`nd` and `sym` under MXNet's names. `help()` on a function gives its whole description.

Inputs come by position, and attributes by keyword, as Python values or as MXNet's strings. A random
operator takes a JAX `key`, and one that differs in training takes `training`. An operator with state
returns its outputs and then the new state: `sgd_mom_update` gives `(weight, mom)`, and `batch_norm` in
training gives `(output, moving_mean, moving_var)`. An attribute marked with ~ may be a traced value.
One marked with ? follows from the inputs, so `mxjax.ops` lets you leave it out.
[The guide](functional.md) has examples.
"""


def families():
    """For each module of `mxjax.ops` that defines operators, its public functions by name."""
    modules = [
        importlib.import_module(m.name) for m in pkgutil.walk_packages(mxjax.ops.__path__, "mxjax.ops.")
    ]
    found = {}
    for module in (module for module in modules if not hasattr(module, "__path__")):
        source = inspect.getsource(module)
        functions = {
            name: value
            for name, value in vars(module).items()
            if isinstance(getattr(value, "operator", None), Operator)
            and not name.startswith("_")
            and re.search(rf"\ndef {name}\(|\b{name}(, \w+)* = ", source)
        }
        if functions:
            found[module] = functions
    return found


def package():
    names = {module.__name__: sorted(functions) for module, functions in families().items()}
    names["mxjax.ops.sparse"] = sorted(mxjax.ops.sparse.__all__)
    return PACKAGE.format(
        imports="\n".join(f"from {module} import {', '.join(own)}" for module, own in names.items()),
        names="\n".join("    " + " ".join(f'"{name}",' for name in own) for own in names.values()),
    )


def signature(operator):
    parts = []
    for name, parameter in operator.parameters.items():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        mark = "~" if name in operator.attributes and operator.attributes[name].traced else ""
        default = "" if parameter.default is REQUIRED else f"={parameter.default!r}"
        parts.append(stars + mark + name + ("?" if name in operator.optional_attributes else "") + default)
    return ", ".join(parts)


def page():
    sections, seen = [], set()
    for module, functions in families().items():
        title = module.__name__.removeprefix("mxjax.ops.")
        sections += ["", f"## {title}", "", module.__doc__.partition("\n")[0], ""]
        sections += ["| `mxjax.ops` | MXNet | Arguments | Does |", "|---|---|---|---|"]
        for operator in dict.fromkeys(function.operator for function in functions.values()):
            seen.add(operator)
            ours = ", ".join(
                f"`{name}`" for name, function in functions.items() if function.operator is operator
            )
            theirs = ", ".join(f"`{name}`" for name in (operator.name, *operator.aliases))
            summary = inspect.cleandoc(operator.function.__doc__).partition("\n")[0].replace("|", "\\|")
            sections.append(f"| {ours} | {theirs} | `{signature(operator)}` | {summary} |")
    spellings = sum(1 + len(operator.aliases) for operator in seen)
    return PAGE.format(count=len(seen), spellings=spellings) + "\n".join(sections) + "\n"


def files():
    """The text that each generated file should have, by its path."""
    return {
        ROOT / "mxjax/ops/__init__.py": package(),
        ROOT / "mxjax/ops/__init__.pyi": ops_stub(),
        ROOT / "docs/operators.md": page(),
        **stubs(),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
