"""`create`, with the classes that MXNet keeps beside it."""

from typing import Any

from mxjax.base import BadTypeError, _as_list, check
from mxjax.kvstore.interface import KVStoreBase
from mxjax.kvstore.kvstore import KVStore

__all__ = ["KVStoreBase", "create"]


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The least that a store can be: one worker, one key at a time, and no optimizer."""

    type, rank, num_workers = "teststore", 0, 1

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        for target in _as_list(out):
            value.copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        first, *others = _as_list(value)
        total = sum((x.as_in_context(first.context) for x in others), first.copy())
        self.broadcast(key, total, value if out is None else out)

    @staticmethod
    def is_capable(capability: str) -> bool:
        check(capability.lower() == KVStoreBase.OPTIMIZER, f"there is no capability {capability!r}")
        return False


def create(name: str = "local") -> Any:
    """A new store: "local", "device", "dist_sync", "dist_device_sync" or a registered class's name."""
    if not isinstance(name, str):
        raise BadTypeError(f"a store's name must be a string, not {type(name).__name__}")
    name = name.lower()
    return KVStoreBase.kv_registry[name]() if name in KVStoreBase.kv_registry else KVStore(name)
