"""The mathematics of the optimizers, which `mxjax.optimizer` and `mxjax.optax` share."""
