"""Whether training needs a store, and what the store does. `Trainer` and `Module` decide alike."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from mxjax.base import BadTypeError
from mxjax.kvstore.base import KVStoreBase, create

_LARGEST_ON_LOCAL_STORE = 16 * 2**20
"""MXNet updates larger weights on the devices. That choice shows in the keys of saved optimizer states."""


def is_distributed(kvstore: Any) -> bool:
    return "dist" in (kvstore if isinstance(kvstore, str) else getattr(kvstore, "type", ""))


def choose_store(
    kvstore: Any, several_contexts: bool, sizes: Iterable[int], on_store: bool | None = None
) -> tuple[Any, bool]:
    """The store, or None if none is needed, and whether it is to run the optimizer.

    `sizes` are the weights' numbers of elements. `on_store` is the caller's wish, if it has one.
    """
    if kvstore is None or (isinstance(kvstore, str) and not several_contexts and not is_distributed(kvstore)):
        return None, False
    store = create(kvstore) if isinstance(kvstore, str) else kvstore
    if not hasattr(store, "is_capable"):
        raise BadTypeError(f"kvstore must be a KVStore, its name or None, not {type(kvstore).__name__}")
    if on_store is None:
        too_large = kvstore == "local" and any(size > _LARGEST_ON_LOCAL_STORE for size in sizes)
        on_store = os.environ.get("MXNET_UPDATE_ON_KVSTORE", "1") != "0" and not too_large
    return store, on_store and store.is_capable(KVStoreBase.OPTIMIZER)


def configure_store(
    store: Any, compression: Mapping[str, Any] | None, optimizer: Any, stacklevel: int
) -> None:
    """Give a chosen store its compression, and the optimizer unless that is None."""
    if compression and store is None:
        message = "compression_params is unused, as no gradient goes through a store"
        warnings.warn(message, stacklevel=stacklevel + 1)
    elif compression:
        store.set_gradient_compression(compression)
    if optimizer is not None:
        store.set_optimizer(optimizer)
