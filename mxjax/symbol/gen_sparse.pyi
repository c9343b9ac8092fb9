# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Seq
from typing import Any as _Any

import jax as _jax

from mxjax.symbol import Symbol as _Array

_In = _Array | None
_Number = float | _jax.Array
_Ints = int | _Seq[int] | None

__all__ = ['ElementWiseSum', 'Embedding', 'FullyConnected', 'LinearRegressionOutput', 'LogisticRegressionOutput', 'MAERegressionOutput', '_contrib_round_ste', '_contrib_sign_ste', 'abs', 'adagrad_update', 'adam_update', 'add_n', 'arccos', 'arccosh', 'arcsin', 'arcsinh', 'arctan', 'arctanh', 'broadcast_add', 'broadcast_div', 'broadcast_minus', 'broadcast_mul', 'broadcast_plus', 'broadcast_sub', 'cast_storage', 'cbrt', 'ceil', 'clip', 'concat', 'cos', 'cosh', 'degrees', 'dot', 'elemwise_add', 'elemwise_div', 'elemwise_mul', 'elemwise_sub', 'exp', 'expm1', 'fix', 'floor', 'ftrl_update', 'gamma', 'gammaln', 'log', 'log10', 'log1p', 'log2', 'make_loss', 'mean', 'negative', 'norm', 'radians', 'relu', 'retain', 'rint', 'round', 'rsqrt', 'sgd_mom_update', 'sgd_update', 'sigmoid', 'sign', 'sin', 'sinh', 'slice', 'sqrt', 'square', 'stop_gradient', 'sum', 'tan', 'tanh', 'trunc', 'where', 'zeros_like']

def ElementWiseSum(*args: _In, **kwargs: _Any) -> _Array: 'Add any number of arrays of one shape.'
def Embedding(data: _In = ..., weight: _In = ..., input_dim: int = ..., output_dim: int = ..., dtype: _Any = ..., sparse_grad: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Look up a row of `weight` for each index in `data`.'
def FullyConnected(data: _In = ..., weight: _In = ..., bias: _In = ..., num_hidden: int = ..., no_bias: bool = ..., flatten: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data @ weight.T + bias`, a dense layer.'
def LinearRegressionOutput(data: _In = ..., label: _In = ..., grad_scale: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data`, with the gradient of a squared error.'
def LogisticRegressionOutput(data: _In = ..., label: _In = ..., grad_scale: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute a sigmoid, with the gradient of the binary cross-entropy.'
def MAERegressionOutput(data: _In = ..., label: _In = ..., grad_scale: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data`, with the gradient of an absolute error.'
def _contrib_round_ste(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round as `round` does, but pass the gradient straight through.'
def _contrib_sign_ste(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take the sign as `sign` does, but pass the gradient straight through.'
def abs(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the absolute value. The gradient at 0 is 0.'
def adagrad_update(weight: _In = ..., grad: _In = ..., history: _In = ..., lr: _Number = ..., epsilon: _Number = ..., wd: _Number = ..., rescale_grad: _Number = ..., clip_gradient: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of AdaGrad.'
def adam_update(weight: _In = ..., grad: _In = ..., mean: _In = ..., var: _In = ..., lr: _Number = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wd: _Number = ..., rescale_grad: _Number = ..., clip_gradient: _Number = ..., lazy_update: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of Adam, without bias correction.'
add_n = ElementWiseSum
def arccos(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse cosine of values from -1 to 1, in radians.'
def arccosh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse hyperbolic cosine of values from 1 up.'
def arcsin(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse sine of values from -1 to 1, in radians.'
def arcsinh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse hyperbolic sine.'
def arctan(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse tangent, in radians.'
def arctanh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the inverse hyperbolic tangent of values from -1 to 1.'
def broadcast_add(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs + rhs`, with broadcasting.'
def broadcast_div(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs / rhs`, with broadcasting.'
def broadcast_minus(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs - rhs`, with broadcasting.'
def broadcast_mul(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs * rhs`, with broadcasting.'
broadcast_plus = broadcast_add
broadcast_sub = broadcast_minus
def cast_storage(data: _In = ..., stype: str = ..., size: int | None = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Convert an array to another storage type, with the same values.'
def cbrt(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the real cube root.'
def ceil(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round up to a whole number.'
def clip(data: _In = ..., a_min: _Number = ..., a_max: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Limit `data` to the range from `a_min` to `a_max`.'
def concat(*data: _In, dim: int = ..., **kwargs: _Any) -> _Array: 'Join arrays along the axis `dim`, which is 1 by default.'
def cos(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the cosine of angles in radians.'
def cosh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the hyperbolic cosine.'
def degrees(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Convert angles from radians to degrees.'
def dot(lhs: _In = ..., rhs: _In = ..., transpose_a: bool = ..., transpose_b: bool = ..., forward_stype: str | None = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Contract the last axis of `lhs` with the first axis of `rhs`.'
def elemwise_add(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs + rhs` for two arrays of one shape.'
def elemwise_div(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs / rhs` for two arrays of one shape.'
def elemwise_mul(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs * rhs` for two arrays of one shape.'
def elemwise_sub(lhs: _In = ..., rhs: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs - rhs` for two arrays of one shape.'
def exp(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the exponential.'
def expm1(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `exp(data) - 1`, accurately near 0.'
def fix(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round towards zero, as `trunc` does.'
def floor(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round down to a whole number.'
def ftrl_update(weight: _In = ..., grad: _In = ..., z: _In = ..., n: _In = ..., lr: _Number = ..., lamda1: _Number = ..., beta: _Number = ..., wd: _Number = ..., rescale_grad: _Number = ..., clip_gradient: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of FTRL (follow the regularised leader), which makes weights sparse.'
def gamma(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the gamma function, which is `(n - 1)!` at a whole number `n`.'
def gammaln(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `log(abs(gamma(data)))`.'
def log(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the natural logarithm. 0 gives minus infinity, and a negative float NaN.'
def log10(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the logarithm to base 10.'
def log1p(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `log(1 + data)`, accurately near 0.'
def log2(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the logarithm to base 2, exactly at powers of 2.'
def make_loss(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data` as a loss: the gradient of each element is 1, whatever the cotangent.'
def mean(data: _In = ..., axis: _Ints = ..., keepdims: bool = ..., exclude: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Average elements. The mean of integers truncates.'
def negative(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `-data`.'
def norm(data: _In = ..., ord: int = ..., axis: _Ints = ..., out_dtype: _Any = ..., keepdims: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the L1 or L2 norm over some axes.'
def radians(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Convert angles from degrees to radians.'
def relu(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `max(data, 0)`. The gradient at 0 is 0.'
def retain(data: _In = ..., indices: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Keep some rows of an array, and make all others zero.'
def rint(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round to the nearest whole number, with ties downwards, not to even as in NumPy.'
def round(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round to the nearest whole number, with ties away from zero.'
def rsqrt(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `1 / sqrt(data)`.'
def sgd_mom_update(weight: _In = ..., grad: _In = ..., mom: _In = ..., lr: _Number = ..., momentum: _Number = ..., wd: _Number = ..., rescale_grad: _Number = ..., clip_gradient: _Number = ..., lazy_update: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of stochastic gradient descent with momentum.'
def sgd_update(weight: _In = ..., grad: _In = ..., lr: _Number = ..., wd: _Number = ..., rescale_grad: _Number = ..., clip_gradient: _Number = ..., lazy_update: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of stochastic gradient descent.'
def sigmoid(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `1 / (1 + exp(-data))`.'
def sign(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Give -1, 0 or 1 by the sign of each element. NaN gives 0.'
def sin(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the sine of angles in radians.'
def sinh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the hyperbolic sine.'
def slice(data: _In = ..., begin: _Any = ..., end: _Any = ..., step: _Any = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Take `begin[i]:end[i]:step[i]` along each leading axis `i`, by Python's rules for slices."
def sqrt(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the square root. A negative float gives NaN.'
def square(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data * data`.'
def stop_gradient(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data`, and give it a zero gradient.'
def sum(data: _In = ..., axis: _Ints = ..., keepdims: bool = ..., exclude: bool = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Add up elements.'
def tan(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the tangent of angles in radians.'
def tanh(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the hyperbolic tangent.'
def trunc(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Round towards zero.'
def where(condition: _In = ..., x: _In = ..., y: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Take `x` where `condition` is not zero, and `y` elsewhere.'
def zeros_like(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Make zeros with the shape and dtype of `data`.'
