"""AlexNet, in the one-tower form."""

from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.gluon import nn
from mxjax.gluon.model_zoo.vision.parts import CPU, ROOT, Classifier, chain
from mxjax.gluon.nn.pooling import MaxPool2D
from mxjax.gluon.parameter.single import Contexts

__all__ = ["AlexNet", "alexnet"]


class AlexNet(Classifier):
    """AlexNet: five convolutions and three dense layers, for images of 224x224.

    Args:
        classes: The number of scores for each image.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.AlexNet(classes=10).output
        Dense(None -> 10, linear)
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                nn.Conv2D(64, 11, 4, 2, activation="relu"),
                MaxPool2D(3, 2),
                nn.Conv2D(192, 5, 1, 2, activation="relu"),
                MaxPool2D(3, 2),
                *(nn.Conv2D(channels, 3, 1, 1, activation="relu") for channels in (384, 256, 256)),
                MaxPool2D(3, 2),
                nn.Flatten(),
            )
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def alexnet(
    pretrained: bool = False, ctx: Contexts = CPU, root: PathLike = ROOT, **kwargs: Any
) -> Classifier:
    """Build AlexNet.

    `get_model` describes the network's input, and the keywords that all builders take.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.alexnet(classes=10).output
        Dense(None -> 10, linear)
    """
    return AlexNet(**kwargs)._with_weights("alexnet", pretrained, ctx, root)
