"""Each operator as a model of one node, written as Flax source."""

import runpy
import tempfile
from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import save_file

import mxjax
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import dense_of
from mxjax._parity.answers import compare_arrays
from mxjax.export.flax.porting import port
from mxjax.export.flax.translating import obstacle

KNOWN_GAPS = {
    "norm": (lambda x: abs(x).max() > 1e19, "the squares overflow, where MXNet scales them"),
    "topk": (lambda x: np.signbit(x[x == 0]).any(), "JAX ranks 0.0 above -0.0, where MXNet has a tie"),
    "_contrib_quantized_elemwise_add": (
        lambda x: x.dtype.kind in "iu",
        "under jit, the operator's own int32 result can be one float32 step from MXNet's",
    ),
}


def known_gap(trial):
    applies, reason = KNOWN_GAPS.get(trial.node.op, (None, ""))
    return reason if applies and applies(trial.arrays[0]) else ""


def ported(model, inputs):
    shapes, dtypes = {k: x.shape for k, x in inputs.items()}, {k: x.dtype.name for k, x in inputs.items()}
    return port(model, shapes, dtypes)


def loaded(result):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.py").write_text(result.text)
        save_file(result.weights, Path(folder, "net.safetensors"))
        return runpy.run_path(f"{folder}/net.py")["load"]()


def is_writable(trial):
    return not (obstacle(trial.node) or trial.node.operator.is_host_step(trial.node.settings))


def is_feature_map(array):
    return 3 <= array.ndim <= 5 and array.dtype == "float32" and array.size > 0 and np.isfinite(array).all()


def model_of(trial, *, channels_last=False, with_weights=True):
    """With `channels_last`, feature maps first pass a pool of one pixel, which changes only their layout."""
    node, inputs, params, state, entries = trial.node, {}, {}, {}, []
    slots = node.with_inputs([Entry(Node("x"))] * len(trial.arrays))
    for i, (name, array) in enumerate(zip(slots.input_names, trial.arrays)):
        is_weight = with_weights and name in node.operator.weights
        holder = state if i in slots.state_positions else params if is_weight else inputs
        holder[f"x{i}"] = array
        entries.append(Entry(Node(f"x{i}", attrs={"__dtype__": CODE_BY_DTYPE[array.dtype.name]})))
        if channels_last and holder is inputs and is_feature_map(array):
            pool = dict(kernel=(1,) * (array.ndim - 2))
            entries[-1] = Entry(Node(f"pool{i}", find("Pooling"), (entries[-1],), pool))
    model = mxjax.Model(Graph(node.with_inputs(entries).outputs), params, state)
    return model, {name: inputs[name] for name in model.input_names}


def attempt(trial, **options):
    """The source that a trial gives, and what is wrong with its outputs, or with random ones' types."""
    from flax import nnx

    with numpy_shapes(trial.numpy_mode):
        model, inputs = model_of(trial, **options)
        wanted = trial.wanted or [np.asarray(dense_of(x)) for x in model(**inputs)]
        result = ported(model, inputs)
    with jax.enable_x64(any(x.dtype.itemsize == 8 for x in (*trial.arrays, *wanted))):
        got = nnx.jit(lambda net, *arrays: net(*arrays))(loaded(result), *inputs.values())
        got = [np.asarray(dense_of(x)) for x in got]
    if model.graph.needs_key(training=False):
        got, wanted = ([np.zeros_like(x) for x in arrays] for arrays in (got, wanted))
    faults = (compare_arrays(*pair).fault for pair in zip(got, wanted, strict=True))
    return result, "; ".join(filter(None, faults))
