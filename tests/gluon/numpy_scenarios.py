"""Gluon and `mx.npx` in NumPy mode."""

import functools
import io
import json
import zlib
from pathlib import Path

import numpy as np
import PIL.Image

from tests.compat.scenario import numbers

SCENARIOS = {}


def described(value):
    """Nested values, with the class and the shape of each array beside it."""
    if hasattr(value, "asnumpy"):
        return [type(value).__name__, value.shape, value]
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    return list(map(described, value)) if isinstance(value, list | tuple) else value


def scenario(function, name=None):
    def in_numpy_mode(mx):
        mx.npx.set_np()
        try:
            return described(function(mx))
        finally:
            mx.npx.reset_np()

    SCENARIOS[name or function.__name__] = in_numpy_mode


def array(mx, *shape, seed=0):
    return mx.np.array(numbers(*shape, seed=seed))


def fill(mx, block):
    for path, param in block._collect_params_with_prefix().items():
        values = numbers(*param.shape, seed=zlib.crc32(path.encode())) / 4
        param.set_data(mx.np.array(values + path.endswith(("var", "gamma"))))


def error_of(function):
    try:
        function()
    except Exception as error:
        return next(kind.__name__ for kind in (TypeError, ValueError, Exception) if isinstance(error, kind))


def both_ways(mx, block, *inputs):
    """The output and the gradients, step by step and then hybridized."""
    block.initialize()
    block(*inputs)
    fill(mx, block)
    inputs[0].attach_grad()
    results = []
    for active in (False, True):
        block.hybridize(active)
        with mx.autograd.record():
            output = block(*inputs)
            total = ((output[0] if isinstance(output, list | tuple) else output) ** 2).sum()
        total.backward()
        params = [p for p in block.collect_params().values() if p.grad_req != "null"]
        results.append([output, inputs[0].grad.copy(), [p.grad().sum() for p in params[:1]]])
    return results


LAYERS = {
    "dense": lambda nn: nn.Dense(2, activation="tanh"),
    "convolution": lambda nn: nn.Conv1D(2, 2, activation="sigmoid"),
    "deconvolution": lambda nn: nn.Conv1DTranspose(1, 2),
    "pooling": lambda nn: nn.AvgPool1D(),
    "batch_norm": lambda nn: nn.BatchNorm(use_global_stats=True),
    "layer_norm": lambda nn: nn.LayerNorm(),
    "flatten": lambda nn: nn.Flatten(),
    "no_dropout": lambda nn: nn.Dropout(0),
    "prelu": lambda nn: nn.PReLU(),
    "swish": lambda nn: nn.Swish(),
    "functions": lambda nn: nn.HybridLambda(lambda F, x: F.np.sum(F.npx.softmax(x)[:, 0] * 2)),
}
for _name, _make in LAYERS.items():
    scenario(lambda mx, make=_make: both_ways(mx, make(mx.gluon.nn), array(mx, 2, 2, 3)), _name)


def loss(name, mx):
    labels = array(mx, 2, 3, seed=1) > 0
    label = mx.np.array([2, 0], dtype="int32") if name == "SoftmaxCELoss" else labels.astype("float32")
    weights = mx.np.array([[2], [1]], dtype="int32")
    return both_ways(mx, getattr(mx.gluon.loss, name)(), array(mx, 2, 3), label, weights)


for _name in ("L2Loss", "L1Loss", "SigmoidBCELoss", "SoftmaxCELoss"):
    scenario(functools.partial(loss, _name), _name)


@scenario
def loss_of_scalars(mx):
    return mx.gluon.loss.L2Loss()(mx.np.array(3), mx.np.array([1]))


@scenario
def lstm(mx):
    layer = mx.gluon.rnn.LSTM(2, layout="NTC", bidirectional=True)
    return both_ways(mx, layer, array(mx, 1, 2, 3), layer.begin_state(1))


@scenario
def gru_without_states(mx):
    return both_ways(mx, mx.gluon.rnn.GRU(2), array(mx, 2, 1, 3))


@scenario
def products_complete_deferred_shapes(mx):
    class Products(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.first = self.params.get("first", shape=(0, 4), allow_deferred_init=True)
            self.second = self.params.get("second", shape=(-1, 2), allow_deferred_init=True)

        def hybrid_forward(self, F, x, first, second):
            return F.np.matmul(F.npx.relu(x.dot(first)), second)

    return both_ways(mx, Products(), array(mx, 2, 3))


@scenario
def parameters(mx):
    gluon = mx.gluon
    layer, scalar = gluon.nn.Conv2D(2, 3), gluon.Parameter("scale_weight", shape=())
    scalar.initialize()
    scalar.data()[()] = 3
    scalar.cast("float64")
    constant = gluon.Constant("table", [1, 2])
    constant.initialize()
    sparse = gluon.Parameter("rows_weight", shape=(2, 2), grad_stype="row_sparse")
    return {
        "deferred": [layer.weight.shape, repr(layer), type(layer.weight.var()).__name__],
        "scalar": [scalar.data(), scalar.grad()],
        "constant": [constant.value, constant.data()],
        "known": [gluon.utils.shape_is_known(shape) for shape in ((), (0,), (-1,), None)],
        "errors": [error_of(gluon.Parameter("w", shape=(0, 2)).initialize), error_of(sparse.initialize)],
    }


@scenario
def training_in_two_contexts(mx):
    contexts, net, seen = [mx.cpu(0), mx.cpu(1)], mx.gluon.nn.Dense(2, in_units=3), []

    class Watched(mx.optimizer.Adam):
        def create_state(self, index, weight):
            seen.append(type(weight).__name__)
            return super().create_state(index, weight)

    net.initialize(ctx=contexts)
    fill(mx, net)
    trainer = mx.gluon.Trainer(net.collect_params(), Watched(0.1))
    for step in range(2):
        parts = mx.gluon.utils.split_and_load(numbers(5, 3, seed=step), contexts, even_split=False)
        with mx.autograd.record():
            losses = [(net(part) ** 2).sum() for part in parts]
        mx.autograd.backward(losses)
        trainer.step(mx.np.array(5))
    net.collect_params().zero_grad()
    net.save_parameters("net.params")
    return [
        losses,
        net.weight.list_data(),
        net.weight.list_grad(),
        mx.npx.load("net.params"),
        set(seen).pop(),
    ]


@scenario
def export_and_import(mx):
    nn = mx.gluon.nn
    net = nn.HybridSequential()
    net.add(nn.Dense(3), nn.BatchNorm(), nn.HybridLambda(lambda F, x: F.np.tanh(x).mean() + 1))
    x = array(mx, 2, 2)
    both_ways(mx, net, x)
    net.export("net")
    graph = json.loads(Path("net-symbol.json").read_text())
    imported = mx.gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")
    return {
        "operators": [node["op"] for node in graph["nodes"]],
        "declared": [graph["attrs"]["is_np_shape"], graph["nodes"][1]["attrs"]["__shape__"]],
        "output": imported(x),
        "saved": sorted(mx.npx.load("net-0000.params")),
    }


@scenario
def data(mx):
    data, transforms = mx.gluon.data, mx.gluon.data.vision.transforms
    pixels = np.arange(96, dtype="uint8").reshape(2, 4, 4, 3)
    steps = [transforms.CenterCrop(2), transforms.ToTensor(), transforms.Normalize(0.5, 2)]
    examples = data.ArrayDataset(mx.np.array(pixels, dtype="uint8"), np.arange(2), [0.5, 1.5])
    loader = data.DataLoader(
        examples.transform_first(transforms.Compose(steps)), 2, num_workers=1, thread_pool=True
    )
    PIL.Image.fromarray(pixels[0]).save(stream := io.BytesIO(), "png")
    Path("a.png").write_bytes(stream.getvalue())
    batch = mx.image.ImageIter(1, (3, 4, 4), imglist=[[1, "a.png"]], path_root=".").next()
    image = mx.npx.image.imdecode(stream.getvalue())
    return [list(loader), mx.npx.image.flip_left_right(image[:1]), batch.data[0][0, 0], batch.label]


@scenario
def extension_operators(mx):
    npx, x, ones = mx.npx, array(mx, 2, 3), mx.np.ones
    return [
        npx.topk(x, k=2, ret_typ="both"),
        npx.pick(x, mx.np.array([2, 0])),
        npx.one_hot(ones(()), 2),
        npx.embedding(ones(()), x, 2, 3),
        npx.sequence_mask(x, mx.np.array([1, 2]), True, value=-9, axis=1),
        npx.reshape(x, (-1, -2)),
        npx.softmax(ones(())),
        npx.softmax(ones((0, 2))),
        npx.dropout(ones(())),
        npx.arange_like(ones(())),
        npx.shape_array(ones(())),
        npx.slice(x, 1, 1),
        npx.batch_flatten(ones((0, 2))),
        npx.batch_dot(ones((1, 0, 2)), ones((1, 2, 3))),
        npx.cast(ones(()), "bool"),
    ]


@scenario
def mixing_modes(mx):
    nn, classic, x = mx.gluon.nn, mx.nd.ones((2, 3)), array(mx, 2, 3)
    mixed = nn.HybridLambda(lambda F, x: (x + 1, (x + 1).as_nd_ndarray()))
    mixed.hybridize()
    calls = [
        lambda: nn.Activation("relu")(classic),
        lambda: nn.HybridLambda(lambda F, x: F.relu(x))(classic),
        lambda: nn.HybridLambda(lambda F, x: F.relu(x))(x),
        lambda: mixed(x),
        lambda: mx.npx.relu(classic),
        lambda: mx.npx.save("a", classic),
        lambda: mx.npx.save("a", [classic]),
        lambda: mx.nd.save("a", [x]),
    ]
    errors = list(map(error_of, calls))
    mx.npx.reset_np()
    calls = [lambda: nn.Activation("relu")(x), lambda: mx.npx.save("a", x), lambda: mx.npx.load("a")]
    return errors, list(map(error_of, calls))


@scenario
def one_block_in_numpy_mode(mx):
    mx.npx.reset_np()

    @mx.use_np
    class Scaled(mx.gluon.nn.Dense):
        def hybrid_forward(self, F, x, weight, bias):
            return F.np.exp(super().hybrid_forward(F, x, weight, bias))

    layer = Scaled(2)
    layer.initialize(mx.init.Constant(0.5))
    return [layer(array(mx, 1, 3)), layer.weight.data(), mx.is_np_array()]
