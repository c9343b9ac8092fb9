"""Activations and softmaxes."""

import math
from typing import Any

import numpy as np

from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.jaxprs import trace
from mxjax.export.onnx.rules import layer
from mxjax.ops.activations import align_slopes

_ACTIVATIONS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "softrelu": "Softplus",
    "softsign": "Softsign",
    "tanh": "Tanh",
}


@layer("Activation", "relu")
def _activation(g: Builder, data: Tensor, *, act_type: str = "relu") -> Tensor:
    return g.op(_ACTIVATIONS[act_type], data)


@layer("LeakyReLU")
def _leaky_relu(g: Builder, data: Tensor, gamma: Any = None, *, act_type: str, slope: float) -> Tensor | None:
    if act_type == "prelu":
        return g.op("PRelu", data, *trace(g, lambda slopes: align_slopes(slopes, data.shape), gamma))
    if act_type in ("leaky", "elu"):
        return g.op("LeakyRelu" if act_type == "leaky" else "Elu", data, alpha=float(slope))
    return g.op("Selu", data) if act_type == "selu" else None


@layer("clip")
def _clip(g: Builder, data: Tensor, *, a_min: float, a_max: float) -> Tensor | None:
    return g.clip(data, a_min, a_max) if a_min <= a_max else None


@layer("hard_sigmoid")
def _hard_sigmoid(g: Builder, data: Tensor, *, alpha: float, beta: float) -> Tensor:
    return g.op("HardSigmoid", data, alpha=float(alpha), beta=float(beta))


def _softmax(
    op_type: str, g: Builder, data: Tensor, axis: int, temperature: float | None, dtype: np.dtype
) -> Tensor | None:
    if dtype != data.dtype or not data.ndim:
        return None
    return g.op(op_type, data if temperature is None else g.elementwise("Div", data, temperature), axis=axis)


@layer("softmax")
def _plain_softmax(
    g: Builder, data: Tensor, length: Any = None, *, axis: int, temperature: float | None, result: Any
) -> Tensor | None:
    return None if length else _softmax("Softmax", g, data, axis, temperature, result.dtype)


@layer("log_softmax")
def _log_softmax(
    g: Builder, data: Tensor, *, axis: int, temperature: float | None, result: Any
) -> Tensor | None:
    return _softmax("LogSoftmax", g, data, axis, temperature, result.dtype)


@layer("SoftmaxActivation")
def _softmax_activation(g: Builder, data: Tensor, *, mode: str) -> Tensor:
    return g.op("Softmax", data, axis=1 if mode == "channel" else -1)


@layer("SoftmaxOutput")
def _softmax_output(
    g: Builder, data: Tensor, label: Any = None, *, multi_output: bool, preserve_shape: bool
) -> Tensor:
    if multi_output or preserve_shape:
        return g.op("Softmax", data, axis=1 if multi_output else -1)
    rows = g.reshape(data, (data.shape[0], math.prod(data.shape[1:])))
    return g.reshape(g.op("Softmax", rows, shape=rows.shape, axis=1), data.shape)
