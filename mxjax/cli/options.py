"""Arguments that several subcommands share."""

import argparse
import re


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a symbol file, a checkpoint prefix, a folder, or a model.tar.gz"
    )
    add_epoch(parser)


def add_epoch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--epoch", type=int, metavar="N", help="the epoch to load (default: the newest)")


def lengths(text: str) -> tuple[int, ...]:
    """Parse `1,3,224,224` or `224x224`."""
    parts = re.split("[,x]", text.strip("()[], "))
    if not all(re.fullmatch(" *[1-9][0-9]{0,8} *", part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not made of positive whole numbers")
    return tuple(map(int, parts))


def named_shape(text: str) -> tuple[str | None, tuple[int, ...]]:
    """Parse `data=1,3,224,224`, where the name is optional."""
    name, _, shape = text.rpartition("=")
    return name or None, lengths(shape)
