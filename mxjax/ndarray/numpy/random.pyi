# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any

__all__ = ['beta', 'chisquare', 'choice', 'exponential', 'gamma', 'gumbel', 'logistic', 'lognormal', 'multinomial', 'multivariate_normal', 'normal', 'pareto', 'power', 'rand', 'randint', 'randn', 'rayleigh', 'shuffle', 'uniform', 'weibull']

def beta(a: _Any, b: _Any, size: _Any = ..., dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'Draw from the beta distribution, whose mean is `a / (a + b)`.'
def chisquare(df: _Any, size: _Any = ..., dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'Draw from the chi-squared distribution with `df` degrees of freedom.'
def choice(a: _Any, size: _Any = ..., replace: _Any = ..., p: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw rows of the array `a`, or integers below the number `a`. The array `p` holds their chances.'
def exponential(scale: _Any = ..., size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the exponential distribution with mean `scale`.'
def gamma(shape: _Any, scale: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the gamma distribution, whose mean is `shape * scale`.'
def gumbel(loc: _Any = ..., scale: _Any = ..., size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the Gumbel distribution with mode `loc`.'
def logistic(loc: _Any = ..., scale: _Any = ..., size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the logistic distribution with mean `loc`.'
def lognormal(mean: _Any = ..., sigma: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw numbers whose logarithms are normal, with this mean and standard deviation.'
def multinomial(n: _Any, pvals: _Any, size: _Any = ..., **kwargs: _Any) -> _Any: 'Count how often each class comes up in `n` trials. The last has the chance that the others leave.'
def multivariate_normal(mean: _Any, cov: _Any, size: _Any = ..., check_valid: _Any = ..., tol: _Any = ...) -> _Any: 'Draw normal vectors with a positive definite covariance. The axes `size` come first.'
def normal(loc: _Any = ..., scale: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the normal distribution with mean `loc` and standard deviation `scale`.'
def pareto(a: _Any, size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the Pareto II (Lomax) distribution with shape `a`.'
def power(a: _Any, size: _Any = ...) -> _Any: 'Draw from the distribution on [0, 1] whose density is `a * x**(a - 1)`.'
def rand(*size: _Any, **kwargs: _Any) -> _Any: 'Draw evenly from [0, 1), in the shape that the arguments spell.'
def randint(low: _Any, high: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw integers from `low` up to, but not including, `high`; or below `low`. The default is int64.'
def randn(*size: _Any, **kwargs: _Any) -> _Any: 'Draw from the standard normal distribution, in the shape that the arguments spell.'
def rayleigh(scale: _Any = ..., size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the Rayleigh distribution with mode `scale`.'
def shuffle(x: _Any) -> _Any: 'Put the slices along the first axis in a random order, in place.'
def uniform(low: _Any = ..., high: _Any = ..., size: _Any = ..., dtype: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw evenly from `low` up to, but not including, `high`.'
def weibull(a: _Any, size: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Draw from the Weibull distribution with shape `a` and scale 1.'
