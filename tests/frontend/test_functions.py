import inspect
import pickle

from mxjax import nd


def test_signatures_are_mxnets():
    assert str(inspect.signature(nd.sum)) == (
        "(data=None, axis=_Null, keepdims=_Null, exclude=_Null, out=None, name=None, **kwargs)"
    )
    assert list(inspect.signature(nd.random_uniform).parameters)[:5] == [
        "low",
        "high",
        "shape",
        "ctx",
        "dtype",
    ]
    assert str(inspect.signature(nd.concat)) == "(*data, **kwargs)"


def test_functions_are_real_attributes_with_docstrings():
    function = vars(nd.linalg)["gemm2"]
    assert pickle.loads(pickle.dumps(function)) is function
    assert "transpose_a: True or False (default False)" in function.__doc__
