import inspect

import pytest

import mxjax as mx
from mxjax import nd, ops, sym
from mxjax._core.frontend import numpy as numpy_functions
from mxjax._core.frontend.numpy import linalg, random, random_extension
from mxjax._core.operator.docstrings import Docstring


def explained(function):
    return list(Docstring.parse(function.__doc__).entries())


def test_a_front_end_explains_its_own_parameters_in_place_of_the_key():
    assert explained(ops.np_powerd) == ["input1", "a", "size", "key"]
    assert set(explained(ops.dropout)) - set(explained(nd.Dropout)) == {"key", "training"}
    assert explained(nd.sgd_update)[-3:] == ["lazy_update", "out", "name"]
    assert explained(sym.sgd_update)[-4:] == ["lazy_update", "name", "attr", "out"]
    assert explained(nd.np._internal.powerd) == ["input1", "a", "size", "ctx", "out", "name"]


def test_state_that_nd_writes_in_place_is_not_said_to_be_returned():
    assert "and then the new `mom`." in ops.sgd_mom_update.__doc__
    assert "the new `mom`" not in nd.sgd_mom_update.__doc__
    assert "The auxiliary state (`mom`) is updated in place." in nd.sgd_mom_update.__doc__
    assert "new moving mean" not in Docstring.parse(nd.BatchNorm.__doc__).returns
    assert "is updated in place by the backward pass" in nd.BatchNorm.__doc__


def test_a_numpy_function_inherits_the_text_under_its_own_names():
    doc = Docstring.parse(mx.np.linalg.solve.__doc__)
    assert doc.entries()["b"].endswith("if it has an axis fewer than `a`.")
    assert "A singular matrix raises" in doc.description
    assert "of the shape of `b`" in doc.returns


def test_a_method_says_which_parameter_its_object_is():
    assert "its own object as `data`" in nd.NDArray.sum.__doc__
    assert explained(nd.NDArray.sum) == explained(nd.sum)
    assert "its own object as `a`" in mx.np.ndarray.mean.__doc__


@pytest.mark.parametrize("family", [*numpy_functions.FAMILIES, linalg, random, random_extension])
def test_every_numpy_function_explains_exactly_its_parameters(family):
    functions = {name: getattr(family, name) for name in family.__all__}
    wanted = {name: sorted(list(inspect.signature(f).parameters)[1:]) for name, f in functions.items()}
    assert {name: sorted(explained(f)) for name, f in functions.items()} == wanted
