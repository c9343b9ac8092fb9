"""The public surface is a promise. After adding to it, run `python -m tests.test_public_names`."""

import importlib
import inspect
from pathlib import Path

PINNED = Path(__file__).parent / "data" / "public_names.txt"
MODULES = """
    . amp autograd base callback context contrib.amp contrib.quantization
    demo engine executor export gluon gluon.contrib.cnn
    gluon.contrib.nn gluon.contrib.rnn gluon.data gluon.data.vision gluon.data.vision.transforms
    gluon.loss gluon.model_zoo.vision gluon.nn gluon.rnn gluon.utils image initializer io kvstore
    lr_scheduler metric model module monitor name ndarray ndarray.contrib ndarray.image ndarray.linalg
    ndarray.random ndarray.sparse nnx numpy numpy.linalg numpy.random numpy_extension numpy_extension.random
    onnx operator ops optax optimizer profiler random recordio registry rnn
    symbol symbol.contrib symbol.random symbol.sparse test_utils viz
    attribute contrib.autograd contrib.io contrib.onnx contrib.svrg_optimization contrib.tensorboard
    contrib.text.embedding contrib.text.utils contrib.text.vocab error executor_manager gluon.contrib.data
    gluon.contrib.estimator gluon.model_zoo.model_store loader log misc numpy_extension.image
    optimizer.contrib runtime symbol.image symbol.linalg symbol.numpy symbol.numpy_extension util
"""


def parameters(function):
    """The names, kinds and plain defaults, without annotations."""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, int | float | str | tuple | None):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    try:
        return str(inspect.Signature(list(map(plain, inspect.signature(function).parameters.values()))))
    except ValueError:  # a class with a built-in constructor
        return ""


def is_ours(value):
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith("mxjax")


def surface(paths):
    """One line for each public name and method. A signature stands at the first place that has it."""
    seen = set()
    for path in paths:
        module = importlib.import_module(f"mxjax.{path}".rstrip("."))
        for name in sorted(module.__all__):
            value, label = getattr(module, name), f"{module.__name__}.{name}".removeprefix("mxjax.")
            members = [(label, value)]
            if is_ours(value) and inspect.isclass(value):
                members += [
                    (f"{label}.{attribute}", member)
                    for attribute, member in inspect.getmembers_static(value)
                    if not attribute.startswith("_")
                    and is_ours(getattr(member, "fget", member))
                    and id(member) not in seen
                ]
            for label, member in members:
                yield label + (parameters(member) if is_ours(member) and id(member) not in seen else "")
                seen.add(id(member))


def test_no_public_name_or_signature_changes_unnoticed():
    paths, pinned = MODULES.split(), set(PINNED.read_text(encoding="utf-8").splitlines())
    try:
        importlib.import_module("flax.nnx")
    except ImportError:  # see test_nnx.py
        paths.remove("nnx")
        pinned = {line for line in pinned if not line.startswith("nnx.")}
    now = set(surface(paths))
    assert (sorted(pinned - now), sorted(now - pinned)) == ([], []), "(removed or changed, added)"


if __name__ == "__main__":
    PINNED.write_text(
        "".join(f"{line}\n" for line in surface(MODULES.split())), encoding="utf-8", newline="\n"
    )
