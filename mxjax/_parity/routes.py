"""Run a case through MXNet's API, where `mx` is MXNet, mxjax or another implementation of it.

Each route gives the outputs, the gradients, and as "state" each input that the call has changed. It runs in
the current context, and `read` turns each of its results into a NumPy array.
"""

import contextlib
import functools
import importlib
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mxjax._parity.answers import Answers, expected
from mxjax._parity.case import Case, head_gradient

Read = Callable[[Any], np.ndarray]
as_numpy: Read = operator.methodcaller("asnumpy")


def run_with_nd(mx: Any, case: Case, read: Read = as_numpy) -> Answers:
    def function(inputs: list[Any]) -> list[Any]:
        options = {"out": [inputs[i].copy() for i in case.out]} if case.out else {}
        return _call(mx.nd, case, inputs, **options)

    with _shape_mode(mx, case):
        return _run_with_autograd(mx, case, function, read)


def run_with_block(mx: Any, case: Case, read: Read = as_numpy) -> Answers:
    class Call(mx.gluon.HybridBlock):
        # A block needs an input, which some operators lack.
        def hybrid_forward(self, F: Any, spare: Any, *inputs: Any) -> list[Any]:
            return [spare, *(x for symbol in _call(F, case, inputs) for x in symbol)]

    with _shape_mode(mx, case):
        block = Call()
        block.hybridize()
        return _run_with_autograd(mx, case, lambda inputs: block(mx.nd.array([0]), *inputs)[1:], read)


def run_with_executor(mx: Any, case: Case, read: Read = as_numpy) -> Answers:
    with _shape_mode(mx, case):
        arrays = case.arrays()
        inputs = {f"input{i}": _array(mx, x) for i, x in enumerate(arrays)}
        (symbol,) = _call(mx.sym, case, list(map(mx.sym.var, inputs)))
        gradients = {f"input{i}": _array(mx, np.full_like(arrays[i], 7)) for i in case.wrt}
        executor = symbol.bind(
            mx.current_context(),
            args=[inputs[name] for name in symbol.list_arguments()],
            args_grad=gradients,
            grad_req=dict.fromkeys(gradients, "write"),
            aux_states=[inputs[name] for name in symbol.list_auxiliary_states()],
        )
        outputs = executor.forward(is_train=case.train)
        values = list(map(read, outputs))
        if case.wrt:
            executor.backward(_heads(mx, outputs), is_train=case.train)
        return _answers(case, values, map(read, gradients.values()), map(read, inputs.values()))


ROUTES = {"nd": run_with_nd, "block": run_with_block, "executor": run_with_executor}


def can_run(route: str, family: str, case: Case) -> bool:
    """A graph cannot hold an operator that has no outputs."""
    return route not in ("block", "executor") or "output 0" in expected(family, case)


def _shape_mode(mx: Any, case: Case) -> contextlib.AbstractContextManager[Any]:
    return mx.np_shape(True) if case.numpy_mode else contextlib.nullcontext()


def _call(namespace: Any, case: Case, inputs: Sequence[Any], **options: Any) -> list[Any]:
    """The case's outputs as a list, from `mx.nd` or `mx.sym`."""
    groups = ("contrib", "linalg", "image", "sparse")
    if case.numpy_mode:
        function = _numpy_mode_function(namespace, case.op)
    elif group := next((x for x in groups if case.op.startswith(f"_{x}_")), None):
        function = getattr(getattr(namespace, group), case.op[len(group) + 2 :])
    else:
        function = getattr(namespace._internal if case.op.startswith("_") else namespace.op, case.op)
    if case.attrs.get("use_label_lengths"):  # by position, a symbol may take it for `data_lengths`
        *inputs, options["label_lengths"] = inputs
    return _as_list(function(*inputs, **case.attrs, **options))


def _numpy_mode_function(namespace: Any, op: str) -> Callable[..., Any]:
    """An operator of NumPy mode as a function of classic arrays or symbols, which `nd` and `sym` lack."""
    if namespace.__name__.startswith("mxjax."):
        from mxjax.ndarray.calls import ND
        from mxjax.symbol.symbol import SYM

        return functools.partial((ND if "ndarray" in namespace.__name__ else SYM).invoke, op)
    _, prefix, name = op.split("_", 2)
    module = {"np": "numpy._op", "npi": "numpy._internal", "npx": "numpy_extension._op"}[prefix]
    function = getattr(importlib.import_module(f"{namespace.__name__}.{module}"), name)

    def on_classic_arrays(*inputs: Any, **attrs: Any) -> list[Any]:
        return [x.as_nd_ndarray() for x in _as_list(function(*(x.as_np_ndarray() for x in inputs), **attrs))]

    return on_classic_arrays


def _run_with_autograd(mx: Any, case: Case, function: Callable[[list[Any]], Any], read: Read) -> Answers:
    inputs = [_array(mx, x) for x in case.arrays()]
    for i in case.wrt:
        inputs[i].attach_grad()
    with (mx.autograd.record if case.wrt else mx.autograd.pause)(train_mode=case.train):
        outputs = function(inputs)
    values = list(map(read, outputs))
    if case.wrt:
        mx.autograd.backward(outputs, _heads(mx, outputs), train_mode=case.train)
    return _answers(case, values, (read(inputs[i].grad) for i in case.wrt), map(read, inputs))


def _answers(
    case: Case, outputs: Iterable[np.ndarray], gradients: Iterable[np.ndarray], inputs: Iterable[np.ndarray]
) -> Answers:
    before = case.arrays()
    return {
        **{f"output {i}": x for i, x in enumerate(outputs)},
        **{f"gradient {i}": x for i, x in zip(case.wrt, gradients)},
        **{f"state {i}": x for i, x in enumerate(inputs) if x.tobytes() != before[i].tobytes()},
    }


def _as_list(outputs: Any) -> list[Any]:
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def _array(mx: Any, values: np.ndarray) -> Any:
    return mx.nd.array(values, dtype=values.dtype)


def _heads(mx: Any, outputs: Iterable[Any]) -> list[Any]:
    return [_array(mx, head_gradient(x.shape, x.dtype)) for x in outputs]
