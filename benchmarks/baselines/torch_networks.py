"""ResNet-50 and BERT as one would write them in PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from work.values import seeded

from baselines import Bottleneck, bottlenecks


def filled(name: str, layer: nn.Module) -> nn.Module:
    """`layer`, with the values that MXNet's layer of this name has."""
    suffixes = {"weight": "gamma", "bias": "beta"} if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm) else {}
    for key, tensor in layer.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.from_numpy(seeded(f"{name}_{suffixes.get(key, key)}", tuple(tensor.shape))))
    return layer


def conv(name: str, inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return filled(name, nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False))


def activation(name: str, width: int) -> nn.Module:
    return nn.Sequential(filled(name, nn.BatchNorm2d(width)), nn.ReLU(inplace=True))


class Block(nn.Module):
    def __init__(self, inputs: int, plan: Bottleneck) -> None:
        super().__init__()
        width, stride, norms, convolutions, shortcut = plan
        self.activation = activation(norms[0], inputs)
        self.shortcut = conv(shortcut, inputs, 4 * width, 1, stride) if shortcut else None
        self.body = nn.Sequential(
            conv(convolutions[0], inputs, width, 1),
            activation(norms[1], width),
            conv(convolutions[1], width, width, 3, stride),
            activation(norms[2], width),
            conv(convolutions[2], width, 4 * width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(x)
        return self.body(y) + (x if self.shortcut is None else self.shortcut(y))


class ResNet50(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        scaling = filled("net_batchnorm0", nn.BatchNorm2d(3))
        nn.init.ones_(scaling.weight)  # the model zoo fixes this gamma
        plans = list(bottlenecks())
        self.features = nn.Sequential(
            scaling,
            conv("net_conv0", 3, 64, 7, 2),
            activation("net_batchnorm1", 64),
            nn.MaxPool2d(3, 2, 1),
            *map(Block, [64, *(4 * plan.width for plan in plans)], plans),
            activation("net_batchnorm2", 2048),
        )
        self.output = filled("net_dense0", nn.Linear(2048, 1000))

    def forward(self, images: Tensor) -> Tensor:
        x = images.to(self.output.weight.dtype, memory_format=torch.channels_last)
        return self.output(self.features(x).mean((2, 3))).float()


class Encoder(nn.Module):
    def __init__(self, i: int) -> None:
        super().__init__()
        self.qkv = filled(f"qkv{i}", nn.Linear(768, 3 * 768))
        self.project = filled(f"project{i}", nn.Linear(768, 768))
        self.first = filled(f"first{i}", nn.LayerNorm(768))
        self.expand = filled(f"expand{i}", nn.Linear(768, 3072))
        self.reduce = filled(f"reduce{i}", nn.Linear(3072, 768))
        self.second = filled(f"second{i}", nn.LayerNorm(768))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.qkv(x).unflatten(2, (12, 3, 64)).transpose(1, 2)
        context = functional.scaled_dot_product_attention(*mixed.unbind(3)).transpose(1, 2).flatten(2)
        x = self.first(x + self.project(context))
        return self.second(x + self.reduce(functional.gelu(self.expand(x))))


class Bert(nn.Module):
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.body = nn.Sequential(filled("words", nn.Embedding(1000, 768)), *map(Encoder, range(layers)))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.body(tokens.T.long()).transpose(0, 1).float()
