"""Google-style docstrings as Markdown. Parameters may share an entry, as in `std0, std1: text`."""

import re
import textwrap

LISTS = ("Args", "Attributes", "Raises")
SECTION = re.compile(r"(?m)^([A-Z]\w+(?: \w+)?):\n((?:(?: {4}.*)?\n)+)")
DOCTEST = re.compile(r"(?m)(^>>> .*\n(?:.+\n)*)")
ENTRY = re.compile(r"(?m)^(\*{0,2}\w+(?:,\s+\*{0,2}\w+)*):\s")
CODE_OR_MARKUP = re.compile(r"(?m)`[^`]*`|^ {4}.*|(?P<markup>[<*]|^#|\](?=\())")


def escaped(text: str) -> str:
    """Outside code, a docstring is plain text: `*size` starts no emphasis, and `<name>` is no tag."""
    return CODE_OR_MARKUP.sub(lambda x: f"&#{ord(x[0])};" if x["markup"] else x[0], text)


def prose(text: str) -> str:
    parts = DOCTEST.split(text + "\n")
    return "\n".join(f"\n```pycon\n{part}```\n" if i % 2 else escaped(part) for i, part in enumerate(parts))


def entry_list(text: str) -> str:
    before, *entries = ENTRY.split(text)
    lines = [prose(before)]
    for names, meaning in zip(entries[::2], entries[1::2]):
        term = ", ".join(f"`{name.strip()}`" for name in names.split(","))
        lines.append(f"- {term}: {escaped(' '.join(meaning.split()))}")
    return "\n".join(lines)


def to_markdown(docstring: str) -> str:
    before, *sections = SECTION.split(docstring + "\n")
    parts = [prose(before)]
    for title, body, after in zip(sections[::3], sections[1::3], sections[2::3]):
        convert = entry_list if title in LISTS else prose
        parts += [f"**{title}**", convert(textwrap.dedent(body)), prose(after)]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())
