"""The operators' precisions under float16."""

from mxjax.contrib.amp.lists import defaults

__all__ = [
    "FP16_FUNCS",
    "FP16_FP32_FUNCS",
    "FP32_FUNCS",
    "CONDITIONAL_FP32_FUNCS",
    "WIDEST_TYPE_CASTS",
    "LOSS_OUTPUT_FUNCTIONS",
]

FP16_FUNCS = list(defaults.LOW)
FP16_FP32_FUNCS = list(defaults.EITHER)
FP32_FUNCS = list(defaults.FLOAT32)
CONDITIONAL_FP32_FUNCS = defaults.conditions()
WIDEST_TYPE_CASTS = list(defaults.WIDEST)
LOSS_OUTPUT_FUNCTIONS = list(defaults.LOSS_HEADS)
