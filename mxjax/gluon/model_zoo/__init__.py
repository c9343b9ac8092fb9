"""Well-known networks, and the folder that holds their weights."""

from mxjax.gluon.model_zoo import model_store, vision

__all__ = ["model_store", "vision"]
