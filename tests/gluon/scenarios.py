"""Small Gluon programs that run on either library."""

import contextlib
import functools
import io
import json
import tempfile

import numpy as np

NEEDS_ONEDNN = True  # MXNet has no other CPU kernel for BatchNormReLU
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def wave(shape, phase=0):
    return np.sin(phase + 1.7 * np.arange(np.prod(shape))).reshape(shape).astype("float32")


def waves(mx):
    class Wave(mx.init.Initializer):
        def _init_weight(self, name, arr):
            arr[:] = wave(arr.shape, len(name)) / 2

    return Wave()


def described(params):
    return [f"{p.name} {p.shape} {np.dtype(p.dtype)} {p.grad_req}" for p in params.values()]


def operators(symbol):
    nodes = json.loads(symbol.tojson())["nodes"]
    return [f"{n['op']} {n['name']} {sorted(n.get('attrs', {}).items())}" for n in nodes]


def layer(name, args, kwargs, shape, mx):
    block = getattr(mx.gluon.nn, name)(*args, **kwargs)
    before = repr(block), described(block.collect_params()), operators(block(mx.sym.var("x")))
    block.initialize(waves(mx))
    y = block(mx.nd.array(2 * wave(shape)))
    return before, repr(block), described(block.collect_params()), y.shape, y.asnumpy().ravel()[-4:]


ROWS, LINE, IMAGE, VOLUME = (2, 4), (1, 2, 5), (1, 2, 5, 4), (1, 2, 3, 3, 3)
for number, (name, args, kwargs, shape) in enumerate(
    [
        ("Dense", (3, "relu"), {}, LINE),
        ("Dense", (3,), dict(use_bias=False, flatten=False, in_units=5), LINE),
        ("Dropout", (0.5,), {}, ROWS),
        ("Dropout", (0,), {}, ROWS),
        ("Embedding", (3, 2), {}, ROWS),
        ("Flatten", (), {}, LINE),
        ("HybridLambda", ("tanh",), {}, ROWS),
        ("BatchNorm", (), dict(scale=False, center=False), LINE),
        ("BatchNormReLU", (), {}, IMAGE),
        ("InstanceNorm", (), dict(axis=2), LINE),
        ("LayerNorm", (), {}, ROWS),
        ("GroupNorm", (2,), {}, IMAGE),
        ("Activation", ("softsign",), {}, ROWS),
        ("LeakyReLU", (0.1,), {}, ROWS),
        ("PReLU", (), {}, ROWS),
        ("ELU", (), {}, ROWS),
        ("SELU", (), {}, ROWS),
        ("GELU", (), {}, ROWS),
        ("Swish", (2,), {}, ROWS),
        ("Conv1D", (2, 3), dict(activation="tanh"), LINE),
        ("Conv2D", (4, 2), dict(padding=1, dilation=2, groups=2, use_bias=False), IMAGE),
        ("Conv3D", (1, 2, 2), {}, VOLUME),
        ("Conv1DTranspose", (3, 2), dict(in_channels=2), LINE),
        ("Conv2DTranspose", (4, 2, 2), dict(output_padding=1, groups=2, in_channels=2), IMAGE),
        ("MaxPool1D", (), dict(ceil_mode=True), LINE),
        ("MaxPool2D", (3, 1), {}, IMAGE),
        ("AvgPool2D", (), dict(padding=1, count_include_pad=False), IMAGE),
        ("AvgPool3D", (), {}, VOLUME),
        ("GlobalMaxPool1D", (), {}, LINE),
        ("GlobalAvgPool2D", ("NHWC",), {}, IMAGE),
        ("ReflectionPad2D", (1,), {}, IMAGE),
    ]
):
    SCENARIOS[f"{name}_{number}"] = functools.partial(layer, name, args, kwargs, shape)


def network(mx):
    nn = mx.gluon.nn
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(3, "tanh"), nn.BatchNorm(), nn.Dense(2))
    return net


@scenario
def names(mx):
    nn = mx.gluon.nn

    class Pair(nn.Block):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.outside = nn.Dense(1)
            with self.name_scope():
                self.first, self.bare = nn.Dense(1), nn.HybridSequential(prefix="")
                self.tied = nn.Dense(1, params=self.first.params)
                with self.bare.name_scope():
                    self.bare.add(nn.Conv1D(1, 1, prefix="given_"), nn.Dense(1))

    first = Pair()
    blocks = first, Pair(params=first.collect_params()), Pair(prefix="p")
    paths = [{path: p.name for path, p in x._collect_params_with_prefix().items()} for x in blocks]
    return paths, [(x.name, x.tied.prefix) for x in blocks], repr(first), repr(first.collect_params(".*bias"))


@scenario
def summary(mx):
    net, text = network(mx), io.StringIO()
    square = mx.gluon.nn.Dense(2, in_units=2)
    net.add(
        square, mx.gluon.nn.Dense(2, params=square.params), mx.gluon.nn.HybridLambda(lambda F, x: [x, [x]])
    )
    net.initialize(waves(mx))
    with contextlib.redirect_stdout(text):
        net.summary(mx.nd.ones(ROWS))
    return text.getvalue().splitlines()


@scenario
def files(mx):
    net, found = network(mx), []
    net.initialize(waves(mx))
    net.hybridize()
    net(mx.nd.ones(ROWS))
    with tempfile.TemporaryDirectory() as folder:
        net.export(f"{folder}/a", 3)
        net.save_parameters(f"{folder}/b")
        net.collect_params().save(f"{folder}/c", "net_")
        found += [list(mx.nd.load(f"{folder}/{name}")) for name in ("a-0003.params", "b", "c")]
        block = mx.gluon.SymbolBlock.imports(f"{folder}/a-symbol.json", "data", f"{folder}/a-0003.params")
    found += [repr(block), {path: p.grad_req for path, p in block._collect_params_with_prefix().items()}]
    return found, operators(block(mx.sym.var("x"))), block(mx.nd.array(wave(ROWS))).asnumpy()


def training(hybridize, devices, options, mx):
    """Two passes before each backward, so that the moving statistics move twice."""
    net, contexts = network(mx), [mx.cpu(i) for i in range(devices)]
    net.initialize(waves(mx), contexts)
    net.hybridize(hybridize)
    trainer = mx.gluon.Trainer(
        net.collect_params(), "sgd", {"momentum": 0.9, "learning_rate": 0.1}, **options
    )
    for step in range(2):
        for x in mx.gluon.utils.split_and_load(wave((3 * devices, 4), step) ** 3, contexts):
            with mx.autograd.record():
                y = net(x)
                loss = y * x[:, :2] + (net(x * x) ** 2 if step else y)
            loss.backward()
        trainer.step(3 * devices)
    return [p.data(contexts[-1]).asnumpy() for p in net.collect_params().values()]


SCENARIOS |= {
    "training": functools.partial(training, False, 1, {}),
    "training_hybridized": functools.partial(training, True, 1, {}),
    "training_on_the_store": functools.partial(training, True, 2, {}),
    "training_beside_the_store": functools.partial(training, True, 2, dict(update_on_kvstore=False)),
    "training_without_a_store": functools.partial(training, True, 2, dict(kvstore=None)),
}
