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

__all__ = ['_CachedOp', '_Div', '_DivScalar', '_Equal', '_EqualScalar', '_Greater', '_GreaterEqualScalar', '_GreaterScalar', '_Greater_Equal', '_Hypot', '_HypotScalar', '_Lesser', '_LesserEqualScalar', '_LesserScalar', '_Lesser_Equal', '_LogicalAndScalar', '_LogicalOrScalar', '_LogicalXorScalar', '_Logical_And', '_Logical_Or', '_Logical_Xor', '_Maximum', '_MaximumScalar', '_Minimum', '_MinimumScalar', '_Minus', '_MinusScalar', '_Mod', '_ModScalar', '_Mul', '_MulScalar', '_NotEqualScalar', '_Not_Equal', '_Plus', '_PlusScalar', '_Power', '_PowerScalar', '_RDivScalar', '_RMinusScalar', '_RModScalar', '_RPowerScalar', '_adamw_update', '_add', '_arange', '_cond', '_copy', '_copyto', '_crop_assign', '_crop_assign_scalar', '_div', '_div_scalar', '_equal', '_equal_scalar', '_eye', '_foreach', '_full', '_grad_add', '_greater', '_greater_equal', '_greater_equal_scalar', '_greater_scalar', '_histogram', '_hypot', '_hypot_scalar', '_identity_with_attr_like_rhs', '_lesser', '_lesser_equal', '_lesser_equal_scalar', '_lesser_scalar', '_linspace', '_logical_and', '_logical_and_scalar', '_logical_or', '_logical_or_scalar', '_logical_xor', '_logical_xor_scalar', '_maximum', '_maximum_scalar', '_minimum', '_minimum_scalar', '_minus', '_minus_scalar', '_mod', '_mod_scalar', '_mp_adamw_update', '_mul', '_mul_scalar', '_multi_adamw_update', '_multi_lamb_update', '_multi_mp_adamw_update', '_multi_mp_lamb_update', '_not_equal', '_not_equal_scalar', '_onehot_encode', '_ones', '_plus', '_plus_scalar', '_power', '_power_scalar', '_random_exponential', '_random_exponential_like', '_random_gamma', '_random_gamma_like', '_random_generalized_negative_binomial', '_random_generalized_negative_binomial_like', '_random_negative_binomial', '_random_negative_binomial_like', '_random_normal', '_random_normal_like', '_random_pdf_dirichlet', '_random_pdf_exponential', '_random_pdf_gamma', '_random_pdf_generalized_negative_binomial', '_random_pdf_negative_binomial', '_random_pdf_normal', '_random_pdf_poisson', '_random_pdf_uniform', '_random_poisson', '_random_poisson_like', '_random_randint', '_random_uniform', '_random_uniform_like', '_ravel_multi_index', '_rdiv_scalar', '_rminus_scalar', '_rmod_scalar', '_rnn_param_concat', '_rpower_scalar', '_sample_exponential', '_sample_gamma', '_sample_generalized_negative_binomial', '_sample_multinomial', '_sample_negative_binomial', '_sample_normal', '_sample_poisson', '_sample_uniform', '_sample_unique_zipfian', '_scatter_elemwise_div', '_scatter_minus_scalar', '_scatter_plus_scalar', '_scatter_set_nd', '_set_value', '_sg_mkldnn_conv', '_sg_mkldnn_fully_connected', '_sg_mkldnn_selfatt_qk', '_sg_mkldnn_selfatt_valatt', '_shuffle', '_slice_assign', '_slice_assign_scalar', '_split_v2', '_square_sum', '_sub', '_unravel_index', '_while_loop', '_zeros', '_zeros_without_dtype']

def _CachedOp(*data: _In, subgraphs: _Any = ..., **kwargs: _Any) -> _Any: "Run a subgraph as one node, as MXNet's partitioners leave it in a graph."
def _Div(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs / rhs` for two arrays of one shape.'
def _DivScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data / scalar`.'
def _Equal(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs == rhs` as 0 or 1 for two arrays of one shape.'
def _EqualScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data == scalar` as 0 or 1.'
def _Greater(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs > rhs` as 0 or 1 for two arrays of one shape.'
def _GreaterEqualScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data >= scalar` as 0 or 1.'
def _GreaterScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data > scalar` as 0 or 1.'
def _Greater_Equal(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs >= rhs` as 0 or 1 for two arrays of one shape.'
def _Hypot(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `sqrt(lhs**2 + rhs**2)` for two arrays of one shape.'
def _HypotScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `sqrt(data**2 + scalar**2)`.'
def _Lesser(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs < rhs` as 0 or 1 for two arrays of one shape.'
def _LesserEqualScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data <= scalar` as 0 or 1.'
def _LesserScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data < scalar` as 0 or 1.'
def _Lesser_Equal(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs <= rhs` as 0 or 1 for two arrays of one shape.'
def _LogicalAndScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data and scalar` as 0 or 1.'
def _LogicalOrScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data or scalar` as 0 or 1.'
def _LogicalXorScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data xor scalar` as 0 or 1.'
def _Logical_And(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs and rhs` as 0 or 1 for two arrays of one shape.'
def _Logical_Or(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs or rhs` as 0 or 1 for two arrays of one shape.'
def _Logical_Xor(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs xor rhs` as 0 or 1 for two arrays of one shape.'
def _Maximum(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `max(lhs, rhs)` for two arrays of one shape.'
def _MaximumScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `max(data, scalar)`.'
def _Minimum(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `min(lhs, rhs)` for two arrays of one shape.'
def _MinimumScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `min(data, scalar)`.'
def _Minus(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs - rhs` for two arrays of one shape.'
def _MinusScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data - scalar`.'
def _Mod(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs % rhs` (0 for a zero divisor) for two arrays of one shape.'
def _ModScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data % scalar` (0 for a zero divisor).'
def _Mul(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs * rhs` for two arrays of one shape.'
def _MulScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data * scalar`.'
def _NotEqualScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data != scalar` as 0 or 1.'
def _Not_Equal(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs != rhs` as 0 or 1 for two arrays of one shape.'
def _Plus(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs + rhs` for two arrays of one shape.'
def _PlusScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data + scalar`.'
def _Power(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs ** rhs` for two arrays of one shape.'
def _PowerScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data ** scalar`.'
def _RDivScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `scalar / data`.'
def _RMinusScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `scalar - data`.'
def _RModScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `scalar % data` (0 for a zero divisor).'
def _RPowerScalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `scalar ** data`.'
def _adamw_update(weight: _In = ..., grad: _In = ..., mean: _In = ..., var: _In = ..., rescale_grad: _In = ..., lr: _Number = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wd: _Number = ..., eta: _Number = ..., clip_gradient: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Take a step of AdamW, which applies weight decay apart from the gradient.'
_add = _Plus
def _arange(start: float = ..., stop: float | None = ..., step: float = ..., repeat: int = ..., infer_range: bool = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Count from `start` to just before `stop`.'
def _cond(*data: _In, subgraphs: _Any = ..., num_outputs: int = ..., cond_input_locs: _Ints = ..., then_input_locs: _Ints = ..., else_input_locs: _Ints = ..., **kwargs: _Any) -> _Any: 'Run the second subgraph if the first gives a number that is not zero, and otherwise the third.'
def _copy(data: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data`, and pass its gradient on unchanged.'
def _copyto(data: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Return `data`. With `out=`, `mx.nd` uses this to copy between arrays and devices.'
def _crop_assign(lhs: _In = ..., rhs: _In = ..., begin: _Any = ..., end: _Any = ..., step: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Replace the part of `lhs` that `slice` would take with `rhs`.'
def _crop_assign_scalar(data: _In = ..., scalar: _Number = ..., begin: _Any = ..., end: _Any = ..., step: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Fill the part of `data` that `slice` would take with `scalar`.'
_div = _Div
_div_scalar = _DivScalar
_equal = _Equal
_equal_scalar = _EqualScalar
def _eye(N: int = ..., M: int = ..., k: int = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make a matrix with ones on one diagonal, and zeros elsewhere.'
def _foreach(*data: _In, subgraphs: _Any = ..., num_outputs: int = ..., num_out_data: int = ..., in_state_locs: _Ints = ..., in_data_locs: _Ints = ..., remain_locs: _Ints = ..., **kwargs: _Any) -> _Any: 'Run a subgraph on each row of the data, carrying states from step to step.'
def _full(shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., value: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make an array filled with one number.'
def _grad_add(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs + rhs`, the sum of two gradients, for two arrays of one shape.'
_greater = _Greater
_greater_equal = _Greater_Equal
_greater_equal_scalar = _GreaterEqualScalar
_greater_scalar = _GreaterScalar
def _histogram(data: _In = ..., bins: _In = ..., bin_cnt: int | None = ..., range: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Count the elements in each bin.'
_hypot = _Hypot
_hypot_scalar = _HypotScalar
def _identity_with_attr_like_rhs(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Return `lhs`. In a graph, this ties its shape and dtype to those of `rhs`.'
_lesser = _Lesser
_lesser_equal = _Lesser_Equal
_lesser_equal_scalar = _LesserEqualScalar
_lesser_scalar = _LesserScalar
def _linspace(start: float = ..., stop: float = ..., num: int = ..., endpoint: bool = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make evenly spaced values from `start` to `stop`.'
_logical_and = _Logical_And
_logical_and_scalar = _LogicalAndScalar
_logical_or = _Logical_Or
_logical_or_scalar = _LogicalOrScalar
_logical_xor = _Logical_Xor
_logical_xor_scalar = _LogicalXorScalar
_maximum = _Maximum
_maximum_scalar = _MaximumScalar
_minimum = _Minimum
_minimum_scalar = _MinimumScalar
_minus = _Minus
_minus_scalar = _MinusScalar
_mod = _Mod
_mod_scalar = _ModScalar
def _mp_adamw_update(weight: _In = ..., grad: _In = ..., mean: _In = ..., var: _In = ..., weight32: _In = ..., rescale_grad: _In = ..., lr: _Number = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wd: _Number = ..., eta: _Number = ..., clip_gradient: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Run `adamw_update` on the float32 copy of a weight, with all state in float32.'
_mul = _Mul
_mul_scalar = _MulScalar
def _multi_adamw_update(*data: _In, lrs: _Any = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wds: _Any = ..., etas: _Any = ..., clip_gradient: _Number = ..., num_weights: int = ..., **kwargs: _Any) -> _Any: 'Run `adamw_update` on several weights in one call.'
def _multi_lamb_update(*data: _In, learning_rates: _Any = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wds: _Any = ..., rescale_grad: _Number = ..., lower_bound: _Number = ..., upper_bound: _Number = ..., clip_gradient: _Number = ..., bias_correction: bool = ..., step_count: _Any = ..., num_tensors: int = ..., **kwargs: _Any) -> _Any: 'Run both phases of LAMB on several weights in one call.'
def _multi_mp_adamw_update(*data: _In, lrs: _Any = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wds: _Any = ..., etas: _Any = ..., clip_gradient: _Number = ..., num_weights: int = ..., **kwargs: _Any) -> _Any: 'Run `mp_adamw_update` on several weights in one call.'
def _multi_mp_lamb_update(*data: _In, learning_rates: _Any = ..., beta1: _Number = ..., beta2: _Number = ..., epsilon: _Number = ..., wds: _Any = ..., rescale_grad: _Number = ..., lower_bound: _Number = ..., upper_bound: _Number = ..., clip_gradient: _Number = ..., bias_correction: bool = ..., step_count: _Any = ..., num_tensors: int = ..., **kwargs: _Any) -> _Any: 'Run both phases of LAMB on several weights in one call.'
_not_equal = _Not_Equal
_not_equal_scalar = _NotEqualScalar
def _onehot_encode(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Encode the indices `lhs` as one-hot rows, in a matrix of the shape of `rhs`.'
def _ones(shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make an array of ones.'
_plus = _Plus
_plus_scalar = _PlusScalar
_power = _Power
_power_scalar = _PowerScalar
def _random_exponential(lam: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw from the exponential distribution with rate `lam`, whose mean is `1 / lam`.'
def _random_exponential_like(data: _In = ..., lam: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_exponential` does, in the shape and dtype of `data`.'
def _random_gamma(alpha: _Number = ..., beta: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw from the gamma distribution with shape `alpha` and scale `beta`, whose mean is their product.'
def _random_gamma_like(data: _In = ..., alpha: _Number = ..., beta: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_gamma` does, in the shape and dtype of `data`.'
def _random_generalized_negative_binomial(mu: _Number = ..., alpha: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw negative binomial counts with mean `mu` and variance `mu + alpha * mu**2`.'
def _random_generalized_negative_binomial_like(data: _In = ..., mu: _Number = ..., alpha: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_generalized_negative_binomial` does, in the shape and dtype of `data`.'
def _random_negative_binomial(k: _Number = ..., p: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw the number of failures before `k` successes, each of which has the chance `p`.'
def _random_negative_binomial_like(data: _In = ..., k: _Number = ..., p: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_negative_binomial` does, in the shape and dtype of `data`.'
def _random_normal(loc: _Number = ..., scale: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw from the normal distribution with mean `loc` and standard deviation `scale`.'
def _random_normal_like(data: _In = ..., loc: _Number = ..., scale: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_normal` does, in the shape and dtype of `data`.'
def _random_pdf_dirichlet(sample: _In = ..., alpha: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the Dirichlet density, `gamma(sum(alpha)) * prod(x**(alpha - 1) / gamma(alpha))`.'
def _random_pdf_exponential(sample: _In = ..., lam: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the exponential density, `lam * exp(-lam * x)`.'
def _random_pdf_gamma(sample: _In = ..., alpha: _In = ..., beta: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the gamma density, `beta**alpha * x**(alpha - 1) * exp(-beta * x) / gamma(alpha)`.'
def _random_pdf_generalized_negative_binomial(sample: _In = ..., mu: _In = ..., alpha: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the negative binomial mass with mean `mu` and variance `mu + alpha * mu**2`.'
def _random_pdf_negative_binomial(sample: _In = ..., k: _In = ..., p: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the chance of `sample` failures before `k` successes.'
def _random_pdf_normal(sample: _In = ..., mu: _In = ..., sigma: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the normal density, `exp(-((x - mu) / sigma)**2 / 2) / (sigma * sqrt(2 * pi))`.'
def _random_pdf_poisson(sample: _In = ..., lam: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the Poisson mass, `lam**x * exp(-lam) / x!`.'
def _random_pdf_uniform(sample: _In = ..., low: _In = ..., high: _In = ..., is_log: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute the uniform density, `1 / (high - low)`, whatever the sample.'
def _random_poisson(lam: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw from the Poisson distribution with mean `lam`.'
def _random_poisson_like(data: _In = ..., lam: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_poisson` does, in the shape and dtype of `data`.'
def _random_randint(low: _Number = ..., high: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw integers evenly from `low` up to, but not including, `high`.'
def _random_uniform(low: _Number = ..., high: _Number = ..., shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw evenly from `low` up to, but not including, `high`.'
def _random_uniform_like(data: _In = ..., low: _Number = ..., high: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_uniform` does, in the shape and dtype of `data`.'
def _ravel_multi_index(data: _In = ..., shape: _Ints = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Turn each column of `data`, an index into an array of shape `shape`, into a flat index.'
_rdiv_scalar = _RDivScalar
_rminus_scalar = _RMinusScalar
_rmod_scalar = _RModScalar
def _rnn_param_concat(*data: _In, dim: int = ..., **kwargs: _Any) -> _Array: 'Join flattened weights and biases into the parameter vector of `RNN`.'
_rpower_scalar = _RPowerScalar
def _sample_exponential(lam: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_exponential` does, for each element of `lam`.'
def _sample_gamma(alpha: _In = ..., beta: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_gamma` does, for each element of `alpha` and `beta`.'
def _sample_generalized_negative_binomial(mu: _In = ..., alpha: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_generalized_negative_binomial` does, for each element of `mu` and `alpha`.'
def _sample_multinomial(data: _In = ..., shape: _Ints = ..., get_prob: bool = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Draw classes from each distribution along the last axis of `data`.'
def _sample_negative_binomial(k: _In = ..., p: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_negative_binomial` does, for each element of `k` and `p`.'
def _sample_normal(mu: _In = ..., sigma: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_normal` does, for each element of `mu` and `sigma`.'
def _sample_poisson(lam: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_poisson` does, for each element of `lam`.'
def _sample_uniform(low: _In = ..., high: _In = ..., shape: _Ints = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Draw as `random_uniform` does, for each element of `low` and `high`.'
def _sample_unique_zipfian(range_max: int = ..., shape: _Ints = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Draw rows of distinct classes below `range_max`, and count the draws that each row took.'
def _scatter_elemwise_div(lhs: _In = ..., rhs: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `lhs / rhs` at the stored elements for two arrays of one shape.'
def _scatter_minus_scalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data - scalar` at the stored elements.'
def _scatter_plus_scalar(data: _In = ..., scalar: _Number = ..., is_int: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `data + scalar` at the stored elements.'
def _scatter_set_nd(lhs: _In = ..., rhs: _In = ..., indices: _In = ..., shape: _Ints = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Write `rhs` into `lhs`, as `scatter_nd` writes into zeros.'
def _set_value(src: _Number = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make the float32 array `[src]`, with which `mx.nd` fills its `out=`.'
def _sg_mkldnn_conv(*data: _In, subgraphs: _Any = ..., quantized: bool = ..., with_bn: bool = ..., with_act: bool = ..., with_sum: bool = ..., with_postsum_act: bool = ..., with_relu: bool = ..., with_postsum_relu: bool = ..., dedup_sum: bool = ..., min_calib_range: float | None = ..., max_calib_range: float | None = ..., **kwargs: _Any) -> _Any: 'Run a convolution, and after it any of BatchNorm, an activation, a sum and another activation.'
def _sg_mkldnn_fully_connected(*data: _In, subgraphs: _Any = ..., quantized: bool = ..., enable_float_output: bool = ..., with_eltwise: bool = ..., with_relu: bool = ..., channel_wise_quantize: bool | None = ..., min_calib_range: float | None = ..., max_calib_range: float | None = ..., **kwargs: _Any) -> _Any: 'Run a fully connected layer, and after it any activation.'
def _sg_mkldnn_selfatt_qk(queries_keys_values: _In = ..., min_qkv: _In = ..., max_qkv: _In = ..., subgraphs: _Any = ..., heads: int = ..., quantized: bool = ..., enable_float_output: bool = ..., min_calib_range: float | None = ..., max_calib_range: float | None = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Compute the scores of self-attention as `interleaved_matmul_selfatt_qk` does, in floats or on int8.'
def _sg_mkldnn_selfatt_valatt(queries_keys_values: _In = ..., attention: _In = ..., min_qkv: _In = ..., max_qkv: _In = ..., min_attention: _In = ..., max_attention: _In = ..., subgraphs: _Any = ..., heads: int = ..., quantized: bool = ..., enable_float_output: bool = ..., min_calib_range: float | None = ..., max_calib_range: float | None = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Mix the values by attention as `interleaved_matmul_selfatt_valatt` does, in floats or on 8 bits.'
def _shuffle(data: _In = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Put the slices along the first axis in a random order.'
_slice_assign = _crop_assign
_slice_assign_scalar = _crop_assign_scalar
def _split_v2(data: _In = ..., indices: _Ints = ..., axis: int = ..., squeeze_axis: bool = ..., sections: int = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Any: 'Split `data` along `axis` into `sections` pieces, or else into pieces that start at `indices`.'
def _square_sum(data: _In = ..., axis: _Ints = ..., keepdims: bool = ..., exclude: bool = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Add up the squares of elements.'
_sub = _Minus
def _unravel_index(data: _In = ..., shape: _Ints = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Turn flat indices into indices into an array of shape `shape`, along a new first axis.'
def _while_loop(*data: _In, subgraphs: _Any = ..., num_outputs: int = ..., num_out_data: int = ..., max_iterations: int = ..., cond_input_locs: _Ints = ..., func_input_locs: _Ints = ..., func_var_locs: _Ints = ..., **kwargs: _Any) -> _Any: 'Run the second subgraph while the first holds, at most `max_iterations` times.'
def _zeros(shape: _Ints = ..., ctx: _Any = ..., dtype: _Any = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make an array of zeros.'
def _zeros_without_dtype(shape: _Ints = ..., ctx: _Any = ..., dtype: int = ..., out: _Any = ..., name: _Any = ..., **kwargs: _Any) -> _Array: 'Make an array of zeros whose dtype a graph infers.'
