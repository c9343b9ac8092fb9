import importlib

import pytest

import mxjax


@pytest.mark.parametrize("suffix", ["", ".random", ".ndarray", "._internal"])
def test_an_alias_imports_the_very_same_module(suffix):
    module = importlib.import_module(f"mxjax.nd{suffix}")
    assert module is importlib.import_module(f"mxjax.ndarray{suffix}")
    assert module.__name__ == module.__spec__.name == f"mxjax.ndarray{suffix}"
    assert mxjax.nd is mxjax.ndarray


def test_a_missing_module_under_an_alias_is_an_import_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("mxjax.nd.nothing")
