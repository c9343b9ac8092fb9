"""The docstrings of the functions of `nd`, `sym` and `mx.np`, which inherit those of their operators."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import mxjax.ops  # noqa: F401 (fills the registry)
from mxjax._core.operator.attributes import REQUIRED
from mxjax._core.operator.docstrings import NEW_STATE, Docstring, args_text
from mxjax._core.operator.registry import Function, Operator, find

_COMMON = {
    "ctx": "The context to put the result on; by default the current one.",
    "out": "An array for each output, to write the result into and return. Symbols ignore it.",
    "name": "The name of a symbol's node. Arrays ignore it.",
    "attr": "A dict of strings to store on the node, such as `ctx_group`.",
    "order": 'The order of the elements. Only "C", row by row, is implemented.',
    "kwargs": "Passed on to the operator, such as a symbol's `name`.",
}
"""The parameters that front ends add."""

_EXAMPLES_NOTE = "    With the operator's function in `mxjax.ops`:\n\n"


@functools.cache
def _common_args(names: tuple[str, ...]) -> str:
    return args_text({name: _COMMON[name] for name in names})


def _without_state(returns: str, operator: Operator) -> str:
    """`nd` and executors write the new state into its arrays, and return only the outputs."""
    outputs, *has_state = NEW_STATE.split(returns, 1)
    names = "" if callable(operator.state) else f" ({', '.join(f'`{name}`' for name in operator.state)})"
    when = " by the backward pass" * operator.state_in_backward
    return (
        f"{outputs}.\n        The auxiliary state{names} is updated in place{when}." if has_state else returns
    )


@functools.cache
def operator_docstring(operator: Operator, trailing: tuple[str, ...]) -> str:
    """For an operator's function in a front end, which has the parameters `trailing` after the attributes."""
    doc = Docstring.parse(operator.function.__doc__ or operator.name)
    args, returns = doc.args, _without_state(doc.returns, operator) if operator.state else doc.returns
    if operator.takes_key or operator.takes_training or operator.takes_axis_name:
        supplied = {"key", "training", "axis_name"} - operator.attributes.keys()
        args = args_text({name: text for name, text in doc.entries().items() if name not in supplied})
    args = f"{args}\n{_common_args(('ctx',) * operator.context + trailing)}".lstrip("\n")
    if operator.attributes:  # the signature has MXNet's `_Null` for every default
        returns += "\n\nTypes and defaults:"
    for name, attribute in operator.attributes.items():
        default = "required" if attribute.default is REQUIRED else f"default {attribute.default!r}"
        returns += f"\n    {name}: {attribute.expects} ({default})"
    return str(Docstring(doc.description, args, returns, doc.examples and _EXAMPLES_NOTE + doc.examples))


def method_docstring(doc: str | None, first: str) -> str:
    """For a method that calls a function with the docstring `doc`, whose first parameter is `first`."""
    summary, _, rest = (doc or "").partition("\n\n")
    return f"{summary}\n\nAs a method, it takes its own object as `{first}`.\n\n{rest}"


def _parameters(function: Callable[..., Any]) -> list[str]:
    """The names after the front end or `self`. `inspect.signature` would take ten times as long."""
    code = function.__code__
    stars = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    return list(code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount + stars])


def inherits(
    source: str | Callable[..., Any] | None = None, /, **names: str
) -> Callable[[Function], Function]:
    """Complete the docstring of a hand-written function from that of an operator, or of another function.

    What its own docstring lacks comes from `source`: the text under the summary, the entry for each of its
    parameters, and `Returns:`. `names` gives the source's name for each parameter that has another there.
    """

    def complete(function: Function) -> Function:
        own = Docstring.parse(function.__doc__)
        origin = find(source).function if isinstance(source, str) else source
        inherited = Docstring.parse(origin.__doc__) if origin else Docstring("")
        for new, old in names.items():
            inherited = inherited.renamed(old, new)
        description = own.description or inherited.description.partition("\n")[0]
        if "\n" not in description:
            description += "".join(inherited.description.partition("\n")[1:])
        entries = _COMMON | inherited.entries() | own.entries()
        args = args_text({name: entries[name] for name in _parameters(function) if name in entries})
        function.__doc__ = str(Docstring(description, args, own.returns or inherited.returns, own.examples))
        return function

    return complete
