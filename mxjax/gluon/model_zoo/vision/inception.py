"""Inception, version 3."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.gluon import nn
from mxjax.gluon.block import Block
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, branches, chain, conv, norm_relu, scoped
from mxjax.gluon.nn.pooling import AvgPool2D, MaxPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = ["Inception3", "inception_v3"]


def _unit(channels: int, kernel: Any = 1, stride: int = 1, pad: Any = 0) -> Block:
    return chain(conv(channels, kernel, stride, pad), *norm_relu(epsilon=1e-3))


def _same(channels: int, height: int, width: int) -> Block:
    """A unit that is padded to keep the image's size."""
    return _unit(channels, (height, width), pad=(height // 2, width // 2))


def _pooled(channels: int) -> Block:
    return chain(AvgPool2D(3, 1, 1), _unit(channels))


def _mixed_a(pooled: int) -> list[Block]:
    return [
        chain(_unit(64)),
        chain(_unit(48), _same(64, 5, 5)),
        chain(_unit(64), _same(96, 3, 3), _same(96, 3, 3)),
        _pooled(pooled),
    ]


def _halving_b() -> list[Block]:
    return [
        chain(_unit(384, 3, 2)),
        chain(_unit(64), _same(96, 3, 3), _unit(96, 3, 2)),
        chain(MaxPool2D(3, 2)),
    ]


def _mixed_c(inner: int) -> list[Block]:
    return [
        chain(_unit(192)),
        chain(_unit(inner), _same(inner, 1, 7), _same(192, 7, 1)),
        chain(_unit(inner), _same(inner, 7, 1), _same(inner, 1, 7), _same(inner, 7, 1), _same(192, 1, 7)),
        _pooled(192),
    ]


def _halving_d() -> list[Block]:
    return [
        chain(_unit(192), _unit(320, 3, 2)),
        chain(_unit(192), _same(192, 1, 7), _same(192, 7, 1), _unit(192, 3, 2)),
        chain(MaxPool2D(3, 2)),
    ]


def _mixed_e() -> list[Block]:
    def forked(*stem: Block) -> Block:
        return chain(chain(*stem), branches(chain(_same(384, 1, 3)), chain(_same(384, 3, 1))))

    return [chain(_unit(320)), forked(_unit(384)), forked(_unit(448), _same(384, 3, 3)), _pooled(192)]


_MODULES: dict[str, Callable[[], list[Block]]] = {
    "A1_": partial(_mixed_a, 32),
    "A2_": partial(_mixed_a, 64),
    "A3_": partial(_mixed_a, 64),
    "B_": _halving_b,
    "C1_": partial(_mixed_c, 128),
    "C2_": partial(_mixed_c, 160),
    "C3_": partial(_mixed_c, 160),
    "C4_": partial(_mixed_c, 192),
    "D_": _halving_d,
    "E1_": _mixed_e,
    "E2_": _mixed_e,
}


def make_aux(classes: int) -> nn.HybridSequential:
    """The auxiliary classifier, for the output of the last module of 17x17."""
    return chain(AvgPool2D(5, 3), _unit(128), _unit(768, 5), nn.Flatten(), nn.Dense(classes))


class Inception3(Classifier):
    """Inception, version 3: eleven modules of parallel branches, for images of 299x299.

    Args:
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.Inception3(classes=10).output
        Dense(None -> 10, linear)
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                *(_unit(32, 3, 2), _unit(32, 3), _same(64, 3, 3), MaxPool2D(3, 2)),
                *(_unit(80), _unit(192, 3), MaxPool2D(3, 2)),
                *(scoped(branches(prefix=prefix), make) for prefix, make in _MODULES.items()),
                AvgPool2D(8),
                nn.Dropout(0.5),
            )
            self.output = nn.Dense(classes)


def inception_v3(
    pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build Inception, version 3.

    `get_model` describes the network's input, and the keywords that all builders take.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.inception_v3(classes=10).output
        Dense(None -> 10, linear)
    """
    return Inception3(**kwargs)._with_weights("inceptionv3", pretrained, ctx, root)
