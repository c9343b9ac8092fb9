"""The work that is timed. The same code runs on MXNet and on mxjax, so it needs only NumPy and `mx`.

A job takes `mx`, and returns a function that does the work once, waits for it, and returns arrays to compare.
"""

import functools
import tempfile
import zlib
from pathlib import Path

import numpy as np


def seeded(name, shape):
    """A reproducible, sensibly scaled value for the variable `name`."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if name.endswith(("gamma", "_var")):
        return random.uniform(0.8, 1.2, shape).astype("float32")
    scale = np.sqrt(3 / np.prod(shape[1:])) if name.endswith("weight") and len(shape) > 1 else 0.05
    return random.uniform(-scale, scale, shape).astype("float32")


def noise(*shape):
    return np.random.RandomState(len(shape)).randn(*shape).astype("float32")


def whole(high, *shape):
    return np.random.RandomState(0).randint(0, high, shape).astype("float32")


def weights_of(symbol, data):
    arguments, _, states = symbol.infer_shape(data=data.shape)
    shapes = dict(zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states))
    return {name: seeded(name, shape) for name, shape in shapes.items() if name != "data"}


def bound(mx, symbol, data, grad_req):
    weights = {name: mx.nd.array(value) for name, value in weights_of(symbol, data).items()}
    requests = {name: "null" if name == "data" else grad_req for name in symbol.list_arguments()}
    executor = symbol.simple_bind(mx.cpu(), grad_req=requests, data=data.shape)
    executor.copy_params_from(weights, weights, allow_extra_params=True)
    return executor


def loaded(mx, symbol, data):
    with tempfile.TemporaryDirectory() as folder:
        symbol.save(str(Path(folder, "net-symbol.json")))
        return mx.load(Path(folder, "net-symbol.json"), weights_of(symbol, data))


def predict(mx, symbol, data):
    """`mxjax.load` against MXNet's executor, from NumPy to NumPy."""
    if mx.__name__ == "mxjax":
        model = loaded(mx, symbol, data)
        return lambda: [np.asarray(x) for x in model(data=data)]
    executor = bound(mx, symbol, data, "null")
    return lambda: [x.asnumpy() for x in executor.forward(data=data)]


def vision(mx, name):
    return mx.gluon.model_zoo.vision.get_model(name, prefix="net_")


def classify(name, batch, mx):
    size = 299 if name.startswith("inception") else 224
    return predict(mx, vision(mx, name)(mx.sym.var("data")), noise(batch, 3, size, size))


def bert(mx):
    """BERT-base's encoder on 128 tokens."""
    sym = mx.sym

    def dense(x, width, name):
        return sym.FullyConnected(x, num_hidden=width, flatten=False, name=name)

    x = sym.Embedding(sym.var("data"), input_dim=1000, output_dim=768, name="words")
    for i in range(12):
        mixed = dense(x, 3 * 768, f"qkv{i}")
        attention = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(mixed, heads=12))
        context = sym.contrib.interleaved_matmul_selfatt_valatt(mixed, attention, heads=12)
        x = sym.LayerNorm(x + dense(context, 768, f"project{i}"), name=f"first{i}")
        hidden = sym.LeakyReLU(dense(x, 3072, f"expand{i}"), act_type="gelu")
        x = sym.LayerNorm(x + dense(hidden, 768, f"reduce{i}"), name=f"second{i}")
    return predict(mx, x, whole(1000, 128, 1))


def language_model(mx):
    """Three LSTM layers of 1,150 units on 35 steps."""
    sym = mx.sym
    x = sym.Embedding(sym.var("data"), input_dim=1000, output_dim=400, name="words")
    for i, size in enumerate((1150, 1150, 400)):
        zeros = sym.zeros((1, 1, size))
        x = sym.RNN(
            x, state=zeros, state_cell=zeros, mode="lstm", state_size=size, num_layers=1, name=f"lstm{i}"
        )
    return predict(
        mx, sym.FullyConnected(x, num_hidden=1000, flatten=False, name="decode"), whole(1000, 35, 1)
    )


def apply_step(name, mx):
    """Forward, backward and SGD: `model.apply` under a plain `jax.jit`, against MXNet's executor."""
    symbol, data = vision(mx, name)(mx.sym.var("data")), noise(16, 3, 224, 224)
    if mx.__name__ == "mxjax":
        import jax

        model = loaded(mx, symbol, data)

        def loss(params, state, data):
            (output,), state = model.apply(params, state, {"data": data}, training=True)
            return (output**2).sum() / 2, (output, state)

        @functools.partial(jax.jit, donate_argnums=(0, 1))
        def step(params, state, data):
            gradients, (output, state) = jax.grad(loss, has_aux=True)(params, state, data)
            return output, jax.tree.map(lambda w, g: w - 1e-7 * g, params, gradients), state

        carried = jax.tree.map(jax.numpy.copy, [model.params, model.state])

        def run():
            output, *carried[:] = jax.block_until_ready(step(*carried, data))
            return [output]

        return run
    executor = bound(mx, symbol, data, "write")

    def run():
        executor.backward(executor.forward(is_train=True, data=data))
        for weight, gradient in zip(executor.arg_arrays[1:], executor.grad_arrays[1:]):
            mx.nd.sgd_update(weight, gradient, lr=1e-7, out=weight)
        mx.nd.waitall()
        return executor.outputs

    return run


def gluon_step(build, shape, mx):
    """A hybridized network's step with `Trainer` and momentum."""
    net, data = build(mx), mx.nd.array(noise(*shape))
    net.infer_shape(data)
    for name, parameter in net.collect_params().items():
        parameter.initialize(mx.init.Zero())
        parameter.set_data(mx.nd.array(seeded(name, parameter.shape)))
    net.hybridize(static_alloc=True, static_shape=True)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-5, "momentum": 0.9})
    criterion = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    criterion.hybridize()
    labels = mx.nd.array(whole(10, *shape[: 2 if len(shape) == 3 else 1]))

    def run():
        with mx.autograd.record():
            loss = criterion(net(data), labels)
        loss.backward()
        trainer.step(shape[0])
        mx.nd.waitall()
        return [loss]

    return run


def stack(mx, layers):
    net = mx.gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(*layers(mx.gluon))
    return net


def perceptron(mx):
    return stack(mx, lambda g: [g.nn.Dense(512, "relu"), g.nn.Dense(256, "relu"), g.nn.Dense(10)])


def lstm(mx):
    return stack(mx, lambda g: [g.rnn.LSTM(650, 2, input_size=650), g.nn.Dense(10, flatten=False)])


def nd_call(inputs, call, mx):
    """One eager call on arrays that exist already."""
    arrays = [x if hasattr(x, "stype") else mx.nd.array(x) for x in inputs(mx)]

    def run():
        result = call(mx.nd, *arrays)
        result.wait_to_read()
        return [result]

    return run


def sparse_matrix():
    """20,000 x 50,000, with 0.1% of the items stored."""
    import scipy.sparse

    random, count = np.random.RandomState(0), 1_000_000
    places = random.randint(0, 20_000, count), random.randint(0, 50_000, count)
    return scipy.sparse.csr_matrix((random.rand(count).astype("float32"), places), shape=(20_000, 50_000))


def with_csr(*shape):
    return lambda mx: [mx.nd.sparse.csr_matrix(sparse_matrix()), noise(*shape)]


def with_scipy(shape, call):
    matrix, dense = sparse_matrix(), noise(*shape)
    return lambda: [call(matrix, dense)]


def resnet_gradients(mx):
    symbol = vision(mx, "resnet50_v2")(mx.sym.var("data"))
    return [seeded("", shape) for shape in symbol.infer_shape(data=(1, 3, 224, 224))[0][1:]]


def sequences(mx):
    return [noise(128, 64, 512), whole(128, 64) + 1]


def boxes(mx):
    random = np.random.RandomState(0)
    corners, scores = random.rand(5000, 2), random.permutation(5000)[:, None] + 1
    return [np.hstack([np.zeros((5000, 1)), scores, corners, corners + 0.1 * random.rand(5000, 2)])[None]]


def distinct(mx):
    return [np.random.RandomState(0).permutation(640_000).reshape(64, 10_000)]


def tiny_chain(nd, x):
    for _ in range(25):
        x = nd.relu(x * 0.5 + x) - x
    return x


ND_CALLS = {
    "csr x dense": (with_csr(50_000, 64), lambda nd, a, b: nd.dot(a, b)),
    "csr x vector": (with_csr(50_000, 1), lambda nd, a, b: nd.dot(a, b)),
    "broadcast_mul(csr, row)": (with_csr(1, 50_000), lambda nd, a, b: nd.broadcast_mul(a, b)),
    "multi_all_finite": (resnet_gradients, lambda nd, *xs: nd.multi_all_finite(*xs, num_arrays=len(xs))),
    "SequenceMask": (sequences, lambda nd, x, n: nd.SequenceMask(x, n, use_sequence_length=True)),
    "SequenceReverse": (sequences, lambda nd, x, n: nd.SequenceReverse(x, n, use_sequence_length=True)),
    "SequenceLast": (sequences, lambda nd, x, n: nd.SequenceLast(x, n, use_sequence_length=True)),
    "softmax": (lambda mx: [noise(4096, 1024)], lambda nd, x: nd.softmax(x)),
    "LayerNorm": (
        lambda mx: [noise(4096, 1024), noise(1024), noise(1024)],
        lambda nd, *xs: nd.LayerNorm(*xs),
    ),
    "topk": (distinct, lambda nd, x: nd.topk(x, k=10)),
    "sort": (distinct, lambda nd, x: nd.sort(x)),
    "argsort": (distinct, lambda nd, x: nd.argsort(x)),
    "adam_update": (
        lambda mx: [np.abs(noise(4_000_000))] * 4,
        lambda nd, *xs: nd.adam_update(*xs, lr=1e-3, out=xs[0]),
    ),
    "box_nms": (boxes, lambda nd, x: nd.contrib.box_nms(x)),
}

SCIPY = {
    "csr x dense": functools.partial(with_scipy, (50_000, 64), lambda a, b: a @ b),
    "csr x vector": functools.partial(with_scipy, (50_000, 1), lambda a, b: a @ b),
    "broadcast_mul(csr, row)": functools.partial(with_scipy, (1, 50_000), lambda a, b: a.multiply(b)),
}

NETWORKS = ("resnet18_v1", "resnet50_v2", "mobilenet1.0", "mobilenetv2_1.0", "squeezenet1.1", "inceptionv3")
IMAGES = (16, 3, 224, 224)

GROUPS = {
    "vision": {
        **{name: functools.partial(classify, name, 1) for name in NETWORKS},
        **{
            f"{name}, batch 16": functools.partial(classify, name, 16)
            for name in ("resnet50_v2", "mobilenetv2_1.0")
        },
    },
    "text": {"BERT, 128 tokens": bert, "LSTM language model": language_model},
    "nd": {name: functools.partial(nd_call, *job) for name, job in ND_CALLS.items()},
    "eager": {"100 tiny calls": functools.partial(nd_call, lambda mx: [noise(4, 4)], tiny_chain)},
    "apply": {
        f"{name} step, batch 16": functools.partial(apply_step, name)
        for name in ("resnet18_v1", "mobilenet1.0")
    },
    "gluon": {
        "MLP, batch 128": functools.partial(gluon_step, perceptron, (128, 784)),
        "resnet18_v1, batch 16": functools.partial(gluon_step, lambda mx: vision(mx, "resnet18_v1"), IMAGES),
        "mobilenet1.0, batch 16": functools.partial(
            gluon_step, lambda mx: vision(mx, "mobilenet1.0"), IMAGES
        ),
        "LSTM 2x650, 35 steps, batch 32": functools.partial(gluon_step, lstm, (35, 32, 650)),
    },
}
