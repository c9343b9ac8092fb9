"""The forms that NumPy mode borrows agree with the definitions where the inputs must be cast or reshaped."""

import numpy as np
import pytest

from mxjax._core.operator.registry import find
from tests.numpy_forms.agreement import assert_agrees


def array(shape, dtype="float32"):
    return np.asarray(np.random.RandomState(len(shape)).uniform(1, 4, shape)).astype(dtype)


CALLS = [
    ("_npi_true_divide", [array(()), array((2,), "int32")], {}),
    ("_npi_power", [array((2, 1), "float16"), array((), "float64")], {}),
    ("_npi_subtract", [array((2,), "uint8"), array((2,), "int8")], {}),
    ("_npi_rtrue_divide_scalar", [array((), "bool")], {"scalar": 3}),
    ("_npx_sigmoid", [array((), "float16")], {}),
    ("_npi_greater_scalar", [array((4,), "int32")], {"scalar": 1.5, "is_int": False}),
    ("_npi_where", [array(()), array(()), array(())], {}),
    ("_np_sum", [array((2, 3), "bool")], {}),
    ("_np_max", [array((2, 3))], {"axis": ()}),
    ("_npi_mean", [array((2, 3), "int64")], {"axis": -1, "keepdims": True}),
    ("_npi_argmax", [array(())], {"axis": -1, "keepdims": True}),
    ("_npi_broadcast_to", [array(())], {"shape": (2, 3)}),
    ("_npi_hstack", [array(()), array((2,))], {}),
    ("_npi_matmul", [array((2, 2, 3)), array((3,))], {}),
    ("_npi_full_like", [array((2,), "bool")], {"fill_value": 0.5}),
    ("_npi_arange", [], {"start": 1, "stop": 2, "step": 0.3}),
]


@pytest.mark.parametrize(("name", "inputs", "attributes"), CALLS, ids=[call[0] for call in CALLS])
def test_a_form_agrees_with_its_definition(name, inputs, attributes):
    assert_agrees(find(name), inputs, attributes)
