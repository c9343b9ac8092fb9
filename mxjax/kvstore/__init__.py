"""Key-value stores, which sum gradients across contexts and processes and may update the weights."""

from mxjax.kvstore.base import KVStoreBase, create
from mxjax.kvstore.kvstore import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]
