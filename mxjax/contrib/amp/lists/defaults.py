"""What the lists of both dtypes start from."""

from mxjax._core.operator.registry import OPERATORS
from mxjax.amp.policy import default_kind

KINDS = {
    name: default_kind(operator) for name, operator in sorted(OPERATORS.items()) if name == operator.name
}


def _joins_arrays(name: str) -> bool:
    operator = OPERATORS[name]
    binary = operator.declared_inputs == ("lhs", "rhs") and "_like" not in name
    return binary or name == "where" or (operator.variadic and name not in ("UpSampling", "Crop"))


LOW = [name for name, kind in KINDS.items() if kind == "low"]
FLOAT32 = [name for name, kind in KINDS.items() if kind == "float32"]
# MXNet lists the operators that join several arrays apart from those that follow one.
WIDEST = [name for name, kind in KINDS.items() if kind == "widest" and _joins_arrays(name)]
EITHER = [
    name for name in sorted(KINDS.keys() - {*LOW, *FLOAT32, *WIDEST}) if not OPERATORS[name].float32_when
]
LOSS_HEADS = [name for name in FLOAT32 if OPERATORS[name].loss_head]


def conditions() -> list[tuple[str, str, list[str]]]:
    return [
        (name, key, list(values)) for name in KINDS for key, values in OPERATORS[name].float32_when.items()
    ]
