"""Run a case through MXNet's API, where `mx` is MXNet or mxjax. Both Pythons import this.

Each route gives the outputs, the gradients, and as "state" each input that the call has changed.
"""

import functools
import importlib

import numpy as np

from mxjax._parity.case import head_gradient


def numpy_mode_function(namespace, op):
    """An operator of NumPy mode as a function of classic arrays or symbols, which `nd` and `sym` lack."""
    if namespace.__name__.startswith("mxjax"):
        from mxjax.ndarray.calls import ND
        from mxjax.symbol.symbol import SYM

        return functools.partial((ND if "ndarray" in namespace.__name__ else SYM).invoke, op)
    _, prefix, name = op.split("_", 2)
    module = {"np": "numpy._op", "npi": "numpy._internal", "npx": "numpy_extension._op"}[prefix]
    function = getattr(importlib.import_module(f"{namespace.__name__}.{module}"), name)

    def on_classic_arrays(*inputs, **attrs):
        outputs = function(*(x.as_np_ndarray() for x in inputs), **attrs)
        return [x.as_nd_ndarray() for x in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]

    return on_classic_arrays


def in_shape_mode(route):
    """Run the route with NumPy's shapes if the case calls for them."""

    @functools.wraps(route)
    def run(mx, case):
        with mx.np_shape(case.numpy_mode):
            return route(mx, case)

    return run


def call(namespace, case, inputs, **options):
    """The case's outputs as a list, from `mx.nd` or `mx.sym`."""
    groups = ("contrib", "linalg", "image", "sparse")
    if case.numpy_mode:
        function = numpy_mode_function(namespace, case.op)
    elif group := next((x for x in groups if case.op.startswith(f"_{x}_")), None):
        function = getattr(getattr(namespace, group), case.op[len(group) + 2 :])
    else:
        function = getattr(namespace._internal if case.op.startswith("_") else namespace.op, case.op)
    if case.attrs.get("use_label_lengths"):  # by position, a symbol may take it for `data_lengths`
        *inputs, options["label_lengths"] = inputs
    outputs = function(*inputs, **case.attrs, **options)
    return list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]


def arrays_of(mx, case):
    return [mx.nd.array(x, dtype=x.dtype) for x in case.arrays()]


def heads_for(mx, outputs):
    return [mx.nd.array(head_gradient(x.shape, x.dtype), dtype=x.dtype) for x in outputs]


def answers_of(case, outputs, gradients, inputs):
    changed = [(i, x.asnumpy()) for i, x in enumerate(inputs)]
    before = case.arrays()
    return {
        **{f"output {i}": x for i, x in enumerate(outputs)},
        **{f"gradient {i}": x.asnumpy() for i, x in zip(case.wrt, gradients)},
        **{f"state {i}": x for i, x in changed if x.tobytes() != before[i].tobytes()},
    }


def run_with_autograd(mx, case, function):
    inputs = arrays_of(mx, case)
    for i in case.wrt:
        inputs[i].attach_grad()
    with (mx.autograd.record if case.wrt else mx.autograd.pause)(train_mode=case.train):
        outputs = function(inputs)
    values = [x.asnumpy() for x in outputs]
    if case.wrt:
        mx.autograd.backward(outputs, heads_for(mx, outputs), train_mode=case.train)
    return answers_of(case, values, [inputs[i].grad for i in case.wrt], inputs)


@in_shape_mode
def run_with_nd(mx, case):
    def function(inputs):
        return call(
            mx.nd, case, inputs, **({"out": [inputs[i].copy() for i in case.out]} if case.out else {})
        )

    return run_with_autograd(mx, case, function)


@in_shape_mode
def run_with_block(mx, case):
    class Call(mx.gluon.HybridBlock):
        # A block needs an input, which some operators lack.
        def hybrid_forward(self, F, spare, *inputs):
            return [spare, *(x for symbol in call(F, case, inputs) for x in symbol)]

    block = Call()
    block.hybridize()
    return run_with_autograd(mx, case, lambda inputs: block(mx.nd.array([0]), *inputs)[1:])


@in_shape_mode
def run_with_executor(mx, case):
    inputs = {f"input{i}": x for i, x in enumerate(arrays_of(mx, case))}
    (symbol,) = call(mx.sym, case, list(map(mx.sym.var, inputs)))
    arrays = case.arrays()
    gradients = {
        f"input{i}": mx.nd.array(np.full_like(arrays[i], 7), dtype=arrays[i].dtype) for i in case.wrt
    }
    executor = symbol.bind(
        mx.cpu(),
        args=[inputs[name] for name in symbol.list_arguments()],
        args_grad=gradients,
        grad_req=dict.fromkeys(gradients, "write"),
        aux_states=[inputs[name] for name in symbol.list_auxiliary_states()],
    )
    outputs = executor.forward(is_train=case.train)
    values = [x.asnumpy() for x in outputs]
    if case.wrt:
        executor.backward(heads_for(mx, outputs), is_train=case.train)
    return answers_of(case, values, gradients.values(), inputs.values())
