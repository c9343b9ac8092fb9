"""Run the examples in the package's docstrings: `python tools/run_examples.py [PREFIX ...]`.

A prefix, such as `mxjax.ops.numpy`, selects the modules whose names start with it. Each docstring runs once,
however many names share it, in an empty folder and with `jax`, `jnp`, `np` (NumPy), `ops`, `mx`, `mxjax`
and `nd` defined, as well as the classes of its own module.
"""

import contextlib
import doctest
import functools
import importlib
import inspect
import pkgutil
import sys
import tempfile

import jax
import jax.numpy as jnp
import numpy as np

import mxjax
from mxjax import nd, ops

GLOBALS = {"jax": jax, "jnp": jnp, "np": np, "ops": ops, "mx": mxjax, "mxjax": mxjax, "nd": nd}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def modules(prefixes):
    """The chosen modules. One that needs an extra which is not installed is left out, with a message."""
    found = pkgutil.walk_packages(mxjax.__path__, "mxjax.")
    for name in ["mxjax", *(module.name for module in found)]:
        if name.startswith(prefixes) and not name.endswith("__main__"):
            try:
                yield importlib.import_module(name)
            except ImportError as error:
                if (error.name or "").startswith("mxjax"):
                    raise
                print(f"skip {name}: {error}")


def docstrings(name, value, seen):
    """For a module or class of ours and all that it holds: the name, the docstring and the home module."""
    if isinstance(value, classmethod | staticmethod) or inspect.ismethod(value):
        value = value.__func__
    elif isinstance(value, property):
        value = value.fget
    elif isinstance(value, functools.cached_property):
        value = value.func
    if id(value) in seen or not (callable(value) or inspect.ismodule(value)):
        return
    seen[id(value)] = value
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    if not str(home).startswith(("mxjax", "mxnet")):
        return
    if isinstance(value.__doc__, str):
        yield name, value.__doc__, sys.modules.get(home, mxjax)
    if inspect.ismodule(value) or inspect.isclass(value):
        for own, member in list(vars(value).items()):
            if not inspect.ismodule(member):
                yield from docstrings(f"{name}.{own}", member, seen)


def examples(prefixes):
    """A doctest for each distinct run of examples."""
    parser, seen, tests = doctest.DocTestParser(), {}, {}
    for module in modules(prefixes):
        for name, text, home in docstrings(module.__name__, module, seen):
            if ">>>" in text:
                classes = {own: value for own, value in vars(home).items() if inspect.isclass(value)}
                test = parser.get_doctest(text, classes | GLOBALS, name, None, None)
                tests.setdefault(tuple((x.source, x.want) for x in test.examples), test)
    return list(tests.values())


def passes(test):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return not doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(test).failed


def main(prefixes):
    results = [passes(test) for test in examples(tuple(prefixes) or ("mxjax",))]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return not (results and all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
