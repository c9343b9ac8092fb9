"""The operators' short forms in Flax and `jax.numpy`. Importing this package registers them."""

from mxjax.export.flax.rules import arithmetic, indexing, layers, recurrent, shapes, windows  # noqa: F401
