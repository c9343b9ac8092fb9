"""Compare libraries built on MXNet under real MXNet and under mxjax.

Install gluoncv 0.10.5, gluoncv2, gluonnlp 0.10 and gluonts 0.14 beside each of the two. Then:

    python tools/compare_clients.py record FOLDER [CASE...]        # beside MXNet 1.9.1
    mxjax exec tools/compare_clients.py check FOLDER [CASE...]     # beside mxjax

Weights are made from their names, so nothing is downloaded and the names are compared too.
"""

import argparse
import functools
import sys
import tempfile
import time
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

TOLERANCE = 1e-4  # of an output's largest value
Results = dict[str, np.ndarray]


def numbers(name: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape).astype("float32")


class ByName(mx.init.Initializer):
    def _init_weight(self, name: str, arr: Any) -> None:
        values = numbers(name, arr.shape) * np.sqrt(3 * arr.shape[0] / arr.size)
        arr[:] = np.abs(values) if name.endswith("var") else values


def initialize(net: Any) -> Results:
    for name, param in net.collect_params().items():
        if not isinstance(param, mx.gluon.Constant) and (name.endswith("weight") or param.init is None):
            param.init = ByName()
    net.initialize(force_reinit=True)
    return {"names": np.array(sorted(net.collect_params().keys()))}


def leaves(outputs: Any) -> list[np.ndarray]:
    return (
        [x for item in outputs for x in leaves(item)]
        if isinstance(outputs, list | tuple)
        else [outputs.asnumpy()]
    )


def vision(library: str, name: str, size: int, **options: Any) -> Results:
    if library == "gluoncv":
        from gluoncv.model_zoo import get_model
    else:
        from gluoncv2.model_provider import get_model
    net = get_model(name, pretrained=False, **options)
    results, image = initialize(net), mx.nd.array(numbers("image", (1, 3, size, size)))
    for mode in ("imperative", "hybridized"):
        net.hybridize(mode == "hybridized")
        results |= {f"{mode} {i}": x for i, x in enumerate(leaves(net(image)))}
    return results


def train(net: Any, loss_of_batch: Callable[[], Any], optimizer: str) -> Results:
    results = initialize(net)
    for mode in ("imperative", "hybridized"):
        net.hybridize(mode == "hybridized")
        trainer, losses = mx.gluon.Trainer(net.collect_params(), optimizer, {"learning_rate": 1e-3}), []
        for _ in range(3):
            with mx.autograd.record():
                loss = loss_of_batch().mean()
            loss.backward()
            trainer.step(1, ignore_stale_grad=True)
            losses.append(loss.asscalar())
        results[f"{mode} losses"] = np.array(losses)
    return results


def bert() -> Results:
    import gluonnlp as nlp

    encoder = nlp.model.BERTEncoder(num_layers=2, units=16, hidden_size=32, max_length=12, num_heads=2)
    model = nlp.model.BERTModel(
        encoder, 20, token_type_vocab_size=2, units=16, embed_size=16, use_decoder=False, use_classifier=False
    )
    net, loss = nlp.model.BERTClassifier(model, num_classes=2), mx.gluon.loss.SoftmaxCELoss()
    tokens = mx.nd.array(np.floor(np.abs(numbers("tokens", (2, 8))) * 20))
    inputs, labels = (tokens, tokens % 2, mx.nd.array([8, 5])), mx.nd.array([0, 1])
    return train(net, lambda: loss(net(*inputs), labels), "bertadam")


def deepar() -> Results:
    """Training by hand, to compare, and then GluonTS's own training, saving and forecasting."""
    from gluonts.dataset.common import ListDataset
    from gluonts.model.predictor import Predictor
    from gluonts.mx import DeepAREstimator, Trainer
    from gluonts.mx.util import get_hybrid_forward_input_names

    series = [{"start": "2020-01-01", "target": 3 + numbers(name, (60,))} for name in "ab"]
    data, trainer = ListDataset(series, freq="D"), Trainer(epochs=2, num_batches_per_epoch=2)
    sizes = {"num_layers": 1, "num_cells": 4, "batch_size": 2, "num_parallel_samples": 3, "lags_seq": [1, 2]}
    estimator = DeepAREstimator("D", 3, trainer, dropout_rate=0.0, **sizes)
    np.random.seed(0)
    batch = next(iter(estimator.create_training_data_loader(estimator.create_transformation().apply(data))))
    net = estimator.create_training_network()
    inputs = [batch[name] for name in get_hybrid_forward_input_names(type(net))]
    results = train(net, lambda: net(*inputs)[0], "adam")
    with tempfile.TemporaryDirectory() as folder:
        estimator.train(data).serialize(Path(folder))
        samples = np.array([x.samples for x in Predictor.deserialize(Path(folder)).predict(data)])
    return results | {"forecast is finite": np.isfinite(samples)}


def case(library: str, name: str, size: int, **options: Any) -> tuple[str, Callable[[], Results]]:
    return f"{library}.{name}", functools.partial(vision, library, name, size, **options)


BARE = {"pretrained_base": False}
CASES = dict(
    [
        case("gluoncv", "resnet18_v1b", 64),
        case("gluoncv", "mobilenetv3_small", 64),
        # Without suppression: with these weights, many of its boxes tie in score to within rounding.
        case("gluoncv", "ssd_300_mobilenet0.25_voc", 300, nms_thresh=0, **BARE),
        case("gluoncv", "yolo3_mobilenet0.25_voc", 64, **BARE),
        case("gluoncv", "center_net_resnet18_v1b_voc", 64, **BARE),
        case("gluoncv", "mask_rcnn_resnet18_v1b_coco", 64, rpn_test_post_nms=8, rcnn_max_dets=8, **BARE),
        case("gluoncv", "fastscnn_citys", 64, height=64, width=64),
        case("gluoncv", "deeplab_resnet50_ade", 32, crop_size=32, **BARE),
        case("gluoncv", "simple_pose_resnet18_v1b", 64),
        case("gluoncv2", "shufflenetv2_wd2", 224),
        case("gluoncv2", "centernet_resnet18_voc", 64, in_size=(64, 64)),
        case("gluoncv2", "fastscnn_cityscapes", 192, in_size=(192, 192)),
        case("gluoncv2", "simplepose_resnet18_coco", 64, in_size=(64, 64), return_heatmap=True),
        ("gluonnlp.bert", bert),
        ("gluonts.deepar", deepar),
    ]
)


def difference(found: np.ndarray, expected: np.ndarray) -> float:
    if found.shape != expected.shape or expected.dtype.kind != "f":
        return 0.0 if np.array_equal(found, expected) else np.inf
    return float(np.abs(found - expected).max() / (np.abs(expected).max() or 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments, failures = parser.parse_args(), 0
    arguments.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for name in arguments.cases:
        start, path = time.perf_counter(), arguments.folder / f"{name}.npz"
        with mx.name.NameManager():
            results = CASES[name]()
        if arguments.action == "record":
            np.savez(path, **results)
            verdict = "recorded"
        else:
            errors = {key: difference(results[key], expected) for key, expected in np.load(path).items()}
            wrong = {key: error for key, error in errors.items() if not error <= TOLERANCE}
            verdict = f"DIFFERS {wrong}" if wrong else f"agrees to {max(errors.values()):.0e}"
            failures += bool(wrong)
        print(f"{name:40} {time.perf_counter() - start:5.1f} s  {verdict}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
