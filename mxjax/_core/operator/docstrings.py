"""The sections of an operator's docstring, from which the front ends' docstrings are put together.

This runs on import for hundreds of functions, so it cuts strings, and reads `Args:` only when asked.
"""

import inspect
import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

NEW_STATE = re.compile(r",\s+and\s+(?:then|in\s+training)\b")
"""Opens the last clause of `Returns:`, about the state that `mxjax.ops` returns and `nd` writes in place."""

_ENTRY = re.compile(r"^    (\S[^:\n]*): (.*(?:\n     .*)*)", re.MULTILINE)


class Docstring(NamedTuple):
    """A docstring's parts, without their headings. The lines of a section are indented by four spaces."""

    description: str
    args: str = ""
    returns: str = ""
    examples: str = ""

    @classmethod
    def parse(cls, text: str | None) -> "Docstring":
        text = text or ""
        if (start := text.find("Args:\n")) < 0 and (start := text.find("Returns:\n")) < 0:
            text = inspect.cleandoc(text)
        else:
            text = text.replace(text[text.rfind("\n", 0, start) : start], "\n").rstrip()
        text, _, examples = text.partition("\n\nExamples:\n")
        text, _, returns = text.partition("\n\nReturns:\n")
        text, _, args = text.partition("\n\nArgs:\n")
        return cls(text, args, returns, examples)

    def entries(self) -> dict[str, str]:
        """The text for each parameter that `Args:` explains."""
        return {
            name.lstrip("*"): text for names, text in _ENTRY.findall(self.args) for name in names.split(", ")
        }

    def renamed(self, old: str, new: str) -> "Docstring":
        """With another name for a parameter, in `Args:` and in the code that the text quotes."""
        name = re.compile(rf"\b{old}\b")

        def in_code(text: str) -> str:
            parts = text.split("`")
            parts[1::2] = [name.sub(new, part) if old in part else part for part in parts[1::2]]
            return "`".join(parts)

        args = args_text({new if own == old else own: text for own, text in self.entries().items()})
        return Docstring(in_code(self.description), in_code(args), in_code(self.returns), self.examples)

    def __str__(self) -> str:
        text = self.description
        if self.args:
            text += f"\n\nArgs:\n{self.args}"
        if self.returns:
            text += f"\n\nReturns:\n{self.returns}"
        return f"{text}\n\nExamples:\n{self.examples}" if self.examples else text


def args_text(entries: Mapping[str, str]) -> str:
    """The lines of `Args:`. Neighbours with the same text share one."""
    groups = itertools.groupby(entries, entries.__getitem__)
    return "\n".join([f"    {', '.join(names)}: {text}" for text, names in groups])


def compose(description: str, entries: Mapping[str, str], returns: str, *examples: str) -> str:
    """The docstring of an operator that a factory makes. `examples` are the lines of a doctest."""
    lines = "\n".join([f"    {line}" for line in examples])
    return str(Docstring(description, args_text(entries), f"    {returns}", lines))
