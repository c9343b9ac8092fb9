"""An image network on ONNX Runtime, from MXNet's own export.

MXNet's Python runs this module to write the file: `-m baselines.onnx_runtime NETWORK BATCH FILE`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from work import Run
from work.networks import classifier
from work.values import images, weights_of


def export(name: str, batch: str, file: str) -> None:
    import mxnet as mx
    import onnx

    symbol, data = classifier(mx, name), images(name, int(batch))
    weights, nodes = weights_of(symbol, data), json.loads(symbol.tojson())["nodes"]
    for node in nodes:
        if node.get("attrs", {}).get("fix_gamma") == "True" and node["op"] == "BatchNorm":
            weights[nodes[node["inputs"][1][0]]["name"]][:] = 1  # the export uses a gamma that MXNet ignores
    arrays = {key: mx.nd.array(value) for key, value in weights.items()}
    mx.onnx.export_model(symbol, arrays, [data.shape], [np.float32], file)
    # The export lists the weights as inputs too, which keeps ONNX Runtime from folding and repacking them.
    model = onnx.load(file)
    inputs = [value for value in model.graph.input if value.name == "data"]
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    onnx.save(model, file)


def classify(name: str, batch: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "net.onnx"))
        command = [os.environ["MXNET_PYTHON"], "-m", __name__, name, str(batch), file]
        subprocess.run(command, cwd=Path(__file__).parent.parent, stdout=sys.stderr, check=True)
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    data = images(name, batch)
    return lambda: session.run(None, {"data": data})


if __name__ == "__main__":
    export(*sys.argv[1:])
