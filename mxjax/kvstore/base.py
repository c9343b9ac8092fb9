"""The interface of a store, and `create`."""

from typing import Any, ClassVar, TypeVar

from mxjax._core.formats.files import PathLike
from mxjax.base import BadTypeError, _as_list, check

__all__ = ["KVStoreBase", "create"]

Class = TypeVar("Class", bound=type)


class KVStoreBase:
    """What a trainer needs of a store. `register` a subclass to let `create` find it by its name."""

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[dict[str, Any]] = {}

    @staticmethod
    def register(klass: Class) -> Class:
        KVStoreBase.kv_registry[klass.__name__.lower()] = klass
        return klass

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Store the first worker's `value` under a new key, and copy it into `out`."""
        raise NotImplementedError

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Sum `value` over contexts and workers, and copy the result into `out`, or else into `value`."""
        raise NotImplementedError

    def set_optimizer(self, optimizer: Any) -> None:
        """Treat pushed values as gradients for this optimizer."""
        raise NotImplementedError

    @staticmethod
    def is_capable(capability: str) -> bool:
        """Whether the store has a capability. The only one is `OPTIMIZER`."""
        raise NotImplementedError

    def save_optimizer_states(self, fname: PathLike, dump_optimizer: bool = False) -> None:
        raise NotImplementedError

    def load_optimizer_states(self, fname: PathLike) -> None:
        raise NotImplementedError

    @property
    def type(self) -> str:
        """The name that `create` was given."""
        raise NotImplementedError

    @property
    def rank(self) -> int:
        """This worker's number, from 0."""
        raise NotImplementedError

    @property
    def num_workers(self) -> int:
        raise NotImplementedError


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
    from mxjax.kvstore.kvstore import KVStore  # it derives from this module's class

    if not isinstance(name, str):
        raise BadTypeError(f"a store's name must be a string, not {type(name).__name__}")
    name = name.lower()
    return KVStoreBase.kv_registry[name]() if name in KVStoreBase.kv_registry else KVStore(name)
