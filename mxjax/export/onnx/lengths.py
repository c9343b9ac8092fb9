"""Free lengths: JAX's symbolic sizes while operators are traced, and `Shape` nodes in the graph."""

import ast
import re
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.sizes import is_free

if TYPE_CHECKING:
    from mxjax.export.onnx.builder import Builder, Tensor

_ARITHMETIC = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow"}
_FUNCTIONS = {"max": "Max", "min": "Min", "mod": "Mod"}


class Lengths:
    """Each variable is the length of an axis of some tensor, where the graph can read it."""

    def __init__(self) -> None:
        self._scope = jax.export.SymbolicScope()
        self._variables: dict[str, Any] = {}
        self._sources: dict[str, tuple[Tensor, int]] = {}
        self._labels: dict[str, str] = {}
        self._tensors: dict[str, Tensor] = {}

    def _variable(self, meaning: str) -> Any:
        if meaning not in self._variables:
            name = f"n{len(self._variables)}"
            (self._variables[meaning],) = jax.export.symbolic_shape(name, scope=self._scope)
        return self._variables[meaning]

    def named(self, label: str) -> Any:
        """The variable that the user calls `label`."""
        variable = self._variable(label)
        self._labels[str(variable)] = label
        return variable

    def settled(self, tensor: "Tensor") -> "Tensor":
        """An input or a node's output, with a new variable for each length that is no sum of products.

        JAX can then tell that such a length is positive, and formulas do not grow with the model's depth.
        """
        shape = [self._variable(str(n)) if re.search("[(-]", str(n)) else n for n in tensor.shape]
        for axis, length in enumerate(shape):
            if is_free(length):
                self._sources.setdefault(str(length), (tensor, axis))
        return tensor.with_shape(shape)

    def label(self, length: Any) -> int | str | None:
        """A length as ONNX declares it. That is None if the user's names cannot express it."""
        if not is_free(length):
            return int(length)
        if set(re.findall(r"n\d+", str(length))) <= self._labels.keys():
            return self.relabelled(str(length))
        return None

    def relabelled(self, text: str) -> str:
        """`text` with the user's names for the variables, and `?` for the others."""
        own = set(map(str, self._variables.values()))
        return re.sub(r"\bn\d+\b", lambda x: self._labels.get(x[0], "?" if x[0] in own else x[0]), text)

    def tensor(self, g: "Builder", length: Any) -> "Tensor":
        """A vector of one int64 that holds the length."""
        return self._evaluate(g, ast.parse(str(length).replace("^", "**"), mode="eval").body)

    def _evaluate(self, g: "Builder", formula: ast.expr) -> "Tensor":
        text = ast.unparse(formula)
        if text not in self._tensors:
            self._tensors[text] = self._evaluate_anew(g, formula)
        return self._tensors[text]

    def _evaluate_anew(self, g: "Builder", formula: ast.expr) -> "Tensor":
        match formula:
            case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return g.constant([ast.literal_eval(formula)], np.int64)
            case ast.Name(name):
                tensor, axis = self._sources[name]
                return g.op("Shape", tensor, shape=(1,), dtype=np.int64, start=axis, end=axis + 1)
            case ast.UnaryOp(ast.USub(), operand):
                return g.elementwise("Neg", self._evaluate(g, operand))
            case ast.BinOp(left, operator, right):
                return g.elementwise(
                    _ARITHMETIC[type(operator)], *(self._evaluate(g, x) for x in (left, right))
                )
            case ast.Call(ast.Name(function), arguments):
                a, b = (self._evaluate(g, x) for x in arguments)
                if function == "floordiv":  # Div rounds towards zero
                    return g.elementwise("Div", g.elementwise("Sub", a, g.elementwise("Mod", a, b)), b)
                return g.elementwise(_FUNCTIONS[function], a, b)
        raise AssertionError(f"{ast.unparse(formula)} is no length")
