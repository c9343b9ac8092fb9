"""The policy as MXNet's lists of operator names. Changes to them count in later conversions and `init`."""

from mxjax.contrib.amp.lists import symbol_bf16, symbol_fp16

__all__ = ["symbol_bf16", "symbol_fp16"]
