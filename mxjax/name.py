"""Automatic names for symbols."""

from mxjax._core.thread_defaults import Scope

__all__ = ["NameManager", "Prefix"]


class NameManager(Scope):
    """Within `with NameManager():`, unnamed symbols are numbered from 0 for each operator."""

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """`name` if there is one, and otherwise `hint` with its next number."""
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"


class Prefix(NameManager):
    """Within `with Prefix("net_"):`, every operator's name, given or automatic, starts with the prefix."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


NameManager._start()
