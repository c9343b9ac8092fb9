"""Arguments that several subcommands share."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from mxjax._core.errors import listed, require

Value = TypeVar("Value")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a symbol file, a checkpoint prefix, a folder, or a tar, zip or .mar archive",
    )
    add_epoch(parser)


def add_params(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "params", metavar="PARAMS", nargs="?", help="a .params file, if MODEL does not imply it"
    )


def add_epoch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--epoch", type=int, metavar="N", help="the epoch to load (default: the newest)")


def add_per_input(
    parser: argparse.ArgumentParser, flag: str, parse: Callable[[str], object], value: str, help: str
) -> None:
    """A flag that may be repeated, and may name its input. `by_input` reads its values."""
    parser.add_argument(flag, type=parse, action="append", default=[], metavar=f"[NAME=]{value}", help=help)


def lengths(text: str) -> tuple[int, ...]:
    """Parse `1,3,224,224` or `224x224`."""
    parts = re.split("[,x]", text.strip("()[], "))
    if not all(re.fullmatch(" *[1-9][0-9]{0,8} *", part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not made of positive whole numbers")
    return tuple(map(int, parts))


def named(text: str) -> tuple[str | None, str]:
    """Parse `name=value`, where the name is optional."""
    name, _, value = text.rpartition("=")
    return name or None, value


def named_shape(text: str) -> tuple[str | None, tuple[int, ...]]:
    """Parse `data=1,3,224,224`."""
    name, shape = named(text)
    return name, lengths(shape)


def by_input(flag: str, given: Sequence[tuple[str | None, Value]], names: Sequence[str]) -> dict[str, Value]:
    """The values of a repeated flag by input name. One without a name goes by its position."""
    values: dict[str, Value] = {}
    for i, (name, value) in enumerate(given):
        name = name or (names[i] if i < len(names) else "")
        require(name in names, f"{flag} names no input ({name!r}); the model's inputs are {listed(names)}")
        require(name not in values, f"{flag} is given twice for {name!r}")
        values[name] = value
    return values
