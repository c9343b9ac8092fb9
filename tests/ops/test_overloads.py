"""The result types in the stub of `mxjax.ops` are those of real calls. CI type-checks `typed_usage.py`."""

import dataclasses
import inspect
import itertools
import warnings

import jax
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.arrays import Array
from mxjax._core.operator.registry import OPERATORS, operator_of
from tests.ops import typed_usage
from tests.ops.calls import CALLS
from tools.overloads import Switches, result_type

SEVERAL = [
    name for name in CALLS if inspect.signature(OPERATORS[name].function).return_annotation is not Array
]


def type_of(result):
    if isinstance(result, tuple):
        return f"tuple[{', '.join(map(type_of, result))}]"
    return type(result).__name__ if isinstance(result, ops.Sparse) else "_Array"


def test_the_type_checked_sample_runs():
    typed_usage.main()


@pytest.mark.parametrize("name", SEVERAL)
def test_declared_number_of_results_is_the_real_one(name):
    operator, seen = OPERATORS[name], set()
    for call in CALLS[name]:
        switches = Switches(operator, {**call.settings, "training": call.training})
        declared = result_type(operator, "d" * len(call.arrays), switches)
        if declared in seen or "..." in declared or "_Any" in declared or call.needs_concrete_inputs:
            continue
        seen.add(declared)
        with call.scope():
            real = jax.eval_shape(dataclasses.replace(call, wrt=()), *call.arrays)
        assert declared.count("_Array") == len(real)


@pytest.mark.parametrize(
    ("function", "attrs"),
    [
        (ops.relu, {}),
        (ops.transpose, {}),
        (ops.elemwise_add, {}),
        (ops.broadcast_mul, {}),
        (ops.dot, {}),
        (ops.dot, dict(transpose_a=True)),
        (ops.sgd_update, dict(lr=0.1)),
    ],
)
def test_declared_storage_type_is_the_real_one(function, attrs):
    operator, dense = operator_of(function), np.eye(2, dtype="float32")
    arrays = {"d": dense, "c": ops.CSR.fromdense(dense), "r": ops.RowSparse.fromdense(dense)}
    for letters in itertools.product(arrays, repeat=len(operator.declared_inputs)):
        with warnings.catch_warnings(action="ignore", category=ops.StorageFallbackWarning):
            real = jax.eval_shape(lambda *inputs: function(*inputs, **attrs), *map(arrays.get, letters))
        assert result_type(operator, "".join(letters), Switches(operator, operator.parse(attrs))) == type_of(
            real
        )
