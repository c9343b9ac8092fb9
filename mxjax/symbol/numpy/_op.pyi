# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any

__all__ = ['arange', 'empty_like', 'eye', 'full', 'full_like', 'identity', 'indices', 'linspace', 'logspace', 'ones', 'ones_like', 'zeros', 'zeros_like', 'delete', 'diag', 'diag_indices_from', 'diagflat', 'diagonal', 'insert', 'pad', 'trace', 'tril', 'around', 'clip', 'nan_to_num', 'round', 'round_', 'where', 'absolute', 'abs', 'arccos', 'arccosh', 'arcsin', 'arcsinh', 'arctan', 'arctanh', 'bitwise_not', 'cbrt', 'ceil', 'cos', 'cosh', 'degrees', 'exp', 'expm1', 'fix', 'floor', 'isfinite', 'isinf', 'isnan', 'isneginf', 'isposinf', 'log', 'log10', 'log1p', 'log2', 'logical_not', 'radians', 'reciprocal', 'rint', 'sign', 'sin', 'sinh', 'sqrt', 'square', 'tan', 'tanh', 'trunc', 'fabs', 'deg2rad', 'rad2deg', 'hypot', 'lcm', 'maximum', 'minimum', 'arctan2', 'copysign', 'ldexp', 'divide', 'remainder', 'negative', 'invert', 'add', 'subtract', 'multiply', 'true_divide', 'mod', 'power', 'bitwise_and', 'bitwise_or', 'bitwise_xor', 'equal', 'not_equal', 'less', 'less_equal', 'greater', 'greater_equal', 'append', 'array_split', 'column_stack', 'concatenate', 'dsplit', 'dstack', 'hsplit', 'hstack', 'row_stack', 'split', 'stack', 'vsplit', 'vstack', 'bincount', 'blackman', 'diff', 'ediff1d', 'einsum', 'hamming', 'hanning', 'histogram', 'may_share_memory', 'nonzero', 'percentile', 'polyval', 'quantile', 'shares_memory', 'unique', 'dot', 'inner', 'matmul', 'outer', 'tensordot', 'vdot', 'all', 'amax', 'amin', 'any', 'argmax', 'argmin', 'argsort', 'average', 'cumsum', 'max', 'mean', 'min', 'prod', 'product', 'sometrue', 'sort', 'std', 'sum', 'var', 'atleast_1d', 'atleast_2d', 'atleast_3d', 'broadcast_to', 'copy', 'expand_dims', 'flip', 'fliplr', 'flipud', 'moveaxis', 'ravel', 'repeat', 'reshape', 'resize', 'roll', 'rot90', 'squeeze', 'swapaxes', 'take', 'tile', 'transpose', 'unravel_index']

def arange(start: _Any, stop: _Any = ..., step: _Any = ..., dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'The numbers from `start` up to but not including `stop`. Without `stop`, from 0 to `start`.'
def empty_like(prototype: _Any, dtype: _Any = ..., order: _Any = ..., subok: _Any = ..., shape: _Any = ...) -> _Any: 'An array to be written to, like `prototype`. Its elements are zeros.'
def eye(N: _Any, M: _Any = ..., k: _Any = ..., dtype: _Any = ..., **kwargs: _Any) -> _Any: 'An N by M matrix with ones on diagonal `k`. It also takes `ctx`.'
def full(shape: _Any, fill_value: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'An array filled with a number, or with an array that broadcasts to `shape` and gives its dtype.'
def full_like(a: _Any, fill_value: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'An array filled with a number, with the shape of `a` and by default its dtype.'
def identity(n: _Any, dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'The n by n identity matrix.'
def indices(dimensions: _Any, dtype: _Any = ..., ctx: _Any = ...) -> _Any: "For each axis of a grid, every element's position on that axis."
def linspace(start: _Any, stop: _Any, num: _Any = ..., endpoint: _Any = ..., retstep: _Any = ..., dtype: _Any = ..., axis: _Any = ..., ctx: _Any = ...) -> _Any: '`num` evenly spaced numbers. With `retstep`, also `(stop - start) / (num - 1)`.'
def logspace(start: _Any, stop: _Any, num: _Any = ..., endpoint: _Any = ..., base: _Any = ..., dtype: _Any = ..., axis: _Any = ..., ctx: _Any = ...) -> _Any: '`base` to the power of `num` evenly spaced numbers.'
def ones(shape: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ...) -> _Any: 'An array of ones.'
def ones_like(a: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Ones, with the shape of `a` and by default its dtype.'
def zeros(shape: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ...) -> _Any: 'An array of zeros.'
def zeros_like(a: _Any, dtype: _Any = ..., order: _Any = ..., ctx: _Any = ..., out: _Any = ...) -> _Any: 'Zeros, with the shape of `a` and by default its dtype.'
def delete(arr: _Any, obj: _Any, axis: _Any = ...) -> _Any: 'Leave out the positions `obj`. Without `axis`, `arr` is flattened.'
def diag(array: _Any, k: _Any = ..., **kwargs: _Any) -> _Any: 'The `k`-th diagonal of a matrix, or a matrix with a vector on that diagonal.'
def diag_indices_from(arr: _Any) -> _Any: "The main diagonal's coordinates along each axis: a tuple of arrays, or the rows of one symbol."
def diagflat(array: _Any, k: _Any = ..., **kwargs: _Any) -> _Any: 'A matrix with all the elements on its `k`-th diagonal.'
def diagonal(a: _Any, offset: _Any = ..., axis1: _Any = ..., axis2: _Any = ..., **kwargs: _Any) -> _Any: 'A copy of a diagonal over two axes, as the last axis.'
def insert(arr: _Any, obj: _Any, values: _Any, axis: _Any = ...) -> _Any: 'Insert `values` before the positions `obj`. Without `axis`, `arr` is flattened.'
def pad(x: _Any, pad_width: _Any = ..., mode: _Any = ..., **kwargs: _Any) -> _Any: 'Widen each axis by its pair (before, after) in the tuple `pad_width`.'
def trace(a: _Any, offset: _Any = ..., axis1: _Any = ..., axis2: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The sum along a diagonal over two axes.'
def tril(m: _Any, k: _Any = ...) -> _Any: '`m` with zeros above the `k`-th diagonal of its last two axes.'
def around(x: _Any, decimals: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Round to a number of decimals, with halves going to the even neighbour.'
def clip(a: _Any, a_min: _Any, a_max: _Any, out: _Any = ...) -> _Any: 'Limit the elements to the range between two numbers. One of them may be None.'
def nan_to_num(x: _Any, copy: _Any = ..., nan: _Any = ..., posinf: _Any = ..., neginf: _Any = ..., **kwargs: _Any) -> _Any: 'Replace NaN and the infinities by finite numbers. Without `copy`, an array is changed in place.'
def round(x: _Any, decimals: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Round to a number of decimals, with halves going to the even neighbour.'
def round_(x: _Any, decimals: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Round to a number of decimals, with halves going to the even neighbour.'
def where(condition: _Any, x: _Any = ..., y: _Any = ...) -> _Any: 'The elements of `x` where `condition` holds, and of `y` elsewhere. With neither, `nonzero`.'
def absolute(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `absolute` of each element."
def abs(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `abs` of each element."
def arccos(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arccos` of each element."
def arccosh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arccosh` of each element."
def arcsin(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arcsin` of each element."
def arcsinh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arcsinh` of each element."
def arctan(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arctan` of each element."
def arctanh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arctanh` of each element."
def bitwise_not(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `bitwise_not` of each element."
def cbrt(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `cbrt` of each element."
def ceil(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `ceil` of each element."
def cos(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `cos` of each element."
def cosh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `cosh` of each element."
def degrees(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `degrees` of each element."
def exp(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `exp` of each element."
def expm1(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `expm1` of each element."
def fix(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `fix` of each element."
def floor(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `floor` of each element."
def isfinite(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `isfinite` of each element."
def isinf(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `isinf` of each element."
def isnan(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `isnan` of each element."
def isneginf(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `isneginf` of each element."
def isposinf(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `isposinf` of each element."
def log(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `log` of each element."
def log10(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `log10` of each element."
def log1p(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `log1p` of each element."
def log2(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `log2` of each element."
def logical_not(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `logical_not` of each element."
def radians(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `radians` of each element."
def reciprocal(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `reciprocal` of each element."
def rint(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `rint` of each element."
def sign(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `sign` of each element."
def sin(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `sin` of each element."
def sinh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `sinh` of each element."
def sqrt(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `sqrt` of each element."
def square(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `square` of each element."
def tan(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `tan` of each element."
def tanh(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `tanh` of each element."
def trunc(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `trunc` of each element."
def fabs(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `fabs` of each element."
def deg2rad(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `deg2rad` of each element."
def rad2deg(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `rad2deg` of each element."
def hypot(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `hypot` of two arrays that broadcast, or of one and a number."
def lcm(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `lcm` of two arrays that broadcast, or of one and a number."
def maximum(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `maximum` of two arrays that broadcast, or of one and a number."
def minimum(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `minimum` of two arrays that broadcast, or of one and a number."
def arctan2(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `arctan2` of two arrays that broadcast, or of one and a number."
def copysign(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `copysign` of two arrays that broadcast, or of one and a number."
def ldexp(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `ldexp` of two arrays that broadcast, or of one and a number."
def divide(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `divide` of two arrays that broadcast, or of one and a number."
def remainder(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `remainder` of two arrays that broadcast, or of one and a number."
def negative(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `negative` of each element."
def invert(x: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `invert` of each element."
def add(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `add` of two arrays that broadcast, or of one and a number."
def subtract(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `subtract` of two arrays that broadcast, or of one and a number."
def multiply(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `multiply` of two arrays that broadcast, or of one and a number."
def true_divide(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `true_divide` of two arrays that broadcast, or of one and a number."
def mod(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `mod` of two arrays that broadcast, or of one and a number."
def power(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `power` of two arrays that broadcast, or of one and a number."
def bitwise_and(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `bitwise_and` of two arrays that broadcast, or of one and a number."
def bitwise_or(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `bitwise_or` of two arrays that broadcast, or of one and a number."
def bitwise_xor(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `bitwise_xor` of two arrays that broadcast, or of one and a number."
def equal(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `equal` of two arrays that broadcast, or of one and a number."
def not_equal(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `not_equal` of two arrays that broadcast, or of one and a number."
def less(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `less` of two arrays that broadcast, or of one and a number."
def less_equal(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `less_equal` of two arrays that broadcast, or of one and a number."
def greater(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `greater` of two arrays that broadcast, or of one and a number."
def greater_equal(x1: _Any, x2: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: "NumPy's `greater_equal` of two arrays that broadcast, or of one and a number."
def append(arr: _Any, values: _Any, axis: _Any = ...) -> _Any: '`concatenate` of two arrays.'
def array_split(ary: _Any, indices_or_sections: _Any, axis: _Any = ...) -> _Any: 'Like `split`, but the first sections may be longer by one.'
def column_stack(tup: _Any) -> _Any: 'Join arrays along the second axis. Vectors become columns.'
def concatenate(seq: _Any, axis: _Any = ..., out: _Any = ...) -> _Any: 'Join arrays along an axis, or with None the flattened arrays.'
def dsplit(ary: _Any, indices_or_sections: _Any) -> _Any: '`split` along the third axis.'
def dstack(arrays: _Any) -> _Any: 'Join arrays along the third axis.'
def hsplit(ary: _Any, indices_or_sections: _Any) -> _Any: "`split` along the second axis, or a vector's only one."
def hstack(arrays: _Any) -> _Any: 'Join arrays along the second axis, or vectors end to end.'
def row_stack(arrays: _Any, out: _Any = ...) -> _Any: 'Join arrays along the first axis. Vectors become rows.'
def split(ary: _Any, indices_or_sections: _Any, axis: _Any = ...) -> _Any: 'Split along an axis into a number of equal sections, or at a list of positions.'
def stack(arrays: _Any, axis: _Any = ..., out: _Any = ...) -> _Any: 'Join arrays along a new axis.'
def vsplit(ary: _Any, indices_or_sections: _Any) -> _Any: '`split` along the first axis.'
def vstack(arrays: _Any, out: _Any = ...) -> _Any: 'Join arrays along the first axis. Vectors become rows.'
def bincount(x: _Any, weights: _Any = ..., minlength: _Any = ...) -> _Any: 'How often each integer from 0 up occurs, or the sum of its `weights`.'
def blackman(M: _Any, dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'A Blackman window of `M` points.'
def diff(a: _Any, n: _Any = ..., axis: _Any = ..., prepend: _Any = ..., append: _Any = ...) -> _Any: 'The `n`-th differences of neighbours along `axis`.'
def ediff1d(ary: _Any, to_end: _Any = ..., to_begin: _Any = ...) -> _Any: 'The differences of the flattened array, between two numbers or arrays if those are given.'
def einsum(*operands: _Any, out: _Any = ..., optimize: _Any = ...) -> _Any: "Multiply and sum the arrays as the first argument says in Einstein's notation."
def hamming(M: _Any, dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'A Hamming window of `M` points.'
def hanning(M: _Any, dtype: _Any = ..., ctx: _Any = ...) -> _Any: 'A Hann window of `M` points.'
def histogram(a: _Any, bins: _Any = ..., range: _Any = ..., normed: _Any = ..., weights: _Any = ..., density: _Any = ...) -> _Any: 'The counts and the edges. `bins` is an array of edges, or the number of equal parts of `range`.'
def may_share_memory(a: _Any, b: _Any, max_work: _Any = ...) -> _Any: 'Whether a write to one array can change the other. The answer is exact, whatever `max_work` is.'
def nonzero(a: _Any) -> _Any: 'For each axis, the int64 coordinates of the elements that are not zero.'
def percentile(a: _Any, q: _Any, axis: _Any = ..., out: _Any = ..., overwrite_input: _Any = ..., interpolation: _Any = ..., keepdims: _Any = ...) -> _Any: 'The value below which `q` percent of the elements lie. A vector `q` gives the first axis.'
def polyval(p: _Any, x: _Any) -> _Any: "The polynomial with the coefficients `p`, the highest power's first, at each `x`."
def quantile(a: _Any, q: _Any, axis: _Any = ..., out: _Any = ..., overwrite_input: _Any = ..., interpolation: _Any = ..., keepdims: _Any = ...) -> _Any: '`percentile`, with `q` from 0 to 1.'
def shares_memory(a: _Any, b: _Any, max_work: _Any = ...) -> _Any: 'Whether a write to one array can change the other. The answer is exact, whatever `max_work` is.'
def unique(ar: _Any, return_index: _Any = ..., return_inverse: _Any = ..., return_counts: _Any = ..., axis: _Any = ...) -> _Any: 'The sorted distinct elements, or slices along `axis`. With any flag, a tuple as in NumPy.'
def dot(a: _Any, b: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: 'The sum of products over the last axis of `a`, and the last but one of `b` or its only one.'
def inner(a: _Any, b: _Any) -> _Any: 'The sum of products over the last axis of both.'
def matmul(a: _Any, b: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: 'The matrix product over the last two axes. The others broadcast.'
def outer(a: _Any, b: _Any) -> _Any: 'The matrix of the products of each element of `a` with each of `b`.'
def tensordot(a: _Any, b: _Any, axes: _Any = ...) -> _Any: 'The sum of products over a pair of lists of axes, or over so many last of `a` and first of `b`.'
def vdot(a: _Any, b: _Any) -> _Any: 'The dot product of the flattened arrays.'
def all(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Whether all elements are true.'
def amax(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The largest element.'
def amin(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The smallest element.'
def any(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Whether any element is true.'
def argmax(a: _Any, axis: _Any = ..., out: _Any = ...) -> _Any: 'The position of the first largest element, as int64.'
def argmin(a: _Any, axis: _Any = ..., out: _Any = ...) -> _Any: 'The position of the first smallest element, as int64.'
def argsort(a: _Any, axis: _Any = ..., kind: _Any = ..., order: _Any = ...) -> _Any: 'The positions that sort the array, as int64. The sort is stable, which satisfies every `kind`.'
def average(a: _Any, axis: _Any = ..., weights: _Any = ..., returned: _Any = ..., out: _Any = ...) -> _Any: 'The weighted mean. With `returned`, a list of that and the sum of the weights.'
def cumsum(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The running sum.'
def max(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The largest element.'
def mean(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., keepdims: _Any = ...) -> _Any: 'The arithmetic mean.'
def min(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The smallest element.'
def prod(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., keepdims: _Any = ..., **kwargs: _Any) -> _Any: 'The product.'
def product(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., keepdims: _Any = ..., **kwargs: _Any) -> _Any: 'The product.'
def sometrue(a: _Any, axis: _Any = ..., keepdims: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Whether any element is true.'
def sort(a: _Any, axis: _Any = ..., kind: _Any = ..., order: _Any = ...) -> _Any: 'A sorted copy. The sort is stable, which satisfies every `kind`.'
def std(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., ddof: _Any = ..., keepdims: _Any = ...) -> _Any: 'The square root of `var`.'
def sum(a: _Any, axis: _Any = ..., dtype: _Any = ..., keepdims: _Any = ..., initial: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: "The sum. Unlike NumPy's, it keeps an integer dtype."
def var(a: _Any, axis: _Any = ..., dtype: _Any = ..., out: _Any = ..., ddof: _Any = ..., keepdims: _Any = ...) -> _Any: 'The sum of squared distances from the mean, divided by their number less `ddof`.'
def atleast_1d(*arys: _Any) -> _Any: 'Each array with one axis or more. Several give a list.'
def atleast_2d(*arys: _Any) -> _Any: 'Each array with two axes or more. Several give a list.'
def atleast_3d(*arys: _Any) -> _Any: 'Each array with three axes or more. Several give a list.'
def broadcast_to(array: _Any, shape: _Any) -> _Any: "Broadcast an array or a number. A length of -2 keeps the array's own."
def copy(a: _Any, out: _Any = ..., **kwargs: _Any) -> _Any: 'A copy.'
def expand_dims(a: _Any, axis: _Any) -> _Any: 'Insert an axis of length 1.'
def flip(m: _Any, axis: _Any = ..., out: _Any = ...) -> _Any: 'Reverse some axes, or all.'
def fliplr(m: _Any) -> _Any: 'Reverse the second axis.'
def flipud(m: _Any) -> _Any: 'Reverse the first axis.'
def moveaxis(a: _Any, source: _Any, destination: _Any, **kwargs: _Any) -> _Any: 'Move some axes to new positions. The others keep their order.'
def ravel(x: _Any, order: _Any = ...) -> _Any: 'The elements as a vector.'
def repeat(a: _Any, repeats: _Any, axis: _Any = ..., **kwargs: _Any) -> _Any: 'Repeat each element, along an axis or in the flattened array.'
def reshape(a: _Any, newshape: _Any, order: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'The elements in another shape, in which one length may be -1.'
def resize(a: _Any, new_shape: _Any) -> _Any: 'Fill a new shape with the elements, repeated as needed. An empty array gives zeros.'
def roll(a: _Any, shift: _Any, axis: _Any = ..., **kwargs: _Any) -> _Any: 'Shift the elements cyclically along some axes, or in the flattened array.'
def rot90(m: _Any, k: _Any = ..., axes: _Any = ...) -> _Any: 'Turn by `k` right angles, from the first of `axes` towards the second.'
def squeeze(a: _Any, axis: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Any: 'Remove the given axes of length 1, or all of them.'
def swapaxes(a: _Any, axis1: _Any, axis2: _Any) -> _Any: 'Exchange two axes.'
def take(a: _Any, indices: _Any, axis: _Any = ..., mode: _Any = ..., out: _Any = ...) -> _Any: 'Take slices along an axis, or elements of the flattened array. Only "wrap" reads -1 as the last.'
def tile(A: _Any, reps: _Any) -> _Any: 'Repeat the whole array along each axis.'
def transpose(a: _Any, axes: _Any = ..., **kwargs: _Any) -> _Any: 'Permute the axes. By default they are reversed.'
def unravel_index(indices: _Any, shape: _Any, order: _Any = ...) -> _Any: 'The coordinates of flat positions: a tuple with an array for each axis, or one symbol of them all.'
