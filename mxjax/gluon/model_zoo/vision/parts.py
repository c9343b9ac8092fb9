"""What the networks share.

A layer's name depends on the order in which layers are made, and its place in a weight file on how they
are nested. So both must stay as they are.
"""

from collections.abc import Callable
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.context import cpu
from mxjax.gluon import nn
from mxjax.gluon.block import Block, HybridBlock
from mxjax.gluon.contrib.nn import HybridConcurrent
from mxjax.gluon.model_zoo import model_store
from mxjax.gluon.parameter.single import Contexts

CPU = cpu()
ROOT = model_store.DEFAULT_ROOT

_PRESET_DOC = """Build {name}, one of the networks of `{family}`.

`get_model` describes the network's input, and the keywords that all builders take: `pretrained`, `ctx`,
`root`, and the arguments of the network's class, such as `classes`.

Examples:
    >>> net = mx.gluon.model_zoo.vision.{name}(classes=10)
    >>> [weight.shape[0] for weight in net.output.collect_params(".*weight").values()]
    [10]
"""


class Classifier(HybridBlock):
    """A network of `features` and then `output`. Replace `output` to train it on other classes."""

    features: nn.HybridSequential
    output: HybridBlock

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))

    def _with_weights(self, name: str, pretrained: bool, ctx: Contexts, root: PathLike) -> "Classifier":
        if pretrained:
            self.load_parameters(model_store.get_model_file(name, root), ctx=ctx)
        return self


def chain(*blocks: Block, prefix: str = "") -> nn.HybridSequential:
    """Blocks in a row."""
    container = nn.HybridSequential(prefix)
    container.add(*blocks)
    return container


def branches(*blocks: Block, prefix: str = "") -> HybridConcurrent:
    """Blocks side by side, with their channels joined."""
    container = HybridConcurrent(1, prefix)
    container.add(*blocks)
    return container


def scoped(container: nn.HybridSequential, make: Callable[[], list[Any]]) -> nn.HybridSequential:
    """`container`, with the blocks that `make` creates under its prefix."""
    with container.name_scope():
        container.add(*make())
    return container


def conv(channels: int, kernel: Any, stride: int = 1, pad: Any = 0, **kwargs: Any) -> nn.Conv2D:
    """A convolution without bias."""
    return nn.Conv2D(channels, kernel, stride, pad, use_bias=False, **kwargs)


def norm_relu(**kwargs: Any) -> list[Block]:
    """Batch normalization, and ReLU."""
    return [nn.BatchNorm(**kwargs), nn.Activation("relu")]


def preset(
    name: str, build: Callable[..., Classifier], *args: Any, **fixed: Any
) -> Callable[..., Classifier]:
    """The function `name`, which builds one member of a family."""

    def function(**kwargs: Any) -> Classifier:
        return build(*args, **(kwargs | fixed))

    function.__name__ = function.__qualname__ = name
    function.__module__ = build.__module__
    function.__doc__ = _PRESET_DOC.format(name=name, family=build.__name__)
    return function
