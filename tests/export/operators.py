"""Each operator as a model of one node, run in ONNX Runtime. `tools/count_exports.py` uses this too."""

from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime

import mxjax
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import dense_of
from mxjax._parity.answers import compare_arrays, expected
from tests.compat.replay import EVERY_CASE
from tests.ops.calls import CALLS


def session(proto):
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(
        proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


class Trial(NamedTuple):
    """One call. Without `wanted`, the model's own outputs are the reference."""

    node: Node
    arrays: list
    numpy_mode: bool
    wanted: list | None = None

    def model_and_inputs(self):
        inputs = {f"x{i}": x for i, x in enumerate(self.arrays)}
        variables = [
            Node(name, attrs={"__dtype__": CODE_BY_DTYPE[x.dtype.name]}) for name, x in inputs.items()
        ]
        node = self.node.with_inputs(list(map(Entry, variables)))
        state = {f"x{i}": inputs.pop(f"x{i}") for i in node.state_positions}
        model = mxjax.Model(Graph(node.outputs), {}, state)
        return model, {name: inputs[name] for name in model.input_names}

    def exported(self, shapes=None):
        with numpy_shapes(self.numpy_mode):
            model, inputs = self.model_and_inputs()
            own, dtypes = (
                {name: getattr(x, key) for name, x in inputs.items()} for key in ("shape", "dtype")
            )
            return mxjax.export.to_onnx(model, shapes or own, dtypes=dtypes, fixed=not shapes)

    def fault(self, proto):
        """What is wrong with its outputs, if anything. Of random ones, only the types can be."""
        with numpy_shapes(self.numpy_mode):
            model, inputs = self.model_and_inputs()
            wanted = self.wanted or [np.asarray(dense_of(x)) for x in model(**inputs)]
        got = session(proto).run(None, inputs)
        if model.graph.needs_key(training=False):
            got, wanted = ([np.zeros_like(x) for x in arrays] for arrays in (got, wanted))
        return "; ".join(
            filter(None, (compare_arrays(*pair).fault for pair in zip(got, wanted, strict=True)))
        )


def _control_flow():
    shapes, contrib = {"x": (2, 3), "start": (3,), "flag": (1,)}, mxjax.sym.contrib
    x, start, flag = map(mxjax.sym.var, shapes)
    for symbol in (
        contrib.foreach(lambda row, total: (row * total, row + total), x, start)[0],
        contrib.while_loop(lambda y: y.max() < 9, lambda y: (y, [y * 2]), [x], 6)[0],
        contrib.cond(flag, lambda: x * 2, lambda: x - 1),
    ):
        node = (symbol[0] if isinstance(symbol, list) else symbol).handle.outputs[0].node
        yield Trial(node, [np.ones(shapes[entry.name], "float32") for entry in node.inputs], False)


def _trials():
    trials = {trial.node.op: [trial] for trial in _control_flow()}
    for family, case in EVERY_CASE:
        node, answers = Node("node", find(case.op), attrs=case.attrs), expected(family, case)
        is_prediction = not (case.train and node.operator.takes_training)
        wanted = [answers[f"output {i}"] for i in range(len(node.outputs))] if is_prediction else None
        trials.setdefault(node.op, []).append(Trial(node, case.arrays(), case.numpy_mode, wanted))
    for name in CALLS.keys() - trials.keys():
        for call in CALLS[name]:
            attrs = dict(call.settings)
            node = Node("node", call.operator, subgraphs=attrs.pop("subgraphs", ()), attrs=attrs)
            trials.setdefault(name, []).append(Trial(node, call.arrays, call.numpy_mode))
    return {name: own for name, own in sorted(trials.items()) if own[0].node.outputs}


TRIALS = _trials()
"""By the operator's name. One without outputs cannot be in a graph."""
