"""A model in a format that runs without mxjax."""

from mxjax.export.stablehlo import PLATFORMS, save, to_stablehlo

__all__ = ["PLATFORMS", "save", "to_stablehlo"]
