"""Print the tables of docs/amp.md and docs/quantization.md. It needs no MXNet.

python benchmarks/precision.py amp|int8
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from report import figure, table
from work import networks
from work.prediction import loaded
from work.values import images, tokens, weights_of, whole

import mxjax as mx
from mxjax.contrib.quantization import quantize_model

CLASSIFIERS = ("resnet18_v1", "resnet50_v2", "mobilenetv2_1.0", "squeezenet1.1")


def seeded_model(symbol: Any, data: np.ndarray) -> tuple[Any, np.ndarray]:
    return loaded(mx, symbol, weights_of(symbol, data)), data


def models() -> Iterator[tuple[str, Any, np.ndarray]]:
    yield "The demo's digit classifier, trained", mx.load(mx.demo.PREFIX), mx.demo.samples().data
    for name in CLASSIFIERS:
        yield name, *seeded_model(networks.classifier(mx, name), images(name, 1))
    yield "BERT", *seeded_model(networks.bert(mx), tokens(1))
    yield "LSTM language model", *seeded_model(networks.language_model(mx, 600, 200), whole(1000, 35, 1))


def amp_errors() -> str:
    lines, dtypes = [], ["float16", "bfloat16"]
    for name, model, data in models():
        with mx.execution("compiled"):
            runs = [model, *(mx.amp.convert(model, dtype) for dtype in dtypes)]
            exact, *rounded = (np.asarray(run(data=data)[0], "float32") for run in runs)
        lines.append([name, *(f"{np.abs(x - exact).max() / np.abs(exact).max():.1e}" for x in rounded)])
    return table(["Model", *dtypes], lines)


def quantized(symbol: Any, data: np.ndarray) -> Any:
    weights = {name: mx.nd.array(x) for name, x in weights_of(symbol, data).items()}
    states = {name: weights.pop(name) for name in symbol.list_auxiliary_states()}
    symbol, weights, states = quantize_model(
        symbol, weights, states, label_names=(), calib_mode="naive", calib_data=mx.io.NDArrayIter(data)
    )
    return mx.load(symbol, weights | states)


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def timings(model: Any, data: np.ndarray) -> Iterator[str]:
    for mode in "interpreted", "compiled":
        with mx.execution(mode):
            first, *later = (seconds(lambda: np.asarray(model(data=data)[0])) for _ in range(21))
        yield from (figure(1e3 * first), figure(1e3 * statistics.median(later)))


def int8_times() -> str:
    lines = []
    for name in "resnet18_v1", "mobilenetv2_1.0":
        symbol, data = networks.classifier(mx, name), images(name, 1)
        lines.append([f"{name}, float32", *timings(*seeded_model(symbol, data))])
        lines.append([f"{name}, int8", *timings(quantized(symbol, data), data)])
    header = ["First call in NumPy, ms", "Later ones", "First compiled call, ms", "Later ones"]
    return table(["Network, batch 1", *header], lines)


if __name__ == "__main__":
    tables = {"amp": amp_errors, "int8": int8_times}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    print(tables[parser.parse_args().table]())
