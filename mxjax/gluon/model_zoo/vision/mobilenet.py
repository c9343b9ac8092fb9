"""MobileNet, versions 1 and 2."""

from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.gluon import nn
from mxjax.gluon.block import HybridBlock
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, chain, conv, norm_relu, preset, scoped
from mxjax.gluon.nn.pooling import GlobalAvgPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet1_0",
    "mobilenet0_75",
    "mobilenet0_5",
    "mobilenet0_25",
    "mobilenet_v2_1_0",
    "mobilenet_v2_0_75",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_25",
]

# Each stage's channels, count of units and first stride; in version 2 also its expansion.
_V1_STAGES = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_V2_STAGES = [
    (16, 1, 1, 1),
    (24, 2, 2, 6),
    (32, 3, 2, 6),
    (64, 4, 2, 6),
    (96, 3, 1, 6),
    (160, 3, 2, 6),
    (320, 1, 1, 6),
]


class RELU6(HybridBlock):
    """Clips to the range from 0 to 6."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


class LinearBottleneck(HybridBlock):
    """Widens by the factor `t`, filters each channel, and narrows. It adds its input if the shapes agree."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut, wide = stride == 1 and in_channels == channels, in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(conv(wide, 1), nn.BatchNorm(), RELU6())
            self.out.add(conv(wide, 3, stride, 1, groups=wide), nn.BatchNorm(), RELU6())
            self.out.add(conv(channels, 1), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """MobileNet: thirteen depthwise separable convolutions.

    Args:
        multiplier: A factor on the numbers of channels.
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.MobileNet(0.5, classes=10).output
        Dense(None -> 10, linear)
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width = int(32 * multiplier)
        with self.name_scope():
            self.features = chain(conv(width, 3, 2, 1), *norm_relu())
            for channels, count, first_stride in _V1_STAGES:
                for stride in [first_stride] + [1] * (count - 1):
                    self.features.add(conv(width, 3, stride, 1, groups=width), *norm_relu())
                    width = int(channels * multiplier)
                    self.features.add(conv(width, 1), *norm_relu())
            self.features.add(GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """MobileNet, version 2: seventeen linear bottlenecks.

    Args:
        multiplier: A factor on their numbers of channels. The last convolution has at least 1280.
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.MobileNetV2(0.5, classes=10).output[0].weight.shape
        (10, 0, 1, 1)
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width, last = int(32 * multiplier), int(1280 * max(multiplier, 1))
        with self.name_scope():
            self.features = chain(prefix="features_")
            with self.features.name_scope():
                self.features.add(conv(width, 3, 2, 1), nn.BatchNorm(), RELU6())
                for channels, count, first_stride, expansion in _V2_STAGES:
                    for stride in [first_stride] + [1] * (count - 1):
                        before, width = width, int(channels * multiplier)
                        self.features.add(LinearBottleneck(before, width, expansion, stride))
                self.features.add(conv(last, 1), nn.BatchNorm(), RELU6(), GlobalAvgPool2D())
            self.output = scoped(
                chain(prefix="output_"), lambda: [conv(classes, 1, prefix="pred_"), nn.Flatten()]
            )


def get_mobilenet(
    multiplier: float, pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build MobileNet. There are weights for the multipliers 1, 0.75, 0.5 and 0.25.

    `get_model` describes the network's input, and the keywords that all builders take.

    Args:
        multiplier: A factor on the numbers of channels.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.get_mobilenet(0.5, classes=10).output
        Dense(None -> 10, linear)
    """
    return MobileNet(multiplier, **kwargs)._with_weights(
        f"mobilenet{float(multiplier)}", pretrained, ctx, root
    )


def get_mobilenet_v2(
    multiplier: float, pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build MobileNetV2. There are weights for the multipliers 1, 0.75, 0.5 and 0.25.

    `get_model` describes the network's input, and the keywords that all builders take.

    Args:
        multiplier: A factor on the numbers of channels.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.get_mobilenet_v2(0.5, classes=10).output[0].weight.shape
        (10, 0, 1, 1)
    """
    return MobileNetV2(multiplier, **kwargs)._with_weights(
        f"mobilenetv2_{float(multiplier)}", pretrained, ctx, root
    )


mobilenet1_0 = preset("mobilenet1_0", get_mobilenet, 1.0)
mobilenet0_75 = preset("mobilenet0_75", get_mobilenet, 0.75)
mobilenet0_5 = preset("mobilenet0_5", get_mobilenet, 0.5)
mobilenet0_25 = preset("mobilenet0_25", get_mobilenet, 0.25)
mobilenet_v2_1_0 = preset("mobilenet_v2_1_0", get_mobilenet_v2, 1.0)
mobilenet_v2_0_75 = preset("mobilenet_v2_0_75", get_mobilenet_v2, 0.75)
mobilenet_v2_0_5 = preset("mobilenet_v2_0_5", get_mobilenet_v2, 0.5)
mobilenet_v2_0_25 = preset("mobilenet_v2_0_25", get_mobilenet_v2, 0.25)
