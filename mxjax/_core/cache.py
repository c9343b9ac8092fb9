"""The bounded cache behind everything that is worked out once for each shape or attribute."""

from collections.abc import Callable, Hashable
from typing import Any


class Cache(dict[Any, Any]):
    """Keeps the latest `limit` entries that were used, and at most as many older ones.

    The dict itself holds the recent ones, so `cache.get(key) or cache.obtain(key, build)` is one lookup.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._older: dict[Any, Any] = {}

    def obtain(self, key: Hashable, build: Callable[..., Any], *arguments: Any) -> Any:
        """The entry for `key`, from `build(*arguments)` if need be. Threads that race get the same one."""
        if (entry := self.get(key)) is None and (entry := self._older.get(key)) is None:
            entry = build(*arguments)
        if len(self) >= self.limit and key not in self:
            self._older = dict(self)
            self.clear()
        return self.setdefault(key, entry)
