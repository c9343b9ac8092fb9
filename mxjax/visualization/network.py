"""What the table and the drawing need to know of a `Symbol` or a `Model`."""

from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.errors import listed
from mxjax._core.graph.inference import infer_dtypes, infer_shapes
from mxjax._core.graph.nodes import Entry
from mxjax._core.operator.rules import UNKNOWN
from mxjax.base import BadTypeError, BadValueError
from mxjax.loader import Model, roles
from mxjax.symbol import Symbol, queries


class Network:
    """A graph, the names of its weights, and the shapes that follow from those given."""

    def __init__(self, source: Symbol | Model, shape: Mapping[str, Sequence[int]] | None) -> None:
        if isinstance(source, Model):
            self.graph, self._arrays = source.graph, source.params | source.state
            self.weights = {*self._arrays, *source.missing_weights}
        elif isinstance(source, Symbol):
            self.graph, self._arrays = source.handle, {}
            self.weights = {*roles.weight_names(self.graph), *(node.name for node in self.graph.weights)}
        else:
            raise BadTypeError(f"symbol must be a Symbol or a Model, not {type(source).__name__}")
        given = self._by_variable("shape", {} if shape is None else shape)
        for name, lengths in given.items():
            if not isinstance(lengths, tuple | list) or not all(hasattr(x, "__index__") for x in lengths):
                raise BadTypeError(f"the shape of {name} must be a tuple of whole numbers, not {lengths!r}")
        self.shapes = infer_shapes(self.graph, queries.known_shapes(self.graph, given))
        self._shows_shapes = shape is not None or isinstance(source, Model)
        undecided = [node.name for node in self.graph.variables if "?" in self._lengths(Entry(node))]
        if shape is not None and undecided:
            raise BadValueError(f"Input shape is incomplete: nothing decides {listed(undecided)}")

    def shape_text(self, entry: Entry) -> str:
        """One sample's shape, such as `3x8x8`. For a weight it is the whole shape."""
        return self._lengths(entry) if self._shows_shapes else ""

    def dtypes(self, given: Mapping[str, Any]) -> Mapping[Entry, str]:
        known = queries.known_dtypes(self.graph, self._by_variable("dtype", given))
        return infer_dtypes(self.graph, known, default="float32")

    def is_weight(self, entry: Entry) -> bool:
        return not entry.node.operator and entry.node.name in self.weights

    def _lengths(self, entry: Entry) -> str:
        if (shape := self.shapes[entry]) is None:
            return "?"
        return "x".join("?" if x == UNKNOWN else str(x) for x in shape[0 if self.is_weight(entry) else 1 :])

    def _by_variable(self, what: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The shapes or the dtypes that were given, and those of the weights."""
        if not isinstance(given, Mapping):
            raise BadTypeError(f"{what} must be a dict by input name, not {type(given).__name__}")
        queries.require_variables(self.graph, given)
        return {**{name: getattr(array, what) for name, array in self._arrays.items()}, **given}
