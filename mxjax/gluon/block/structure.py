"""The JSON file of `Block.save`: a tree of blocks, each under its class and its number in the tree."""

import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax.gluon.parameter import Parameter

if TYPE_CHECKING:
    from mxjax.gluon.block.plain import Block


def _key(block: "Block", numbers: Iterator[int]) -> str:
    return f"{type(block).__name__.lower()}{next(numbers)}"


def save(root: "Block", path: str) -> None:
    numbers = itertools.count()

    def described(block: "Block") -> dict[str, Any]:
        key, children = _key(block, numbers), block._children
        record = {"orig_name": block.name, **block._traced_as_json()}
        record["children"] = {child.name: name for name, child in children.items()}
        for child in children.values():
            record |= described(child)
        return {key: record}

    files.write_bytes(path, json.dumps(described(root)).encode())


def match(root: "Block", path: str) -> tuple[dict[str, Parameter], list["Block"]]:
    """A block's parameters by their paths in the saved tree, and the blocks that were hybridized there."""
    numbers, params, hybridized = itertools.count(), {}, []

    def visit(block: "Block", record: dict[str, Any], start: str) -> None:
        params.update({start + name: param for name, param in block._reg_params.items()})
        if record.get("hybridized"):
            hybridized.append(block)
        names = record["children"]
        for name, child in block._children.items():
            key = _key(child, numbers)
            require(key in record, f"{path} has no {type(child).__name__} in the place of {child.name}")
            # The file gives a child's name by its block's name, which siblings may have in common.
            saved = names[record[key]["orig_name"]] if len(names) == len(block._children) else name
            visit(child, record[key], f"{start}{saved}.")

    tree = _read(path)
    try:
        visit(root, tree[_key(root, numbers)], "")
    except (KeyError, TypeError, AttributeError) as error:
        raise MXNetError(f"{path} is not what Block.save writes for a {type(root).__name__}") from error
    return params, hybridized


def _read(path: str) -> Any:
    with files.reading(path) as stream:
        data = stream.read()
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        kind = files.describe_contents(data[:256])
        cause = "cut off or damaged" if kind in (None, files.SYMBOL_JSON) else kind
        raise MXNetError(f"cannot read {path}: it is {cause}") from error
