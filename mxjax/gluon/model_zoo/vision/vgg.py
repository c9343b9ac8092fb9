"""VGG."""

from collections.abc import Sequence
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.base import check
from mxjax.gluon import nn
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, chain, norm_relu, preset
from mxjax.gluon.nn.pooling import MaxPool2D
from mxjax.gluon.parameter.single import Contexts
from mxjax.initializer import Xavier

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg13",
    "vgg16",
    "vgg19",
    "vgg11_bn",
    "vgg13_bn",
    "vgg16_bn",
    "vgg19_bn",
]

vgg_spec = {
    depth: (layers, [64, 128, 256, 512, 512])
    for depth, layers in {11: [1, 1, 2, 2, 2], 13: [2] * 5, 16: [2, 2, 3, 3, 3], 19: [2, 2, 4, 4, 4]}.items()
}


class VGG(Classifier):
    """VGG: stages of 3x3 convolutions that each halve the image, and then three dense layers.

    Args:
        layers: The number of convolutions in each stage.
        filters: Their number of channels in each stage.
        classes: The number of scores for each image.
        batch_norm: Whether batch normalization follows each convolution.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.VGG([1, 2], [8, 16], classes=10).output
        Dense(None -> 10, linear)
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check(len(layers) == len(filters), f"layers {layers} and filters {filters} must be equally long")
        init = Xavier("gaussian", "out", 2)
        with self.name_scope():
            self.features = chain()
            for count, channels in zip(layers, filters):
                for _ in range(count):
                    self.features.add(nn.Conv2D(channels, 3, 1, 1, weight_initializer=init))
                    self.features.add(*(norm_relu() if batch_norm else [nn.Activation("relu")]))
                self.features.add(MaxPool2D(2))
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu", weight_initializer="normal"), nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def get_vgg(
    num_layers: int, pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build a VGG, with batch normalization if `batch_norm=True`.

    `get_model` describes the network's input, and the keywords that all builders take.

    Args:
        num_layers: 11, 13, 16 or 19.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.get_vgg(11, classes=10).output
        Dense(None -> 10, linear)
    """
    check(num_layers in vgg_spec, f"num_layers must be one of {list(vgg_spec)}, not {num_layers}")
    name = f"vgg{num_layers}{'_bn' if kwargs.get('batch_norm') else ''}"
    return VGG(*vgg_spec[num_layers], **kwargs)._with_weights(name, pretrained, ctx, root)


vgg11 = preset("vgg11", get_vgg, 11)
vgg13 = preset("vgg13", get_vgg, 13)
vgg16 = preset("vgg16", get_vgg, 16)
vgg19 = preset("vgg19", get_vgg, 19)
vgg11_bn = preset("vgg11_bn", get_vgg, 11, batch_norm=True)
vgg13_bn = preset("vgg13_bn", get_vgg, 13, batch_norm=True)
vgg16_bn = preset("vgg16_bn", get_vgg, 16, batch_norm=True)
vgg19_bn = preset("vgg19_bn", get_vgg, 19, batch_norm=True)
