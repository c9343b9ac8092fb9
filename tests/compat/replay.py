"""Run cases on `mxjax.ops`, and compare answers."""

import functools

import jax
import numpy as np
import pytest

import mxjax.ops  # noqa: F401  (registers the operators)
from mxjax._core.operator.registry import find
from mxjax._core.scopes import numpy_shapes
from mxjax._parity.case import RECORDED, families, head_gradient

TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
EVERY_CASE = [(family, case) for family, cases in families().items() for case in cases]


def parameters(cases):
    return [pytest.param(family, case, id=f"{family}-{case.id}") for family, case in cases]


@functools.cache
def _recorded(family):
    answers = {}
    with np.load(RECORDED / f"{family}.npz") as file:
        for key in file:
            case, _, part = key.partition("/")
            answers.setdefault(case, {})[part] = file[key]
    return answers


def expected(family, case):
    if case.formula:
        operator, results = find(case.op), case.formula(*case.arrays())
        settings = operator.parse(case.attrs)
        keys = [f"output {i}" for i in range(len(operator.output_names(settings)))]
        keys += [f"state {i}" for i in operator.state_positions(settings)]
        return dict(zip(keys, results if isinstance(results, tuple) else [results]))
    assert case.id in _recorded(family), f"not recorded yet: python -m tests.compat.record {family}"
    return _recorded(family)[case.id]


def needs_64_bits(case):
    operator = find(case.op)
    dtypes = [x.dtype.name for x in case.arrays()]
    return any(
        "64" in str(name) for name in dtypes + operator.output_dtypes(dtypes, operator.parse(case.attrs))
    )


def as_function(case):
    """The case as a function from its inputs to its outputs and new state."""
    operator = find(case.op)
    settings = operator.parse(case.attrs)

    def function(*inputs):
        with numpy_shapes(case.numpy_mode):
            return operator.call(inputs, settings, key=jax.random.key(0), training=case.train)

    return function


def run_with_ops(case):
    operator, function, arrays = find(case.op), as_function(case), case.arrays()
    settings = operator.parse(case.attrs)
    count = len(operator.output_names(settings))

    def answer(*inputs):
        def forward(chosen):
            results = function(*(chosen.get(i, x) for i, x in enumerate(inputs)))
            return [x for x in results[:count] if x.dtype.kind == "f"], results

        floats, pullback, results = jax.vjp(forward, {i: inputs[i] for i in case.wrt}, has_aux=True)
        return results, pullback([head_gradient(x.shape, x.dtype) for x in floats])[0]

    with jax.enable_x64(needs_64_bits(case)):
        run = answer if operator.is_host_step(settings) else jax.jit(answer)
        results, gradients = jax.device_get(run(*map(jax.device_put, arrays)))
    answers = {f"output {i}": x for i, x in enumerate(results[:count])}
    answers |= {f"gradient {i}": x for i, x in gradients.items()}
    return answers | {f"state {i}": x for i, x in zip(operator.state_positions(settings), results[count:])}


def assert_same(got, want, label=""):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), label
    tolerance = TOLERANCE.get(want.dtype.name, 0)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=label)


def assert_answers(got, family, case):
    """State that is missing from the answers, or from the record, is state that the call left as it was."""
    want, arrays = expected(family, case), case.arrays()
    unchanged = {f"state {i}": x for i, x in enumerate(arrays) if f"state {i}" in {*got, *want}}
    got, want = unchanged | got, unchanged | want
    assert sorted(got) == sorted(want)
    for key in want:
        assert_same(got[key], want[key], key)
