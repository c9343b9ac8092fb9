"""What the lists of both dtypes start from."""

from mxjax._core.operator.registry import OPERATORS
from mxjax.amp import table


def _joins_arrays(name: str) -> bool:
    operator = OPERATORS[name]
    binary = operator.declared_inputs == ("lhs", "rhs") and "_like" not in name
    return binary or name == "where" or (operator.variadic and name not in ("UpSampling", "Crop"))


# MXNet lists the operators that join several arrays apart from those that follow one.
WIDEST = [name for name in table.WIDEST if _joins_arrays(name)]
_CONDITIONAL = {case[0] for case in table.CONDITIONAL}
EITHER = [name for name in (*table.WIDEST, *table.UNCHANGED) if name not in {*WIDEST, *_CONDITIONAL}]
LOSS_HEADS = [name for name in table.FLOAT32 if OPERATORS[name].loss_head]


def conditions() -> list[tuple[str, str, list[str]]]:
    return [(operator, attribute, list(values)) for operator, attribute, values in table.CONDITIONAL]
