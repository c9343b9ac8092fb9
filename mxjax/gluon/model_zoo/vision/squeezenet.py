"""SqueezeNet."""

from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.base import check
from mxjax.gluon import nn
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, branches, chain, preset
from mxjax.gluon.nn.pooling import AvgPool2D, MaxPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and kernel, and the squeezed channels of each stage's fire modules.
_VERSIONS = {
    "1.0": (96, 7, [[16, 16, 32], [32, 48, 48, 64], [64]]),
    "1.1": (64, 3, [[16, 16], [32, 32], [48, 48, 64, 64]]),
}


def _fire(squeezed: int) -> nn.HybridSequential:
    def layer(channels: int, kernel: int) -> nn.HybridSequential:
        return chain(nn.Conv2D(channels, kernel, padding=kernel // 2), nn.Activation("relu"))

    return chain(layer(squeezed, 1), branches(layer(4 * squeezed, 1), layer(4 * squeezed, 3)))


class SqueezeNet(Classifier):
    """SqueezeNet: eight fire modules, for images of 224x224.

    Args:
        version: The string "1.0", or "1.1", which computes less.
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.SqueezeNet("1.1", classes=10).output[0].weight.shape
        (10, 0, 1, 1)
    """

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check(version in _VERSIONS, f"version must be '1.0' or '1.1', not {version!r}")
        channels, kernel, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = chain(nn.Conv2D(channels, kernel, 2), nn.Activation("relu"))
            for stage in stages:
                self.features.add(MaxPool2D(3, 2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(nn.Conv2D(classes, 1), nn.Activation("relu"), AvgPool2D(13), nn.Flatten())


def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build SqueezeNet "1.0" or "1.1"."""
    return SqueezeNet(version, **kwargs)._with_weights(f"squeezenet{version}", pretrained, ctx, root)


squeezenet1_0 = preset("squeezenet1_0", get_squeezenet, "1.0")
squeezenet1_1 = preset("squeezenet1_1", get_squeezenet, "1.1")
