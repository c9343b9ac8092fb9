"""What Python's library has dropped since 3.6, and the submodules that importing MXNet loads."""

import collections
import collections.abc
import functools
import importlib
import math
import time
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from mxjax.compatibility.hooks import Hook, add_names, after_import

# Programs use these after importing only the package. Here they load on first use.
_SUBMODULES = {
    "distutils": ("dir_util", "errors", "file_util", "spawn", "util", "version"),
    "email": ("charset", "encoders", "errors", "header", "message", "parser", "utils"),
    "http": ("client", "cookiejar", "cookies"),
    "importlib": ("abc", "metadata", "resources", "util"),
    "multiprocessing": ("connection", "pool", "queues", "resource_sharer", "util"),
    "urllib": ("error", "parse", "request", "response"),
    "xml": ("parsers",),
    "xml.parsers": ("expat",),
}

_ASSERTIONS = {
    "assert_": "assertTrue",
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
}


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def restore() -> None:
    """Nothing that works in today's Python changes its result."""
    for package, names in _SUBMODULES.items():
        after_import(package, functools.partial(_load_on_use, names))
    kinds = {name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"}
    add_names(collections, kinds)
    add_names(time, {"clock": time.process_time})
    after_import("fractions", lambda module: add_names(module, {"gcd": math.gcd}))
    after_import("base64", _synonyms({"encodestring": "encodebytes", "decodestring": "decodebytes"}))
    after_import("configparser", _synonyms({"SafeConfigParser": "ConfigParser"}))
    after_import("threading", _synonyms({"isAlive": "is_alive"}, "Thread"))
    after_import("unittest", _synonyms(_ASSERTIONS, "TestCase"))
    after_import("inspect", _restore_inspect)
    after_import("random", _restore_random)


def _load_on_use(names: Sequence[str], package: ModuleType) -> None:
    def find(name: str) -> ModuleType:
        if name not in names:
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{package.__name__}.{name}")

    add_names(package, {"__getattr__": find})


def _synonyms(names: dict[str, str], of_class: str | None = None) -> Hook:
    def add(module: ModuleType) -> None:
        owner = getattr(module, of_class) if of_class else module
        add_names(owner, {old: getattr(owner, new) for old, new in names.items()})

    return add


def _restore_inspect(inspect: ModuleType) -> None:
    def getargspec(func: Callable[..., Any]) -> ArgSpec:
        return ArgSpec(*inspect.getfullargspec(func)[:4])

    add_names(inspect, {"ArgSpec": ArgSpec, "getargspec": getargspec})


def _restore_random(random: ModuleType) -> None:
    """`sample` took a set, and `randint` and `randrange` took floats that are whole numbers."""
    sample = random.sample

    @functools.wraps(sample)
    def sample_any(population: Any, *args: Any, **kwargs: Any) -> Any:
        is_set = isinstance(population, collections.abc.Set)
        return sample(tuple(population) if is_set else population, *args, **kwargs)

    vars(random).update(
        sample=sample_any,
        randint=_taking_whole_floats(random.randint),
        randrange=_taking_whole_floats(random.randrange),
    )
    for name in ("sample", "randint", "randrange"):
        vars(random)[name].__qualname__ = name  # where pickle looks for it


def _taking_whole_floats(draw: Callable[..., int]) -> Callable[..., int]:
    @functools.wraps(draw)
    def lenient(*bounds: Any, **named: Any) -> int:
        try:
            return draw(*bounds, **named)
        except TypeError:
            if any(bound != int(bound) for bound in bounds):
                raise
            return draw(*map(int, bounds), **named)

    return lenient
