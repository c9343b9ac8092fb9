"""The operators' precisions under bfloat16."""

from mxjax.contrib.amp.lists import defaults

__all__ = [
    "BF16_FUNCS",
    "BF16_FP32_FUNCS",
    "FP32_FUNCS",
    "CONDITIONAL_FP32_FUNCS",
    "WIDEST_TYPE_CASTS",
    "LOSS_OUTPUT_FUNCTIONS",
    "BF16_USE_FP32_PARAMS",
]

BF16_FUNCS = list(defaults.LOW)
BF16_FP32_FUNCS = list(defaults.EITHER)
FP32_FUNCS = list(defaults.FLOAT32)
CONDITIONAL_FP32_FUNCS = defaults.conditions()
WIDEST_TYPE_CASTS = list(defaults.WIDEST)
LOSS_OUTPUT_FUNCTIONS = list(defaults.LOSS_HEADS)
BF16_USE_FP32_PARAMS = {"BatchNorm": ["", "gamma", "beta", "moving_mean", "moving_var"]}
"""The inputs that stay float32 beside bfloat16 data. This only describes the operators' dtype rules."""
