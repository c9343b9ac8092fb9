"""The base of the `with` blocks that set a per-thread default, such as `NameManager`."""

import threading
from typing import Any, ClassVar, Self


class _Current(threading.local):
    def __init__(self, kind: type) -> None:
        self.value = kind()
        self.outer: list[Any] = []


class _HasCurrent(type):
    _current: _Current

    @property
    def current(cls) -> Any:
        """The innermost scope of this thread."""
        return cls._current.value

    @current.setter
    def current(cls, scope: Any) -> None:
        cls._current.value = scope


class Scope(metaclass=_HasCurrent):
    """After `_start()`, each thread is in a default instance of that class until it enters another."""

    _current: ClassVar[_Current]

    def __enter__(self) -> Self:
        self._current.outer.append(self._current.value)
        self._current.value = self
        return self

    def __exit__(self, ptype: object, value: object, trace: object) -> None:
        self._current.value = self._current.outer.pop()

    @classmethod
    def _start(cls) -> None:
        cls._current = _Current(cls)
