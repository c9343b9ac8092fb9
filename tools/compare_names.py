"""Compare MXNet's public names with ours, and write the table in docs/compatibility.md.

    python tools/compare_names.py --mxnet PYTHON

PYTHON is an interpreter that has real MXNet. It runs this same file, to list its names.
"""

from __future__ import annotations

import argparse
import dis
import importlib
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parent.parent / "docs" / "compatibility.md"
MARK = "<!-- The rest of this page is written by tools/compare_names.py. -->\n"

MODULES = [
    "attribute",
    "autograd",
    "base",
    "callback",
    "context",
    "contrib.amp",
    "contrib.autograd",
    "contrib.io",
    "contrib.onnx",
    "contrib.quantization",
    "contrib.svrg_optimization.svrg_module",
    "contrib.tensorboard",
    "contrib.text.embedding",
    "contrib.text.utils",
    "contrib.text.vocab",
    "engine",
    "error",
    "executor",
    "executor_manager",
    "gluon",
    "gluon.contrib.cnn",
    "gluon.contrib.data",
    "gluon.contrib.data.text",
    "gluon.contrib.estimator",
    "gluon.contrib.nn",
    "gluon.contrib.rnn",
    "gluon.data",
    "gluon.data.dataloader",
    "gluon.data.vision",
    "gluon.data.vision.transforms",
    "gluon.loss",
    "gluon.model_zoo.model_store",
    "gluon.model_zoo.vision",
    "gluon.nn",
    "gluon.rnn",
    "gluon.utils",
    "image",
    "initializer",
    "io",
    "kvstore",
    "libinfo",
    "library",
    "log",
    "lr_scheduler",
    "metric",
    "misc",
    "model",
    "module",
    "monitor",
    "name",
    "ndarray",
    "ndarray.contrib",
    "ndarray.image",
    "ndarray.linalg",
    "ndarray.random",
    "ndarray.sparse",
    "notebook.callback",
    "numpy",
    "numpy.linalg",
    "numpy.random",
    "numpy_extension",
    "numpy_extension.image",
    "numpy_extension.random",
    "onnx",
    "operator",
    "optimizer",
    "optimizer.contrib",
    "profiler",
    "random",
    "recordio",
    "registry",
    "rnn",
    "rtc",
    "runtime",
    "symbol",
    "symbol.contrib",
    "symbol.image",
    "symbol.linalg",
    "symbol.numpy",
    "symbol.random",
    "symbol.sparse",
    "test_utils",
    "util",
    "visualization",
]

# What only served to talk to MXNet's C library.
PLUMBING = {
    *("handle", "c_array", "c_array_buf", "c_handle_array", "c_str", "c_str_array", "check_call"),
    *("ctypes2buffer", "ctypes2numpy_shared", "c2pyerror", "get_last_ffi_error", "register_error"),
    *("build_param_doc", "add_fileline_to_docstring", "classproperty", "with_metaclass", "mx_float_p"),
    *("MXCallbackList", "NDArrayBase", "SymbolBase", "set_kvstore_handle", "dl_managed_tensor_deleter"),
    *("DLContext", "DLDataType", "DLManagedTensor", "DLTensor"),
}

Names = dict[str, "list[str] | None"]


def parameters(thing: Any) -> list[str] | None:
    """The names of a callable's parameters, with `**` for any keyword; None if it has none."""
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        "**" if p.kind is p.VAR_KEYWORD else p.name
        for p in found
        if p.kind is not p.VAR_POSITIONAL and p.name not in ("self", "cls")
    ]


def belongs(thing: Any, module: str) -> bool:
    """Whether this is a function or class of `module`, and not one that it imports for itself."""
    home = getattr(thing, "__module__", None) or ""
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        return False
    return f"{home}.".startswith(f"{module}.")


def members(owner: type) -> list[str]:
    """The public methods and properties that a class defines itself."""
    # scikit-learn, where it is installed, adds `set_fit_request` and the like to `FeedForward`.
    return [name for name in vars(owner) if not re.fullmatch(r"_.*|set_\w+_request", name)]


def list_names(path: str) -> Names:
    """Real MXNet's names in one module, each with its parameters."""
    module = importlib.import_module(f"mxnet.{path}")
    nested = [f"mxnet.{other}" for other in MODULES if other.startswith(f"{path}.")]
    names: Names = {}
    for name in dir(module):
        thing = getattr(module, name)
        # `mx.np` has an empty `__all__`, and many of its functions are NumPy's.
        offered = (
            dir(module)
            if path in ("numpy", "numpy.linalg", "numpy_extension")
            else getattr(module, "__all__", ())
        )
        exported = name in offered and callable(thing)
        if name.startswith("_") or not (exported or belongs(thing, module.__name__)):
            continue
        if name in PLUMBING or (not exported and any(belongs(thing, other) for other in nested)):
            continue
        names[name] = None if belongs(thing, "numpy") and inspect.isclass(thing) else parameters(thing)
        for member in members(thing) if inspect.isclass(thing) and belongs(thing, "mxnet") else ():
            if member not in PLUMBING:
                names[f"{name}.{member}"] = parameters(getattr(thing, member))
    return names


def has_member(owner: Any, name: str) -> bool:
    """Whether our class has this attribute, or its methods set it on each instance."""
    methods = [x for base in getattr(owner, "__mro__", ()) for x in vars(base).values()]
    return hasattr(owner, name) or any(
        step.opname == "STORE_ATTR" and step.argval == name
        for method in filter(inspect.isfunction, methods)
        for step in dis.get_instructions(method)
    )


def works(thing: Any) -> bool:
    """False for a name that is there only to be imported: a placeholder, or a function that just raises."""
    from mxjax._core.absent import Absent

    if inspect.isclass(thing):
        return not issubclass(thing, Absent)
    if not inspect.isfunction(thing := inspect.unwrap(thing) if callable(thing) else thing):
        return True
    steps = {step.opname for step in dis.get_instructions(thing)}
    is_abstract = "NotImplementedError" in thing.__code__.co_names
    return is_abstract or any(step.startswith(("RETURN", "YIELD")) for step in steps)


def compare(path: str, names: Names) -> tuple[int, list[str]]:
    """How many of `names` we have, and the missing names and parameters."""
    try:
        module = importlib.import_module(f"mxjax.{path}")
    except ImportError:
        return 0, ["the module"]
    count, missing = 0, []
    for name, wanted in names.items():
        owner, _, member = name.partition(".")
        if not (hasattr(module, owner) and works(getattr(module, owner))):
            missing += [] if member else [f"`{name}`"]
            continue
        thing = getattr(module, owner)
        if member and not (has_member(thing, member) and works(getattr(thing, member, None))):
            missing.append(f"`{name}`")
            continue
        count += 1
        ours = parameters(getattr(thing, member, None) if member else thing)
        if wanted and ours is not None and "**" not in ours:
            absent = [p for p in wanted if p not in ours and p not in PLUMBING | {"**"}]
            if absent:
                missing.append(f"`{name}({', '.join(f'{p}=' for p in absent)})`")
    return count, missing


def table(listed: dict[str, Names]) -> str:
    """The comparison, as Markdown."""
    rows, present = [], 0
    for path, names in listed.items():
        count, missing = compare(path, names)
        present += count
        rows.append(f"| `{path}` | {count} of {len(names)} | {', '.join(missing)} |\n")
    total = sum(map(len, listed.values()))
    return (
        f"\nmxjax has {present:,} of {total:,} names.\n\n"
        "| Module | Names | Missing |\n|---|---|---|\n" + "".join(rows)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare MXNet's public names with mxjax's.")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--mxnet", metavar="PYTHON", help="an interpreter that has real MXNet")
    mode.add_argument("--list", action="store_true", help="print real MXNet's names as JSON")
    arguments = parser.parse_args()
    if arguments.list:
        json.dump({path: list_names(path) for path in MODULES}, sys.stdout)
        return
    listing = subprocess.check_output([arguments.mxnet, __file__, "--list"])
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text(introduction + MARK + table(json.loads(listing)), encoding="utf-8")


if __name__ == "__main__":
    main()
