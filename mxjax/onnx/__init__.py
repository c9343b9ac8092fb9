"""MXNet's `mx.onnx`. New code can use `mxjax.export.save_onnx`, which takes a `Model`."""

from mxjax.onnx import mx2onnx
from mxjax.onnx.mx2onnx import export_model, get_operator_support

__all__ = ["export_model", "get_operator_support", "mx2onnx"]
