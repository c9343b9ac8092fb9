"""The interface of a store."""

from typing import Any, ClassVar, TypeVar

from mxjax._core.formats.files import PathLike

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
