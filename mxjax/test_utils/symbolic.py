"""Checks that bind a symbol and run it. A `location` gives its arguments, as a list or by name."""

import time
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax import symbol
from mxjax._core.errors import require
from mxjax.context import Context
from mxjax.executor import Executor
from mxjax.symbol import Symbol
from mxjax.test_utils.comparison import Tolerance, assert_almost_equal, default_numeric_eps, to_numpy
from mxjax.test_utils.harness import default_context

__all__ = [
    "check_consistency",
    "check_numeric_gradient",
    "check_speed",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "numeric_grad",
    "same_symbol_structure",
    "simple_forward",
]


def _by_name(names: Sequence[str], values: Any) -> dict[str, Any]:
    if isinstance(values, str):
        return dict.fromkeys(names, values)
    return dict(values) if isinstance(values, Mapping) else dict(zip(names, values))


def _array(value: Any, ctx: Context, dtype: Any) -> nd.NDArray:
    if isinstance(value, nd.NDArray):
        return value.as_nd_ndarray()
    return nd.array(value, ctx, np.asarray(value).dtype if dtype == "asnumpy" else dtype)


def _arrays(names: Sequence[str], values: Any, ctx: Context, dtype: Any) -> dict[str, nd.NDArray]:
    given = _by_name(names, values)
    if set(given) != set(names):
        raise ValueError(f"the symbol takes {sorted(set(names))}, but {sorted(given)} were given")
    return {name: _array(value, ctx, dtype) for name, value in given.items()}


def _parse_location(
    sym: Symbol, location: Any, ctx: Context, dtype: Any = np.float32
) -> dict[str, nd.NDArray]:
    return _arrays(sym.list_arguments(), location, ctx, dtype)


def _parse_aux_states(sym: Symbol, aux_states: Any, ctx: Context, dtype: Any = np.float32) -> Any:
    return None if aux_states is None else _arrays(sym.list_auxiliary_states(), aux_states, ctx, dtype)


def _gradient_array(values: np.ndarray, like: nd.NDArray, stype: str | None) -> nd.NDArray:
    array = nd.array(values, like.context, like.dtype)
    return array if stype in (None, "default") else array.tostype(stype)


def simple_forward(sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any) -> Any:
    """Run a symbol on NumPy arrays. Returns its output, or a list if it has several."""
    ctx = ctx or default_context()
    executor = sym.bind(ctx, {name: nd.array(value, ctx) for name, value in inputs.items()})
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[nd.NDArray]:
    """Assert that the outputs, in predict mode, are `expected`. Returns them."""
    ctx = ctx or default_context()
    arguments, aux = (
        _parse_location(sym, location, ctx, dtype),
        _parse_aux_states(sym, aux_states, ctx, dtype),
    )
    outputs, names = sym.bind(ctx, arguments, aux_states=aux).forward(), sym.list_outputs()
    wanted = [expected[name] for name in names] if isinstance(expected, Mapping) else expected
    for name, want, got in zip(names, wanted, outputs):
        assert_almost_equal(want, got, rtol, atol, (f"expected {name}", name), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Mapping[str, str] | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, nd.NDArray]:
    """Assert that the gradients for the head gradients `out_grads` are `expected`. Returns them."""
    ctx, names = ctx or default_context(), sym.list_arguments()
    arguments, aux = (
        _parse_location(sym, location, ctx, dtype),
        _parse_aux_states(sym, aux_states, ctx, dtype),
    )
    wanted, requests = _by_name(names, expected), _by_name(names, grad_req)
    grads = {
        name: _gradient_array(np.random.normal(size=x.shape), x, (grad_stypes or {}).get(name))
        for name, x in arguments.items()
        if name in wanted
    }
    before = {name: grad.asnumpy() for name, grad in grads.items()}
    executor = sym.bind(ctx, arguments, grads, requests, aux)
    outputs = executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    heads = [out_grads] if isinstance(out_grads, nd.NDArray) else () if out_grads is None else out_grads
    executor.backward([_array(head, ctx, output.dtype) for head, output in zip(heads, outputs)])
    for name, want in wanted.items():
        _assert_gradient(
            name, want, grads[name], before[name], requests.get(name, "null"), rtol, atol, equal_nan
        )
    return grads


def _assert_gradient(
    name: str,
    want: Any,
    grad: nd.NDArray,
    before: np.ndarray,
    request: str,
    rtol: Tolerance,
    atol: Tolerance,
    equal_nan: bool = False,
) -> None:
    got = grad.asnumpy() - before if request == "add" else grad
    labels = f"expected gradient of {name}", f"gradient of {name}"
    assert_almost_equal(before if request == "null" else want, got, rtol, atol, labels, equal_nan)


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, np.ndarray]:
    """The gradient of the first output's sum for each array of `location`, by central differences."""
    points = {name: np.array(to_numpy(value)) for name, value in location.items()}

    def output_at(name: str, value: np.ndarray) -> np.ndarray:
        executor.copy_params_from({name: value}, aux_states)
        return executor.forward(use_forward_train)[0].asnumpy().astype(float)

    executor.copy_params_from(points)
    gradients = {name: np.zeros(point.shape, dtype) for name, point in points.items()}
    for name, point in points.items():
        for index in np.ndindex(point.shape) if point.dtype.kind == "f" else ():
            above, below = point.copy(), point.copy()
            above[index] += eps / 2
            below[index] -= eps / 2
            gradients[name][index] = (output_at(name, above) - output_at(name, below)).sum() / eps
        executor.copy_params_from({name: point})
    return gradients


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Sequence[str] | Mapping[str, str] | None = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Assert that the gradients of a random weighted sum of the output agree with finite differences."""
    sym = sym.as_nd_ndarray()
    require(len(sym) == 1, f"check_numeric_gradient needs a symbol with one output, not {len(sym)}")
    ctx = ctx or default_context()
    arguments, aux = (
        _parse_location(sym, location, ctx, dtype),
        _parse_aux_states(sym, aux_states, ctx, dtype),
    )
    chosen = arguments if grad_nodes is None else grad_nodes
    requests = dict(grad_nodes) if isinstance(grad_nodes, Mapping) else dict.fromkeys(chosen, "write")
    start = {name: state.asnumpy() for name, state in (aux or {}).items()}
    (output,) = sym.bind(ctx, arguments, aux_states=aux).outputs
    weights = nd.array(np.random.rand(*output.shape) + 0.1, ctx, output.dtype)
    grads = {
        name: _gradient_array(np.random.normal(0, 0.01, x.shape), x, (grad_stype_dict or {}).get(name))
        for name, x in arguments.items()
        if name in requests
    }
    before = {name: grad.asnumpy() for name, grad in grads.items()}
    loss = symbol.make_loss(sym * symbol.var("__random_proj"))
    executor = loss.bind(ctx, {**arguments, "__random_proj": weights}, grads, requests, aux)
    executor.forward(is_train=True)
    executor.backward()
    eps = numeric_eps or default_numeric_eps()[np.dtype(dtype)]
    numeric = numeric_grad(
        executor, {name: arguments[name] for name in requests}, start, eps, use_forward_train, dtype
    )
    for name, request in requests.items():
        _assert_gradient(name, numeric[name], grads[name], before[name], request, rtol, atol)


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Assert that outputs and gradients agree under each set of `simple_bind` arguments in `ctx_list`.

    The reference, which is returned, is `ground_truth` or else the run with the widest output dtype.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    executors = [
        s.simple_bind(grad_req=grad_req, **options) for s, options in zip(symbols, ctx_list, strict=True)
    ]

    def draw(shape: Sequence[int]) -> np.ndarray:
        values = np.random.uniform(-0.92, 0.92, shape) if use_uniform else np.random.normal(size=shape)
        return (scale * values).astype(rand_type)

    arguments = {name: draw(x.shape) for name, x in executors[0].arg_dict.items()} | dict(arg_params or {})
    heads = [np.random.uniform(-1, 1, x.shape) for x in executors[0].outputs]
    for executor in executors:
        for arrays, values in ((executor.arg_dict, arguments), (executor.aux_dict, aux_params or {})):
            for name, array in arrays.items():
                array[:] = values.get(name, 0)
    # Every run gets the same head gradients, so they are rounded to the narrowest dtype.
    by_width = sorted(executors, key=lambda executor: -np.dtype(executor.outputs[0].dtype).itemsize)
    heads = [head.astype(output.dtype) for head, output in zip(heads, by_width[-1].outputs)]

    def results(executor: Executor, training: bool) -> dict[str, np.ndarray]:
        outputs = executor.forward(training)
        found = dict(zip(symbols[0].list_outputs(), outputs))
        if training:
            executor.backward([nd.array(head, x.context, x.dtype) for head, x in zip(heads, outputs)])
            found |= {name: grad for name, grad in executor.grad_dict.items() if grad is not None}
        return {name: array.asnumpy() for name, array in found.items()}

    for training in (False,) if grad_req == "null" else (False, True):
        runs = [results(executor, training) for executor in by_width]
        reference = ground_truth or runs[0]
        for run in runs:
            for name, got in run.items():
                try:
                    assert_almost_equal(got, reference[name], rtol, atol, (name, "reference"), equal_nan)
                except AssertionError:
                    if raise_on_err:
                        raise
                    traceback.print_exc()
    return reference


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """Seconds for one forward pass (`typ="forward"`), or forward and backward (`"whole"`), once compiled."""
    if typ not in ("whole", "forward"):
        raise ValueError(f'typ must be "whole" or "forward", not {typ!r}')
    shapes = {name: value.shape for name, value in (location or {}).items()}
    executor = sym.simple_bind(ctx or default_context(), grad_req or "write", **shapes, **kwargs)
    executor.copy_params_from(
        location or {n: np.random.normal(size=x.shape) for n, x in executor.arg_dict.items()}
    )

    def run() -> float:
        outputs = executor.forward(is_train=typ == "whole")
        if typ == "whole":
            executor.backward(outputs)
        for array in (*outputs, *executor.grad_dict.values()):
            if array is not None:
                array.wait_to_read()
        return time.perf_counter()

    start = run()
    return (max(run() for _ in range(N)) - start) / N


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether two symbols have the same operators in the same order."""
    return [node.op for node in sym1.handle.nodes] == [node.op for node in sym2.handle.nodes]
