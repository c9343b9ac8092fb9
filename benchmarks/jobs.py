"""Every job that is timed beside another library, by group and name."""

import dataclasses
import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from baselines import onnx_runtime
from work import Run, calls, gpu, prediction, training
from work.values import images, noise, tokens

# Of an output's largest value. A bfloat16 step is up to 2**-7 of a value, and some 50 layers round in turn.
# TF32 has three bits more.
TOLERANCES = {"float32": 1e-3, "tf32": 5e-2 / 8, "bfloat16": 5e-2}


@dataclasses.dataclass(frozen=True)
class Job:
    work: Callable[[Any], Run]
    baselines: Mapping[str, Callable[[], Run]] = dataclasses.field(default_factory=dict)
    dtype: str = "float32"
    device: str = "cpu"
    once: bool = False
    """Whether the first call is the one to time."""
    execution: str = "compiled"
    """mxjax's mode. A network reaches this speed by itself too, but only in a long run."""
    reference: Callable[[Any], Run] | None = None
    """Where MXNet takes no part: work for mxjax on the CPU, which gives the outputs to expect."""

    def prepare(self, library: str) -> Run:
        if library == "reference":
            return self.reference(importlib.import_module("mxjax"))
        if library in self.baselines:
            return self.baselines[library]()
        return self.work(importlib.import_module(library))


def in_flax(network: str, inputs: Callable[[], np.ndarray]) -> Run:
    from baselines import flax_networks

    data = inputs()
    forward = flax_networks.compiled(getattr(flax_networks, network)(), data)
    return lambda: [np.asarray(forward(data))]


def image_job(name: str, batch: int) -> Job:
    baselines = {"onnxruntime": partial(onnx_runtime.classify, name, batch)}
    if name == "resnet50_v2":
        baselines["flax"] = partial(in_flax, "ResNet50", partial(images, name, batch))
    return Job(partial(prediction.classify, name, batch), baselines)


def nd_job(name: str) -> Job:
    baselines = {"scipy": calls.SCIPY[name]} if name in calls.SCIPY else {}
    return Job(partial(calls.nd_call, *calls.ND_CALLS[name]), baselines, execution="auto")


def narrow_job(work: Callable[..., Run]) -> Job:
    return Job(partial(work, dtype="bfloat16"), dtype="bfloat16")


def csr_job(count: int) -> Job:
    inputs = calls.with_csr(50_000, 64, count=count)
    return Job(partial(calls.nd_call, inputs, lambda nd, a, b: nd.dot(a, b)), execution="auto")


def gpu_job(case: gpu.Case) -> Job:
    baselines = {
        "flax": partial(gpu.on_flax, case),
        "torch": partial(gpu.on_torch, case, compiled=False),
        "torch.compile": partial(gpu.on_torch, case, compiled=True),
    }
    reference = partial(gpu.on_mxjax, dataclasses.replace(case, dtype="float32"))
    dtype = "tf32" if case.defaults else case.dtype
    return Job(partial(gpu.on_mxjax, case), baselines, dtype, case.device, reference=reference)


def gpu_jobs(device: str, batch: int, side: int, layers: int) -> dict[str, Job]:
    settings = {
        "float32 at each library's defaults": ("float32", True),
        "float32 without TF32": ("float32", False),
        "bfloat16": ("bfloat16", False),
    }
    return {
        f"{network}, {name}": gpu_job(gpu.Case(network, dtype, device, batch, size, defaults))
        for network, size in (("resnet50_v2", side), ("BERT", layers))
        for name, (dtype, defaults) in settings.items()
    }


NETWORKS = ("resnet18_v1", "resnet50_v2", "mobilenet1.0", "mobilenetv2_1.0", "squeezenet1.1", "inceptionv3")
TRAINED = ("resnet18_v1", "mobilenet1.0")

SCALED: dict[str, Callable[[int], Job]] = {
    "resnet18_v1 on 4 images": lambda factor: Job(partial(prediction.classify, "resnet18_v1", 4 * factor)),
    "load, compile and run 200 nodes": lambda factor: Job(
        partial(prediction.load_and_predict, 200 * factor), once=True
    ),
    "csr of 1M elements x dense": lambda factor: csr_job(1_000_000 * factor),
}
FACTORS = (1, 10)

GROUPS = {
    "vision": {
        **{name: image_job(name, 1) for name in NETWORKS},
        **{f"{name}, batch 16": image_job(name, 16) for name in ("resnet50_v2", "mobilenetv2_1.0")},
    },
    "text": {
        "BERT, 128 tokens": Job(prediction.encode, {"flax": partial(in_flax, "Bert", partial(tokens, 1))}),
        "LSTM language model": Job(partial(prediction.next_words, 1150, 400)),
        "LSTM language model, 600 units": Job(partial(prediction.next_words, 600, 200)),
    },
    "bfloat16": {
        "resnet50_v2 in bfloat16": narrow_job(partial(prediction.classify, "resnet50_v2", 1)),
        "BERT in bfloat16": narrow_job(prediction.encode),
    },
    "nd": {name: nd_job(name) for name in calls.ND_CALLS},
    "eager": {
        "100 tiny calls": Job(
            partial(calls.nd_call, lambda mx: [noise(4, 4)], calls.tiny_chain), execution="auto"
        )
    },
    "apply": {f"{name} step, batch 16": Job(partial(training.apply_step, name)) for name in TRAINED},
    "gluon": {
        "MLP, batch 128": Job(partial(training.gluon_step, training.perceptron, (128, 784))),
        **{f"{name}, batch 16": Job(partial(training.vision_step, name)) for name in TRAINED},
        "LSTM 2x650, 35 steps, batch 32": Job(partial(training.gluon_step, training.lstm, (35, 32, 650))),
    },
    "memory": {
        "resnet50_v2 Gluon step, batch 16": Job(partial(training.vision_step, "resnet50_v2")),
        "LSTM 2x200, unrolled 30 steps, batch 32": Job(
            partial(training.gluon_step, training.unrolled, (32, 30, 200))
        ),
    },
    "scaling": {f"{name}, {factor}x": job(factor) for name, job in SCALED.items() for factor in FACTORS},
    "gpu": gpu_jobs("cuda", batch=32, side=224, layers=12),
    "gpu-trial": gpu_jobs("cpu", batch=2, side=64, layers=2),
}
