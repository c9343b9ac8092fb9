"""DenseNet-BC."""

from collections.abc import Sequence
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.base import check
from mxjax.gluon import nn
from mxjax.gluon.contrib.nn import Identity
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, branches, chain, conv, norm_relu, preset
from mxjax.gluon.nn.pooling import AvgPool2D, MaxPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]

densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def _make_dense_block(
    num_layers: int, bn_size: int, growth_rate: int, dropout: float, stage_index: int
) -> nn.HybridSequential:
    stage = chain(prefix=f"stage{stage_index}_")
    with stage.name_scope():
        for _ in range(num_layers):
            new = chain(
                *norm_relu(), conv(bn_size * growth_rate, 1), *norm_relu(), conv(growth_rate, 3, pad=1)
            )
            if dropout:
                new.add(nn.Dropout(dropout))
            stage.add(branches(Identity(), new))
    return stage


def _make_transition(num_output_features: int) -> nn.HybridSequential:
    return chain(*norm_relu(), conv(num_output_features, 1), AvgPool2D(2))


class DenseNet(Classifier):
    """DenseNet-BC, in which each layer's output is joined to its input, for images of 224x224.

    Args:
        num_init_features: The number of channels of the first convolution.
        growth_rate: The number of channels that each layer adds.
        block_config: The number of layers in each stage. Between stages, the channels and the image are
            halved.
        bn_size: A layer's 1x1 bottleneck has `bn_size * growth_rate` channels.
        dropout: The rate of dropout after each layer.
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.DenseNet(16, 8, [2, 2, 2, 2], classes=10).output
        Dense(None -> 10, linear)
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        channels = num_init_features
        with self.name_scope():
            self.features = chain(conv(channels, 7, 2, 3), *norm_relu(), MaxPool2D(3, 2, 1))
            for stage, count in enumerate(block_config, 1):
                self.features.add(_make_dense_block(count, bn_size, growth_rate, dropout, stage))
                if stage < len(block_config):
                    channels = (channels + count * growth_rate) // 2
                    self.features.add(_make_transition(channels))
            self.features.add(*norm_relu(), AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def get_densenet(
    num_layers: int, pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build the DenseNet of 121, 161, 169 or 201 layers."""
    check(num_layers in densenet_spec, f"num_layers must be one of {list(densenet_spec)}, not {num_layers}")
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return net._with_weights(f"densenet{num_layers}", pretrained, ctx, root)


densenet121 = preset("densenet121", get_densenet, 121)
densenet161 = preset("densenet161", get_densenet, 161)
densenet169 = preset("densenet169", get_densenet, 169)
densenet201 = preset("densenet201", get_densenet, 201)
