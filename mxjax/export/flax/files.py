"""Write a Flax module and its weights, and keep them if they give the model's outputs."""

import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from mxjax._core.errors import MXNetError, import_extra, require
from mxjax._core.formats.files import PathLike, path_text
from mxjax.export.flax.porting import port
from mxjax.export.flax.translating import obstacle
from mxjax.export.obstacles import host_steps, refuse
from mxjax.export.signature import Shapes, check_model, input_dtypes, input_shapes
from mxjax.export.verification import Difference, compare, sample_inputs, sample_shapes
from mxjax.export.writing import staged
from mxjax.loader import Model

_SUFFIX = ".safetensors"


@dataclass(frozen=True)
class FlaxExport:
    """What `to_flax` wrote."""

    module: Path
    weights: Path
    operators: tuple[str, ...]
    """The operators for which the module calls `mxjax.ops`. Without any, it needs no mxjax."""
    difference: Difference
    """From the model, on sample inputs."""


def to_flax(
    model: Model,
    shapes: Shapes | None,
    path: PathLike,
    *,
    dtypes: Mapping[str, Any] | None = None,
    tolerance: float | None = None,
) -> FlaxExport:
    """Write the model as the source of a Flax NNX module, with its weights beside it as safetensors.

    The module's `load()` gives a network that takes the inputs in the order of `model.input_names`, in
    MXNet's layout, and returns the list of outputs. It is run beside the model; a failure changes no file.

    Args:
        model: A result of `mxjax.load`.
        shapes: Example shapes of the inputs by name, where the graph does not declare them. The source takes
            other sizes wherever the graph does. A length that is given as a name is tried at two sizes.
        path: The module's file, such as `net.py`. The weights then go to `net.safetensors`.
        dtypes: The dtypes that callers will pass, by input name, if not the graph's own.
        tolerance: The largest difference to accept, as a share of an output's largest magnitude. The default
            is 1e-3, or 5e-2 if the model has 16-bit floats.

    >>> import mxjax, runpy, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     written = mxjax.export.to_flax(mxjax.load(mxjax.demo.PREFIX), None, f"{folder}/digits.py")
    ...     net = runpy.run_path(str(written.module))["load"]()
    >>> written.operators, type(net.fc2).__name__
    ((), 'Linear')
    """
    check_model(model)
    import_extra("flax.nnx", "flax")
    safetensors = import_extra("safetensors.numpy", "flax")
    target = Path(path_text(path))
    require(target.suffix.lower() == ".py", f"a module's file must end in .py, which {target} does not")
    shapes, dtypes = input_shapes(model, shapes or {}), input_dtypes(model, dtypes or {})
    reasons = {node: reason for node in model.graph.nodes if (reason := obstacle(node))}
    refuse(model, reasons | host_steps(model.graph), "Flax source")

    small = sample_shapes(model, shapes)
    large = {
        name: tuple(n * (1 + isinstance(x, str)) for x, n in zip(shapes[name], small[name])) for name in small
    }
    ported = port(model, small, dtypes)
    with staged(target) as file:
        file.write_text(ported.text)
        file.with_suffix(_SUFFIX).write_bytes(safetensors.save(ported.weights))
        sizes = [small] if large == small else [small, large]
        differences = [_difference(model, file, sample_inputs(model, x, dtypes), tolerance) for x in sizes]
        difference = max(differences, key=lambda x: x.largest)
        difference.check()
    return FlaxExport(target, target.with_suffix(_SUFFIX), ported.operators, difference)


def _difference(
    model: Model, file: Path, inputs: dict[str, np.ndarray], tolerance: float | None
) -> Difference:
    nnx = import_extra("flax.nnx", "flax")

    def run(inputs: dict[str, np.ndarray]) -> list[Any]:
        try:
            with jax.default_matmul_precision("highest"):
                network = runpy.run_path(str(file))["load"]()
                return nnx.jit(type(network).__call__)(network, *(inputs[name] for name in model.input_names))
        except (TypeError, ValueError, IndexError) as error:
            shapes = {name: x.shape for name, x in inputs.items()}
            raise MXNetError(
                f"the exported module does not run on inputs of shapes {shapes}: {error}"
            ) from error

    return compare(model, run, inputs, tolerance)
