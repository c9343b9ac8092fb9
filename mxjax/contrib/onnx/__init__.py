"""The older path of `mx.onnx.export_model`. The functions that read ONNX raise."""

from importlib import import_module

from mxjax.onnx import export_model

_readers = import_module("mxjax.contrib.onnx.onnx2mx")
import_model = _readers.import_model.import_model
get_model_metadata = _readers.import_model.get_model_metadata
import_to_gluon = _readers.import_to_gluon.import_to_gluon

__all__ = ["export_model", "import_model", "get_model_metadata", "import_to_gluon"]
