"""Second names for packages: `mxjax.nd` for `mxjax.ndarray`, or `mxnet` for `mxjax`."""

import gc
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

__all__ = ["alias", "alias_submodules", "import_quickly", "lazy_submodules", "package_names"]


def import_quickly(name: str) -> ModuleType:
    """Import a module with the garbage collector paused. It would take a fifth of the time."""
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        if not gc.get_freeze_count():  # all that is new goes straight to the oldest generation
            gc.freeze()
            gc.unfreeze()
        gc.enable()


class _AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers an import under an alias with the real module, so that no module runs twice."""

    def __init__(self) -> None:
        self.targets: dict[str, str] = {}

    def _real_name(self, name: str) -> str | None:
        for prefix, target in self.targets.items():
            if name.startswith(f"{prefix}."):
                return target + name.removeprefix(prefix)
        return None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        real_name = self._real_name(name)
        real = importlib.util.find_spec(real_name) if real_name else None
        if real is None:
            return None
        is_package = real.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=real.origin, loader_state=real_name, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        # The import system returns whatever is in sys.modules once this has run.
        assert module.__spec__
        sys.modules[module.__name__] = import_quickly(module.__spec__.loader_state)


_FINDER = _AliasFinder()


def alias_submodules(name: str, target: str) -> None:
    """Make each submodule under `name` import as the very same module as under `target`."""
    _FINDER.targets[name] = target
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def package_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` by which `module` offers its package's public names, as MXNet defines many there."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(sys.modules[module.rpartition(".")[0]], name)

    return find


def lazy_submodules(package: str, **names: str) -> Callable[[str], Any]:
    """A `__getattr__` by which `package` imports some submodules, under these names, on first use."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_quickly(f"{package}.{names[name]}")
        setattr(sys.modules[package], name, module)
        return module

    return find


def alias(name: str, target: str) -> None:
    """`alias_submodules`, with `name` itself importing as `target`."""
    alias_submodules(name, target)
    sys.modules[name] = import_quickly(target)
