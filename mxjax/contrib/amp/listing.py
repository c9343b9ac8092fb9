"""Reading MXNet's lists, and turning them and a caller's own lists into a policy."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from mxjax._core.errors import MXNetError, listed
from mxjax._core.operator.registry import find
from mxjax.amp.policy import Policy, half_dtype
from mxjax.base import FailedCheckError, check
from mxjax.contrib.amp.lists import defaults, symbol_bf16, symbol_fp16

Names = Sequence[str] | None
Conditions = Sequence[tuple[str, str, Sequence[Any]]] | None


def target_name(target_dtype: Any) -> str:
    try:
        return half_dtype(target_dtype)
    except MXNetError as error:
        raise FailedCheckError(str(error)) from None


def _lists(target_dtype: Any) -> ModuleType:
    return symbol_fp16 if target_name(target_dtype) == "float16" else symbol_bf16


def list_lp16_ops(target_dtype: Any) -> list[str]:
    """The operators whose inputs are cast to `target_dtype`."""
    return symbol_fp16.FP16_FUNCS if _lists(target_dtype) is symbol_fp16 else symbol_bf16.BF16_FUNCS


def list_lp16_fp32_ops(target_dtype: Any) -> list[str]:
    """The operators that run in the dtype of their data."""
    return symbol_fp16.FP16_FP32_FUNCS if _lists(target_dtype) is symbol_fp16 else symbol_bf16.BF16_FP32_FUNCS


def list_fp32_ops(target_dtype: Any) -> list[str]:
    """The operators that run in float32."""
    return _lists(target_dtype).FP32_FUNCS


def list_conditional_fp32_ops(target_dtype: Any) -> list[tuple[str, str, list[str]]]:
    """Each operator, attribute and values of it for which the operator runs in float32."""
    return _lists(target_dtype).CONDITIONAL_FP32_FUNCS


def list_widest_type_cast(target_dtype: Any) -> list[str]:
    """The operators whose inputs are cast to the widest dtype among them."""
    return _lists(target_dtype).WIDEST_TYPE_CASTS


def list_loss_output_functions(target_dtype: Any) -> list[str]:
    """The loss heads, whose gradients the loss scale multiplies."""
    return _lists(target_dtype).LOSS_OUTPUT_FUNCTIONS


def list_lp16_use_fp32_params(target_dtype: Any) -> dict[str, list[str]] | None:
    """By operator, the inputs that stay float32 beside bfloat16 data. As in MXNet, None for float16."""
    return getattr(_lists(target_dtype), "BF16_USE_FP32_PARAMS", None)


def policy_for(target_dtype: Any, low: Names, float32: Names, conditional: Conditions) -> Policy:
    """The lists as they stand. `low` replaces its list, and the other two add to theirs."""
    for given in (low, float32, conditional):
        check(
            given is None or isinstance(given, list | tuple),
            f"operators are given in a list, not as {given!r}",
        )
    narrow, wide = _canonical(low or ()), _canonical(float32 or ())
    sometimes = _canonical([case[0] for case in conditional or ()])
    twice = (narrow & wide) | (sometimes & wide)
    check(not twice, f"{listed(sorted(twice))} cannot be in fp32_ops and in another list too")
    if low is None:
        narrow = _canonical(list_lp16_ops(target_dtype)) - wide
    wide |= _canonical(list_fp32_ops(target_dtype)) - narrow - sometimes
    rest = {name for name, kind in defaults.KINDS.items() if kind != "unchanged"} - narrow - wide
    cases = [*list_conditional_fp32_ops(target_dtype), *(conditional or ())]
    return Policy(low=narrow, float32=wide, widest=rest, conditional=cases)


def _canonical(names: Sequence[str]) -> set[str]:
    try:
        return {find(name).name for name in names}
    except MXNetError as error:
        raise FailedCheckError(str(error)) from None
