"""The one helper that programs take from the module with MXNet's examples."""

from typing import Any

__all__ = ["SymbolDoc"]


class SymbolDoc:
    """Holds `get_output_shape`."""

    @staticmethod
    def get_output_shape(sym: Any, **input_shapes: Any) -> dict[str, Any]:
        """The shape of each of a symbol's outputs, by name."""
        return dict(zip(sym.list_outputs(), sym.infer_shape(**input_shapes)[1]))
