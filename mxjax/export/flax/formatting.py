"""Print Python as `ruff format` does.

A statement that is too long gets one argument a line and a trailing comma. The formatter keeps that form
whatever its line length, so the result is stable in any project that allows 88 columns.
"""

import ast
import math
from dataclasses import dataclass
from typing import Any

WIDTH = 88
INDENT = "    "

_ATOM, _POWER, _UNARY, _COMPARISON, _CHOICE = 20, 14, 13, 6, 2
_OPERATORS: dict[type, tuple[str, int]] = {
    ast.Pow: ("**", _POWER),
    **{kind: (sign, 12) for kind, sign in zip((ast.Mult, ast.Div, ast.MatMult, ast.Mod), "*/@%")},
    ast.FloorDiv: ("//", 12),
    ast.Add: ("+", 11),
    ast.Sub: ("-", 11),
    ast.BitAnd: ("&", 9),
    ast.BitXor: ("^", 8),
    ast.BitOr: ("|", 7),
}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


@dataclass(frozen=True)
class Code:
    """An expression of our own making, among values that are data."""

    text: str


def literal(value: Any) -> str:
    """An expression for a value. Every attribute of a graph enters the source through here."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        escaped = value.encode("unicode_escape").decode("ascii")
        quote = "'" if value.count('"') > value.count("'") else '"'
        return quote + escaped.replace(quote, "\\" + quote) + quote
    if value is None or isinstance(value, bool):
        return repr(value)
    if hasattr(value, "__index__"):
        return str(int(value))
    number = float(value)
    if not math.isfinite(number):
        return "-" * (number < 0) + ("jnp.nan" if math.isnan(number) else "jnp.inf")
    return repr(number).replace("e+", "e").replace("e-0", "e-")


def flat(text: str) -> str:
    """An expression on one line, without needless parentheses."""
    return _flat(ast.parse(text, mode="eval").body)


def statement(head: str, expression: str, depth: int) -> list[str]:
    """The lines of `head` and an expression, such as `x = ` and a call."""
    node, indent = ast.parse(expression, mode="eval").body, INDENT * depth
    if head == "return " and isinstance(node, ast.Tuple) and len(indent + head + _flat(node)) <= WIDTH:
        return [indent + head + _flat(node)[1:-1]]
    return _split(head, node, "", indent) or [f"{indent}{head}{_flat(node)}  # fmt: skip"]


def is_unformatted(line: str) -> bool:
    """Whether it is too long, and has no brackets to break at."""
    return line.endswith("# fmt: skip")


def signature(name: str, parameters: list[str], result: str, depth: int) -> list[str]:
    indent, end = INDENT * depth, f") -> {result}:" if result else "):"
    line = f"{indent}def {name}({', '.join(parameters)}{end}"
    if len(line) <= WIDTH:
        return [line]
    return [f"{indent}def {name}(", *(f"{indent}{INDENT}{each}," for each in parameters), indent + end]


def _split(head: str, node: ast.expr, tail: str, indent: str) -> list[str] | None:
    line = indent + head + _flat(node) + tail
    if len(line) <= WIDTH or isinstance(node, ast.Constant):
        return [line]
    if isinstance(node, ast.Call) and _is_simple(node.func) and (node.args or node.keywords):
        opening, closing = _flat(node.func) + "(", ")"
        parts = [("", x) for x in node.args] + [(f"{x.arg}=", x.value) for x in node.keywords]
    elif isinstance(node, ast.List | ast.Tuple) and len(node.elts) > isinstance(node, ast.Tuple):
        opening, closing = ("[", "]") if isinstance(node, ast.List) else ("(", ")")
        parts = [("", x) for x in node.elts]
    else:
        return None
    lines = [indent + head + opening]
    for keyword, part in parts:
        inner = _split(keyword, part, ",", indent + INDENT)
        if not inner:
            return None
        lines += inner
    return [*lines, indent + closing + tail] if len(lines[0]) <= WIDTH else None


def _is_simple(node: ast.expr) -> bool:
    """A number, a name, or a chain of attributes of one."""
    if isinstance(node, ast.UnaryOp):
        return _is_simple(node.operand)
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name | ast.Constant)


def _flat(node: ast.expr, least: int = 0) -> str:
    text, precedence = _text(node)
    return text if precedence >= least else f"({text})"


def _text(node: ast.expr) -> tuple[str, int]:
    match node:
        case ast.BinOp(left, ast.Pow(), right):
            sign = "**" if _is_simple(left) and _is_simple(right) else " ** "
            return _flat(left, _POWER + 1) + sign + _flat(right, _UNARY), _POWER
        case ast.BinOp(left, operator, right):
            sign, precedence = _OPERATORS[type(operator)]
            return f"{_flat(left, precedence)} {sign} {_flat(right, precedence + 1)}", precedence
        case ast.UnaryOp(operator, operand):
            return ("~" if isinstance(operator, ast.Invert) else "-") + _flat(operand, _POWER + 1), _UNARY
        case ast.Compare(left, [comparison], [right]):
            sides = _flat(left, _COMPARISON + 1), _flat(right, _COMPARISON + 1)
            return f" {_COMPARISONS[type(comparison)]} ".join(sides), _COMPARISON
        case ast.IfExp(test, body, otherwise):
            return f"{_flat(body, _CHOICE + 1)} if {_flat(test)} else {_flat(otherwise)}", _CHOICE
    return _atom(node), _ATOM


def _atom(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(value):
            return "..." if value is ... else literal(value)
        case ast.Attribute(value, name):
            return f"{_flat(value, _ATOM)}.{name}"
        case ast.Starred(value):
            return f"*{_flat(value, _ATOM)}"
        case ast.Call(function, arguments, keywords):
            parts = [*map(_flat, arguments), *(f"{x.arg}={_flat(x.value)}" for x in keywords)]
            return f"{_flat(function, _ATOM)}({', '.join(parts)})"
        case ast.Tuple(elements):
            return f"({', '.join(map(_flat, elements))}{',' * (len(elements) == 1)})"
        case ast.List(elements):
            return f"[{', '.join(map(_flat, elements))}]"
        case ast.ListComp(element, [loop]):
            return f"[{_flat(element)} for {_flat(loop.target)} in {_flat(loop.iter)}]"
        case ast.Subscript(value, index):
            parts = list(map(_flat, index.elts if isinstance(index, ast.Tuple) else [index]))
            return f"{_flat(value, _ATOM)}[{', '.join(parts)}]"
        case ast.Slice(lower, upper, step):
            return _slice([lower, upper, *([step] if step else [])])
    raise NotImplementedError(ast.dump(node))


def _slice(bounds: list[ast.expr | None]) -> str:
    """As in PEP 8, colons stand apart from bounds that are more than names and numbers."""
    bare = [x.operand if isinstance(x, ast.UnaryOp) else x for x in bounds]
    gap = "" if all(x is None or isinstance(x, ast.Name | ast.Constant) for x in bare) else " "
    return ":".join(f"{gap}{_flat(x)}{gap}" if x else "" for x in bounds).strip()
