"""ResNet-50 and BERT as one would write them in Flax."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from work.values import seeded

from baselines import bottlenecks

SUFFIXES = {"scale": "gamma", "mean": "running_mean", "var": "running_var", "embedding": "weight"}


class ResNet50(nn.Module):
    dtype: str = "float32"

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        def conv(x: jax.Array, name: str, width: int, size: int, stride: int = 1) -> jax.Array:
            return nn.Conv(width, (size, size), stride, size // 2, use_bias=False, name=name)(x)

        def activate(x: jax.Array, name: str) -> jax.Array:
            return nn.relu(nn.BatchNorm(use_running_average=True, name=name)(x))

        x = images.transpose(0, 2, 3, 1).astype(self.dtype)
        x = nn.BatchNorm(use_running_average=True, use_scale=False, name="net_batchnorm0")(x)
        x = activate(conv(x, "net_conv0", 64, 7, 2), "net_batchnorm1")
        x = nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))
        for width, stride, norms, convolutions, shortcut in bottlenecks():
            y = activate(x, norms[0])
            x = conv(y, shortcut, 4 * width, 1, stride) if shortcut else x
            y = activate(conv(y, convolutions[0], width, 1), norms[1])
            y = activate(conv(y, convolutions[1], width, 3, stride), norms[2])
            x += conv(y, convolutions[2], 4 * width, 1)
        x = activate(x, "net_batchnorm2").mean((1, 2))
        return nn.Dense(1000, name="net_dense0")(x).astype("float32")


class Bert(nn.Module):
    dtype: str = "float32"
    layers: int = 12

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        x = nn.Embed(1000, 768, name="words")(tokens.T.astype("int32"))
        for i in range(self.layers):
            mixed = nn.Dense(3 * 768, name=f"qkv{i}")(x).reshape(*x.shape[:2], 12, 3, 64)
            context = nn.dot_product_attention(*jnp.unstack(mixed, axis=3)).reshape(x.shape)
            x = nn.LayerNorm(1e-5, name=f"first{i}")(x + nn.Dense(768, name=f"project{i}")(context))
            hidden = nn.gelu(nn.Dense(3072, name=f"expand{i}")(x), approximate=False)
            x = nn.LayerNorm(1e-5, name=f"second{i}")(x + nn.Dense(768, name=f"reduce{i}")(hidden))
        return x.swapaxes(0, 1).astype("float32")


def layer_values(name: str, layer: dict[str, Any]) -> dict[str, np.ndarray]:
    """The values that MXNet's layer of this name has."""
    suffixes = {**SUFFIXES, "bias": "bias" if "kernel" in layer else "beta"}
    values = {key: seeded(f"{name}_{suffixes[key]}", layer[key].shape) for key in layer if key != "kernel"}
    if "kernel" in layer:
        *window, inputs, outputs = layer["kernel"].shape
        values["kernel"] = np.moveaxis(seeded(f"{name}_weight", (outputs, inputs, *window)), (0, 1), (-1, -2))
    return values


def compiled(net: ResNet50 | Bert, data: np.ndarray) -> Callable[[Any], jax.Array]:
    """The layers compute in the dtype of their weights, which is `net.dtype`."""
    variables = {
        collection: {name: layer_values(name, layer) for name, layer in layers.items()}
        for collection, layers in jax.eval_shape(net.init, jax.random.key(0), data).items()
    }
    variables = jax.device_put(jax.tree.map(lambda value: value.astype(jnp.dtype(net.dtype)), variables))
    apply = jax.jit(net.apply)
    return lambda data: apply(variables, data)
