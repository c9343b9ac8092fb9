import importlib
from pathlib import Path

import pytest

import mxjax as mx


def test_every_public_module_of_mxnet_imports():
    for path in (Path(__file__).parent / "data" / "mxnet_modules.txt").read_text().split():
        assert importlib.import_module(f"mxjax.{path}"), path


def test_what_is_absent_says_so_when_it_is_used():
    with pytest.raises(mx.MXNetError, match=r"lacks mx\.library\.load: it has no C library"):
        mx.library.load("operators.so")
    with pytest.raises(mx.MXNetError, match=r"lacks mx\.contrib\.onnx\..*import_model"):
        mx.contrib.onnx.import_model("net.onnx")
