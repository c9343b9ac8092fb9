"""ResNet. Version 1 activates after each sum, and version 2 before each convolution."""

from collections.abc import Callable, Sequence
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.base import check
from mxjax.gluon import nn
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, chain, conv, norm_relu, preset
from mxjax.gluon.nn.pooling import GlobalAvgPool2D, MaxPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = [
    "ResNetV1",
    "ResNetV2",
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "get_resnet",
    "resnet18_v1",
    "resnet34_v1",
    "resnet50_v1",
    "resnet101_v1",
    "resnet152_v1",
    "resnet18_v2",
    "resnet34_v2",
    "resnet50_v2",
    "resnet101_v2",
    "resnet152_v2",
]


def _conv3x3(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return conv(channels, 3, stride, 1, in_channels=in_channels)


class _Unit(HybridBlock):
    """A residual unit. With `downsample`, a strided 1x1 convolution fits the shortcut to the body."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._add_body(channels, stride, in_channels)
        self.downsample = (
            self._shortcut(conv(channels, 1, stride, in_channels=in_channels)) if downsample else None
        )

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        raise NotImplementedError

    def _shortcut(self, projection: Block) -> Block:
        return projection


class _UnitV1(_Unit):
    body: nn.HybridSequential

    def _shortcut(self, projection: Block) -> Block:
        return chain(projection, nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(
            self.body(x) + (x if self.downsample is None else self.downsample(x)), act_type="relu"
        )


class BasicBlockV1(_UnitV1):
    """ResNet's unit of two 3x3 convolutions and a shortcut, with ReLU after the sum.

    Args:
        channels: The number of output channels.
        stride: The factor by which the image shrinks.
        downsample: Fit the shortcut to the body with a strided 1x1 convolution. It is needed if the channels
            or the size change.
        in_channels: The number of input channels. 0 leaves it to the first call.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> unit = vision.BasicBlockV1(8, stride=2, downsample=True)
        >>> unit.initialize()
        >>> unit(nd.ones((1, 4, 6, 6))).shape
        (1, 8, 3, 3)
    """

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        self.body = chain(_conv3x3(channels, stride, in_channels), *norm_relu())
        self.body.add(_conv3x3(channels, 1, channels), nn.BatchNorm())


class BottleneckV1(_UnitV1):
    """A 3x3 convolution on a quarter of the channels, between two of 1x1, and a shortcut, in version 1.

    The first 1x1 convolution has the stride. The arguments are those of `BasicBlockV1`.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> unit = vision.BottleneckV1(8, stride=2, downsample=True)
        >>> unit.initialize()
        >>> unit(nd.ones((1, 4, 6, 6))).shape
        (1, 8, 3, 3)
    """

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.body = chain(
            nn.Conv2D(narrow, 1, stride), *norm_relu(), _conv3x3(narrow, 1, narrow), *norm_relu()
        )
        self.body.add(nn.Conv2D(channels, 1), nn.BatchNorm())


class _UnitV2(_Unit):
    def _add_steps(self, *convolutions: Block) -> None:
        self._steps = range(1, len(convolutions) + 1)
        for step, convolution in enumerate(convolutions, 1):
            setattr(self, f"bn{step}", nn.BatchNorm())
            setattr(self, f"conv{step}", convolution)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for step in self._steps:
            x = F.Activation(getattr(self, f"bn{step}")(x), act_type="relu")
            if step == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{step}")(x)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """Two 3x3 convolutions and a shortcut, in version 2.

    Batch normalization and ReLU come before each convolution, and nothing follows the sum. The arguments are
    those of `BasicBlockV1`.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> unit = vision.BasicBlockV2(8, stride=2, downsample=True)
        >>> unit.initialize()
        >>> unit(nd.ones((1, 4, 6, 6))).shape
        (1, 8, 3, 3)
    """

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        self._add_steps(_conv3x3(channels, stride, in_channels), _conv3x3(channels, 1, channels))


class BottleneckV2(_UnitV2):
    """A 3x3 convolution on a quarter of the channels, between two of 1x1, and a shortcut, in version 2.

    The 3x3 convolution has the stride. The arguments are those of `BasicBlockV1`.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> unit = vision.BottleneckV2(8, stride=2, downsample=True)
        >>> unit.initialize()
        >>> unit(nd.ones((1, 4, 6, 6))).shape
        (1, 8, 3, 3)
    """

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self._add_steps(conv(narrow, 1), _conv3x3(narrow, stride, narrow), conv(channels, 1))


class _ResNet(Classifier):
    _preactivated: bool

    def __init__(
        self,
        block: Callable[..., Block],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check(
            len(channels) == len(layers) + 1,
            f"channels {channels} must have one item more than layers {layers}",
        )
        with self.name_scope():
            self.features = chain(nn.BatchNorm(scale=False, center=False)) if self._preactivated else chain()
            if thumbnail:
                self.features.add(_conv3x3(channels[0], 1, 0))
            else:
                self.features.add(conv(channels[0], 7, 2, 3), *norm_relu(), MaxPool2D(3, 2, 1))
            for number, (count, before, after) in enumerate(zip(layers, channels, channels[1:]), 1):
                stage = chain(prefix=f"stage{number}_")
                with stage.name_scope():
                    stage.add(block(after, min(number, 2), before != after, in_channels=before, prefix=""))
                    stage.add(
                        *(block(after, 1, False, in_channels=after, prefix="") for _ in range(count - 1))
                    )
                self.features.add(stage)
            if self._preactivated:
                self.features.add(*norm_relu(), GlobalAvgPool2D(), nn.Flatten())
            else:
                self.features.add(GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


class ResNetV1(_ResNet):
    """ResNet, version 1: a stem, stages of residual units, global average pooling and a dense layer.

    Args:
        block: The class of the units, such as `BasicBlockV1` or `BottleneckV1`.
        layers: The number of units in each stage. Each stage after the first halves the image.
        channels: The stem's number of channels, and then each stage's. A stage that halves the image must
            change the number.
        classes: The number of scores for each image.
        thumbnail: Use one 3x3 convolution without a stride as the stem, for small images such as CIFAR's.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.ResNetV1(vision.BasicBlockV1, [1, 1], [8, 8, 16], classes=10).output
        Dense(16 -> 10, linear)
    """

    _preactivated = False


class ResNetV2(_ResNet):
    """`ResNetV1` for blocks of version 2, with the input and the last stage's output normalized.

    The arguments are those of `ResNetV1`, with `BasicBlockV2` or `BottleneckV2` as the block.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.ResNetV2(vision.BasicBlockV2, [1, 1], [8, 8, 16], classes=10).output
        Dense(16 -> 10, linear)
    """

    _preactivated = True


resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], [64, 64, 128, 256, 512]),
    34: ("basic_block", [3, 4, 6, 3], [64, 64, 128, 256, 512]),
    50: ("bottle_neck", [3, 4, 6, 3], [64, 256, 512, 1024, 2048]),
    101: ("bottle_neck", [3, 4, 23, 3], [64, 256, 512, 1024, 2048]),
    152: ("bottle_neck", [3, 8, 36, 3], [64, 256, 512, 1024, 2048]),
}
resnet_net_versions = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, Callable[..., Block]]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = CPU,
    root: PathLike = ROOT,
    **kwargs: Any,
) -> Classifier:
    """Build a ResNet.

    `get_model` describes the network's input, and the keywords that all builders take.

    Args:
        version: 1 activates after each sum, and 2 before each convolution.
        num_layers: 18, 34, 50, 101 or 152. From 50 on, the units are bottlenecks.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.get_resnet(2, 18, classes=10).output
        Dense(512 -> 10, linear)
    """
    check(num_layers in resnet_spec, f"num_layers must be one of {list(resnet_spec)}, not {num_layers}")
    check(version in (1, 2), f"version must be 1 or 2, not {version}")
    kind, layers, channels = resnet_spec[num_layers]
    net = resnet_net_versions[version - 1](
        resnet_block_versions[version - 1][kind], layers, channels, **kwargs
    )
    return net._with_weights(f"resnet{num_layers}_v{version}", pretrained, ctx, root)


resnet18_v1 = preset("resnet18_v1", get_resnet, 1, 18)
resnet34_v1 = preset("resnet34_v1", get_resnet, 1, 34)
resnet50_v1 = preset("resnet50_v1", get_resnet, 1, 50)
resnet101_v1 = preset("resnet101_v1", get_resnet, 1, 101)
resnet152_v1 = preset("resnet152_v1", get_resnet, 1, 152)
resnet18_v2 = preset("resnet18_v2", get_resnet, 2, 18)
resnet34_v2 = preset("resnet34_v2", get_resnet, 2, 34)
resnet50_v2 = preset("resnet50_v2", get_resnet, 2, 50)
resnet101_v2 = preset("resnet101_v2", get_resnet, 2, 101)
resnet152_v2 = preset("resnet152_v2", get_resnet, 2, 152)
