"""Prediction with the input, the weights and the output all on the device.

Float32 runs twice: with full float32 products in every library, and as each library comes. Then mxjax and
Flax use TF32 throughout, and PyTorch in convolutions alone.
"""

import dataclasses
from typing import Any

import numpy as np

from work import Run, networks
from work.prediction import loaded
from work.values import noise, tokens, weights_of


@dataclasses.dataclass(frozen=True)
class Case:
    network: str  # "resnet50_v2" or "BERT"
    dtype: str
    device: str
    batch: int
    size: int  # an image's side, or BERT's layers
    defaults: bool = False  # whether each library chooses its own precision

    def data(self) -> np.ndarray:
        return tokens(self.batch) if self.network == "BERT" else noise(self.batch, 3, self.size, self.size)


def on_jax(case: Case, forward: Any) -> Run:
    import jax

    if case.dtype == "float32" and not case.defaults:
        jax.config.update("jax_default_matmul_precision", "highest")
    data = jax.device_put(case.data())
    return lambda: [forward(data).block_until_ready()]


def on_mxjax(case: Case, mx: Any) -> Run:
    symbol = networks.bert(mx, case.size) if case.network == "BERT" else networks.classifier(mx, case.network)
    model = loaded(mx, symbol, weights_of(symbol, case.data()), case.dtype)
    return on_jax(case, lambda data: model(data=data)[0])


def on_flax(case: Case) -> Run:
    from baselines import flax_networks as flax

    net = flax.Bert(case.dtype, case.size) if case.network == "BERT" else flax.ResNet50(case.dtype)
    return on_jax(case, flax.compiled(net, case.data()))


def on_torch(case: Case, compiled: bool) -> Run:
    import torch
    from baselines import torch_networks

    if not case.defaults:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True  # XLA tries out its convolutions too
    torch.set_grad_enabled(False)
    net = torch_networks.Bert(case.size) if case.network == "BERT" else torch_networks.ResNet50()
    net = net.eval().to(case.device, getattr(torch, case.dtype), memory_format=torch.channels_last)
    forward = torch.compile(net, fullgraph=True) if compiled else net
    data, wait = torch.from_numpy(case.data()).to(case.device), getattr(torch, case.device).synchronize

    def run() -> list[Any]:
        output = forward(data)
        wait()
        return [output]

    return run
