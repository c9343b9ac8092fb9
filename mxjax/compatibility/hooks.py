"""Changing a module once something imports it, so that a program pays only for the modules that it uses."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[ModuleType], None]


class _Loader:
    """Runs a module's own loader, and then the hooks."""

    def __init__(self, loader: Any, hooks: list[Hook]) -> None:
        self._loader, self._hooks = loader, hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        while self._hooks:
            self._hooks.pop(0)(module)


class _Finder:
    def __init__(self) -> None:
        self.hooks: dict[str, list[Hook]] = {}
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.hooks.get(name) or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.remove(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.hooks[name])  # type: ignore[assignment]
        return spec


_FINDER = _Finder()


def after_import(name: str, hook: Hook) -> None:
    """Call `hook` with the module `name`: now if it is imported, and otherwise when it is."""
    if name in sys.modules:
        hook(sys.modules[name])
        return
    _FINDER.hooks.setdefault(name, []).append(hook)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def add_names(owner: Any, names: dict[str, Any]) -> None:
    """Give a module or class those of `names` that it lacks."""
    for name, value in names.items():
        if name not in vars(owner):
            setattr(owner, name, value)
