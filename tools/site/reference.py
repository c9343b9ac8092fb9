"""The API reference. It imports the package, as factories make many of the functions at run time."""

import functools
import importlib
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from tools.generate import families
from tools.site.docstrings import to_markdown

OPERATORS = "Operators: mxjax.ops"
# A page for each module. What several modules export is described on the first, and linked from the others.
SECTIONS = {
    "Models and JAX": "mxjax loader nnx optax amp export demo",
    OPERATORS: "ops",
    "Arrays": "nd nd.random nd.sparse nd.linalg nd.image nd.contrib autograd random context",
    "Symbols": "sym sym.random sym.sparse sym.linalg sym.image sym.contrib executor operator name rnn viz",
    "NumPy mode": "np np.linalg np.random npx npx.random npx.image",
    "Gluon": """gluon gluon.nn gluon.rnn gluon.loss gluon.data gluon.data.vision gluon.data.vision.transforms
        gluon.model_zoo.vision gluon.utils gluon.contrib.nn gluon.contrib.cnn gluon.contrib.rnn
        gluon.contrib.estimator""",
    "Training": "module model optimizer lr_scheduler initializer metric callback monitor kvstore",
    "Data": "io recordio image",
    "Other modules": "contrib.amp contrib.quantization onnx profiler engine runtime registry test_utils",
}
SHORT_NAMES = {"nd": "ndarray", "sym": "symbol", "np": "numpy", "npx": "numpy_extension"}
WIDTH = 84


class Text(str):
    """Prints without quotes in a signature."""

    __repr__ = str.__str__


def label_of(path: str) -> str:
    return path if path == "mxjax" else f"mxjax.{path}"


def imported(path: str) -> Any:
    first, *rest = path.split(".")
    return importlib.import_module(".".join([label_of(SHORT_NAMES.get(first, first)), *rest]))


def unwrapped(member: Any) -> Any:
    """The function behind a property, a class method or a static method."""
    for attribute in ("fget", "__func__"):
        member = getattr(member, attribute, member)
    return member.func if isinstance(member, functools.cached_property) else member


def is_ours(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith(("mxjax", "mxnet"))


def signature(label: str, function: Any) -> str:
    """The call, with defaults and without annotations."""
    if inspect.isclass(function) and not any(map(inspect.isfunction, (function.__init__, function.__new__))):
        return ""  # a built-in constructor
    parameters = []
    for each in inspect.signature(function).parameters.values():
        default = each.default
        if default is not each.empty and repr(default).startswith("<"):
            default = Text(getattr(default, "__name__", "..."))
        if each.name not in ("self", "cls"):
            parameters.append(each.replace(annotation=each.empty, default=default))
    call = f"{label}{inspect.Signature(parameters)}"
    lines = textwrap.fill(call, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return f"```python\n{lines}\n```"


def heading(level: int, name: str, anchor: str) -> str:
    return f"{'#' * level} `{name}` {{#{anchor}}}"


class Reference:
    """Writes pages, and remembers where each function and class is described."""

    def __init__(self) -> None:
        self.links: dict[Any, str] = {}
        self.operators: dict[
            str, Any
        ] = {}  # by the first line of the docstring, which `nd` and `sym` inherit

    def page(self, file: str, title: str, label: str, module: Any, members: dict[str, Any]) -> str:
        parts, aliases = [f"# {title}", to_markdown(inspect.getdoc(module) or "")], []
        for name, value in members.items():
            if value in self.links:
                aliases.append(f"| `{name}` | {self.links[value]} |")
            else:
                self.links[value] = f"[`{label}.{name}`]({file}#{name})"
                parts += self.entry(name, label, value)
        if aliases:
            parts += ["## Other names", "\n".join(["| Name | Is |", "|---|---|", *aliases])]
        return "\n\n".join(parts) + "\n"

    def entry(self, name: str, label: str, value: Any) -> Iterator[str]:
        text = inspect.getdoc(value) or ""
        summary = text.partition("\n")[0]
        yield heading(2, name, name)
        yield signature(f"{label}.{name}", value)
        if hasattr(value, "operator") and label == "mxjax.ops":
            self.operators.setdefault(summary, []).append(value)
            names = (value.operator.name, *value.operator.aliases)
            yield "In MXNet: " + ", ".join(f"`{each}`" for each in names)
        elif value.__module__.startswith(("mxjax.ndarray", "mxjax.symbol")) and summary in self.operators:
            links = " or ".join(self.links[function] for function in self.operators[summary])
            yield f"{to_markdown(summary)} See {links}."
            return
        yield to_markdown(text)
        if inspect.isclass(value):
            yield from self.members(name, value)

    def members(self, name: str, cls: type) -> Iterator[str]:
        """The class's own methods and properties, and those of bases that have no entry of their own."""
        found: dict[str, Any] = {}
        for base in cls.__mro__:
            if base is not cls and base in self.links:
                yield f"It inherits from {self.links[base]}."
                break
            found = dict(vars(base)) | found
        for own, member in sorted(found.items()):
            function = unwrapped(member)
            is_public = not own.startswith("_") or own == "__call__"
            if is_public and is_ours(function) and function.__doc__:
                yield heading(3, own, f"{name}.{own.strip('_')}")
                if not isinstance(member, property | functools.cached_property):
                    yield signature(f"{name}.{own}", function)
                yield to_markdown(inspect.getdoc(function) or "")


def public(module: Any) -> dict[str, Any]:
    """The functions and classes in `__all__`: base classes first, and aliases last."""
    values = {name: getattr(module, name) for name in module.__all__ if not name.startswith("_")}
    values = {name: value for name, value in values.items() if is_ours(value)}

    def order(name: str) -> tuple[bool, int, str]:
        value = values[name]
        depth = sum(base in values.values() for base in value.__mro__) if inspect.isclass(value) else 99
        return name != getattr(value, "__name__", name), depth, name.lower()

    return {name: values[name] for name in sorted(values, key=order)}


@functools.cache
def sections() -> dict[str, list[tuple[str, str, str]]]:
    """For each section, the title, the file and the text of its pages."""
    reference, found = Reference(), {section: [] for section in SECTIONS}

    def add(section: str, title: str, file: str, label: str, module: Any, members: dict[str, Any]) -> None:
        found[section].append((title, file, reference.page(file, title, label, module, members)))

    for module, functions in families().items():
        family = module.__name__.removeprefix("mxjax.ops.")
        title = family.replace("_", " ").replace(".", ": ").capitalize().replace("Numpy", "NumPy")
        add(OPERATORS, title, f"ops.{family}.md", "mxjax.ops", module, functions)
    for section, paths in SECTIONS.items():
        for path in paths.split():
            module, label = imported(path), label_of(path)
            members = public(module)
            if section == OPERATORS:
                members = {name: value for name, value in members.items() if value not in reference.links}
            add(section, label, f"{path}.md", label, module, members)
    found[OPERATORS].insert(0, found[OPERATORS].pop())
    return found


def pages() -> Iterator[tuple[str, str]]:
    for section in sections().values():
        yield from ((f"api/{file}", text) for _, file, text in section)


def navigation() -> list[dict[str, Any]]:
    return [{name: [{title: f"api/{file}"} for title, file, _ in each]} for name, each in sections().items()]
