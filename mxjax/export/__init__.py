"""A model in a format that runs without mxjax."""

from mxjax.export.flax.files import to_flax
from mxjax.export.onnx.models import save_onnx, to_onnx
from mxjax.export.stablehlo import PLATFORMS, save, to_stablehlo

__all__ = ["PLATFORMS", "save", "save_onnx", "to_flax", "to_onnx", "to_stablehlo"]
