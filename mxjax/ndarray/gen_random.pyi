# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Seq
from typing import Any as _Any

import jax as _jax

from mxjax.ndarray import NDArray as _Array

_In = _Array | _jax.Array | None
_Number = float | _jax.Array
_Ints = int | _Seq[int] | None

__all__ = ['exponential_like', 'gamma_like', 'generalized_negative_binomial_like', 'negative_binomial_like', 'normal_like', 'poisson_like', 'uniform_like']

def exponential_like(data: _In = ..., lam: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_exponential` does, in the shape and dtype of `data`.'
def gamma_like(data: _In = ..., alpha: _Number = ..., beta: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_gamma` does, in the shape and dtype of `data`.'
def generalized_negative_binomial_like(data: _In = ..., mu: _Number = ..., alpha: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_generalized_negative_binomial` does, in the shape and dtype of `data`.'
def negative_binomial_like(data: _In = ..., k: _Number = ..., p: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_negative_binomial` does, in the shape and dtype of `data`.'
def normal_like(data: _In = ..., loc: _Number = ..., scale: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_normal` does, in the shape and dtype of `data`.'
def poisson_like(data: _In = ..., lam: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_poisson` does, in the shape and dtype of `data`.'
def uniform_like(data: _In = ..., low: _Number = ..., high: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_uniform` does, in the shape and dtype of `data`.'
