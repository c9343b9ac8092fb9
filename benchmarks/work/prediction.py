"""`mxjax.load` against MXNet's executor, from NumPy to NumPy."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from work import Run, networks
from work.values import images, noise, tokens, weights_of, whole


def bound(mx: Any, symbol: Any, weights: dict[str, np.ndarray], data: np.ndarray, grad_req: str) -> Any:
    requests = {name: "null" if name == "data" else grad_req for name in symbol.list_arguments()}
    executor = symbol.simple_bind(mx.cpu(), grad_req=requests, data=data.shape)
    arrays = executor.arg_dict | executor.aux_dict
    for name, value in weights.items():  # copy_params_from would put a further copy in MXNet's peak memory
        arrays[name][:] = value
    return executor


def loaded(mx: Any, symbol: Any, weights: dict[str, np.ndarray], dtype: str = "float32") -> Any:
    with tempfile.TemporaryDirectory() as folder:
        symbol.save(str(Path(folder, "net-symbol.json")))
        model = mx.load(Path(folder, "net-symbol.json"), weights)
    return model if dtype == "float32" else mx.amp.convert(model, dtype, cast_weights=True)


def predict(mx: Any, symbol: Any, data: np.ndarray, dtype: str = "float32") -> Run:
    """`dtype` is mxjax's. MXNet computes in float32."""
    if mx.__name__ == "mxjax":
        model = loaded(mx, symbol, weights_of(symbol, data), dtype)
        return lambda: [np.asarray(x) for x in model(data=data)]
    executor = bound(mx, symbol, weights_of(symbol, data), data, "null")
    return lambda: [x.asnumpy() for x in executor.forward(data=data)]


def classify(name: str, batch: int, mx: Any, dtype: str = "float32") -> Run:
    return predict(mx, networks.classifier(mx, name), images(name, batch), dtype)


def encode(mx: Any, dtype: str = "float32") -> Run:
    return predict(mx, networks.bert(mx), tokens(1), dtype)


def next_words(units: int, embedding: int, mx: Any) -> Run:
    return predict(mx, networks.language_model(mx, units, embedding), whole(1000, 35, 1))


def load_and_predict(nodes: int, mx: Any) -> Run:
    """All from the graph's JSON to its first result."""
    symbol, data = networks.residual_chain(mx, nodes), noise(8, 64)
    weights = weights_of(symbol, data)

    def run() -> list[Any]:
        if mx.__name__ == "mxjax":
            return [np.asarray(x) for x in loaded(mx, symbol, weights)(data=data)]
        executor = bound(mx, mx.sym.load_json(symbol.tojson()), weights, data, "null")
        return [x.asnumpy() for x in executor.forward(data=data)]

    return run
