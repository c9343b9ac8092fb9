"""Image classifiers, with MXNet's structure and parameter names, so that its weight files load.

Each function builds one network. With `pretrained=True` it loads the weights from the folder `root` into
`ctx`. Its other arguments, such as `classes`, go to the network's class.
"""

from typing import Any

from mxjax.base import BadValueError
from mxjax.gluon.model_zoo.vision import densenet, mobilenet, resnet, squeezenet, vgg
from mxjax.gluon.model_zoo.vision.alexnet import AlexNet, alexnet
from mxjax.gluon.model_zoo.vision.densenet import *  # noqa: F403
from mxjax.gluon.model_zoo.vision.inception import Inception3, inception_v3
from mxjax.gluon.model_zoo.vision.mobilenet import *  # noqa: F403
from mxjax.gluon.model_zoo.vision.parts import Classifier
from mxjax.gluon.model_zoo.vision.resnet import *  # noqa: F403
from mxjax.gluon.model_zoo.vision.squeezenet import *  # noqa: F403
from mxjax.gluon.model_zoo.vision.vgg import *  # noqa: F403

__all__ = ["get_model", "AlexNet", "alexnet", "Inception3", "inception_v3"]
__all__ += densenet.__all__
__all__ += mobilenet.__all__
__all__ += resnet.__all__
__all__ += squeezenet.__all__
__all__ += vgg.__all__


def _published_name(function: str) -> str:
    """A network's name from its function's, as `mobilenetv2_0.5` from `mobilenet_v2_0_5`."""
    name = function.replace("inception_v", "inceptionv").replace("mobilenet_v", "mobilenetv")
    return ".".join(name.rsplit("_", 1)) if name.startswith(("mobilenet", "squeezenet")) else name


_MODELS = {
    _published_name(name): globals()[name]
    for name in __all__
    if name.islower() and not name.startswith("get_")
}


def get_model(name: str, **kwargs: Any) -> Classifier:
    """Build a network by its name, such as `resnet50_v1` or `mobilenet1.0`.

    The network maps (N, 3, H, W) images to (N, classes) scores, before any softmax. It is a `HybridBlock`
    with the children `features` and `output`; replace `output` to train it on other classes. Without
    pretrained weights it needs `initialize`. Those weights expect RGB images of 224x224 (299x299 for
    Inception), scaled to the range from 0 to 1, and normalized by ImageNet's mean (0.485, 0.456, 0.406) and
    standard deviation (0.229, 0.224, 0.225).

    Every builder, such as `resnet50_v1` or `get_vgg`, takes these keywords:

    - `pretrained`: Whether to load the published ImageNet weights from `root`. Nothing is downloaded: a
      missing file raises, and the message says what to put where.
    - `ctx`: The context, or the list of them, into which those weights are loaded, by default the CPU.
    - `root`: The folder of weight files, by default `$MXNET_HOME/models`.
    - `classes`, `prefix` and any other argument of the network's class. The published weights have 1000
      classes.

    Args:
        name: In any case. An unknown name raises, and the message lists them all.
        **kwargs: The keywords above.

    Examples:
        >>> from mxjax.gluon.model_zoo import vision
        >>> vision.get_model("resnet18_v1", classes=10).output
        Dense(512 -> 10, linear)
    """
    if name.lower() not in _MODELS:
        raise BadValueError(f"Model {name} is not supported. The models are {', '.join(sorted(_MODELS))}")
    return _MODELS[name.lower()](**kwargs)
