"""Run what was written beside the model, on sample inputs, and measure the difference."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from mxjax import ops
from mxjax._core.errors import MXNetError, require
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax.export.signature import Shapes, free_lengths, with_lengths
from mxjax.loader import Model
from mxjax.loader.model import infer_types

TOLERANCE = 1e-3
HALF_TOLERANCE = 5e-2
"""For a model with 16-bit floats."""

_LENGTHS = ("length", "sequence_length", "data_lengths", "label_lengths")
_SAMPLE_BATCHES = (2, 16)
"""For a first axis, which in some models is time."""
_SAMPLE_LENGTHS = (8, 32, 64, 128, 224, 299, 512, 2)


@dataclass(frozen=True)
class Difference:
    """How far an exported model is from the original, on sample inputs."""

    largest: float
    """The largest difference in any output, as a share of that output's largest magnitude."""
    output: str
    """The output that has it."""
    tolerance: float
    random_outputs: tuple[str, ...] = ()
    """The outputs that depend on random numbers, of which only the shapes were compared."""

    def __str__(self) -> str:
        text = f"Largest difference from the model: {self.largest:.1e} (tolerance {self.tolerance:g})"
        random = ", ".join(self.random_outputs)
        return f"{text}. Random, so compared only in shape: {random}" if random else text

    def check(self) -> None:
        """Raise if it is above the tolerance."""
        require(
            self.largest <= self.tolerance,
            f"on sample inputs, the exported {self.output} differs from the model's by {self.largest:.1e} "
            f"of its largest value, and the tolerance is {self.tolerance:g}",
        )


def compare(
    model: Model,
    run: Callable[[dict[str, np.ndarray]], Sequence[Any]],
    inputs: dict[str, np.ndarray],
    tolerance: float | None = None,
) -> Difference:
    """The difference between `run(inputs)` and `model(**inputs)`. Outputs of other shapes raise."""
    is_valid = tolerance is None or (isinstance(tolerance, int | float | np.number) and tolerance >= 0)
    require(is_valid, f"the tolerance must be 0 or more, not {tolerance!r}")
    wanted, got = [np.asarray(x) for x in model(**inputs)], [np.asarray(x) for x in run(inputs)]
    shapes, wanted_shapes = [x.shape for x in got], [x.shape for x in wanted]
    require(shapes == wanted_shapes, f"the exported outputs have the shapes {shapes}, not {wanted_shapes}")
    if tolerance is None:
        dtypes = {*infer_types(model, {}).dtypes.values(), *(x.dtype.name for x in wanted)}
        tolerance = HALF_TOLERANCE if dtypes & {"float16", "bfloat16"} else TOLERANCE
    random = _random_outputs(model.graph)
    differences = [
        (0.0 if name in random else relative_difference(x, y), name)
        for name, x, y in zip(model.output_names, got, wanted)
    ]
    return Difference(*max(differences), tolerance, random)


def relative_difference(got: np.ndarray, wanted: np.ndarray) -> float:
    """As a share of the largest finite magnitude wanted. NaN and infinities must be in the same places."""
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    finite = np.isfinite(wanted)
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True) or np.isnan(got[finite]).any():
        return np.inf
    scale = np.abs(wanted[finite]).max(initial=0) or 1
    return float(np.abs(got[finite] - wanted[finite]).max(initial=0) / scale)


def sample_shapes(model: Model, shapes: Shapes) -> dict[str, tuple[int, ...]]:
    """The shapes, with small numbers that the model accepts for the free lengths."""
    first = {shape[0] for shape in shapes.values() if shape}
    for batch, length in itertools.product(_SAMPLE_BATCHES, _SAMPLE_LENGTHS):
        sample = with_lengths(shapes, {x: batch if x in first else length for x in free_lengths(shapes)})
        try:
            infer_types(model, sample)
        except MXNetError as error:
            refusal = error
        else:
            return sample
    raise MXNetError(f"found no sample size at which to compare the export with the model: {refusal}")


def sample_inputs(
    model: Model, shapes: Shapes, dtypes: Mapping[str, str], seed: int = 0
) -> dict[str, np.ndarray]:
    """Seeded inputs: whole numbers for indices, lengths and integer dtypes, and otherwise normal values."""
    generator, inputs = np.random.default_rng(seed), {}
    variables = {node.name: node for node in model.graph.variables}
    for name, shape in sample_shapes(model, shapes).items():
        bounds = _integer_range(model.graph, variables[name])
        if not bounds and not jnp.issubdtype(jnp.dtype(dtypes[name]), jnp.floating):
            bounds = (0, 2 if dtypes[name] == "bool" else 128)
        values = generator.integers(*bounds, shape) if bounds else generator.standard_normal(shape)
        inputs[name] = np.asarray(values).astype(jnp.dtype(dtypes[name]))
    return inputs


def _integer_range(graph: Graph, variable: Node) -> tuple[int, int] | None:
    """Values that are safe for a variable that is looked up or taken as a length."""
    pending, seen, ranges = [Entry(variable)], set[Node](), []
    while pending:
        entry = pending.pop()
        for reader in graph.readers.get(entry, ()):
            if not reader or not reader.operator:
                continue
            names = {name for name, source in zip(reader.input_names, reader.inputs) if source == entry}
            if names & set(reader.operator.indices):
                ranges.append((0, reader.settings["input_dim"] if reader.calls(ops.embedding) else 2))
            elif names & set(_LENGTHS):
                ranges.append((1, 3))
            elif (reader.operator.rearranges or reader.operator.casts) and reader not in seen:
                seen.add(reader)
                pending += reader.outputs
    return min(ranges, key=lambda bounds: bounds[1], default=None)


def _random_outputs(graph: Graph) -> tuple[str, ...]:
    random: set[Node] = set()
    for node in graph.nodes:
        draws = node.operator and node.operator.needs_key(node.settings, False)
        if draws or any(source in random for source, _ in node.inputs):
            random.add(node)
    return tuple(entry.name for entry in graph.outputs if entry.node in random)
