# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any

__all__ = ['bernoulli', 'normal_n', 'uniform_n']

def bernoulli(prob: _Any = ..., logit: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw 1 with the chance `prob`, or `sigmoid(logit)`, and otherwise 0.'
def normal_n(loc: _Any = ..., scale: _Any = ..., batch_shape: _Any = ..., dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'Draw as `np.random.normal` does, with the axes `batch_shape` before those of the parameters.'
def uniform_n(low: _Any = ..., high: _Any = ..., batch_shape: _Any = ..., dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'Draw as `np.random.uniform` does, with the axes `batch_shape` before those of the parameters.'
