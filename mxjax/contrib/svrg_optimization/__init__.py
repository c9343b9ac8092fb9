"""Stochastic variance reduced gradient descent, for `Module`."""

from mxjax.contrib.svrg_optimization import svrg_module

__all__ = ["svrg_module"]
