"""Seeded random training programs, whose results do not depend on `hybridize()`."""

import functools
import random

from tests.compat.scenario import assert_same, fill, named_array, plain

ATOL = 1e-5
ROWS, WIDTH, WORDS = 4, 6, 9
"""Every value has the shape (ROWS, WIDTH), so any may feed any step, and eager calls share their programs."""

STEPS = {
    "reshape": lambda F, x, y: x.reshape((WIDTH, ROWS)).transpose().reshape((ROWS, WIDTH)),
    "same shape": lambda F, x, y: x.expand_dims(0).reshape((ROWS, WIDTH)),
    "slices": lambda F, x, y: F.concat(x.slice_axis(0, 1, ROWS), y.slice_axis(0, 0, 1), dim=0),
    "half of a split": lambda F, x, y: F.tile(F.split(x, 2, axis=1)[1], (1, 2)),
    "tanh": lambda F, x, y: F.tanh(x),
    "relu": lambda F, x, y: F.Activation(x, "relu"),
    "softmax": lambda F, x, y: F.softmax(x),
    "sum": lambda F, x, y: x + y,
    "product": lambda F, x, y: F.tanh(x) * y,
    "center": lambda F, x, y: F.broadcast_sub(x, F.mean(y, axis=1, keepdims=True)),
    "no gradient": lambda F, x, y: x + F.BlockGrad(y),
    "through integers": lambda F, x, y: x + F.cast(F.cast(F.ones_like(y) * 61, "int32"), "float32") / 61,
    "custom": lambda F, x, y: F.Custom(x, y, op_type="logged_product"),
}
LAYERS = ("dense", "twin", "norm", "norm", "embedding", "sparse_dot")
OPTIMIZERS = [
    ("sgd", dict(learning_rate=0.05, momentum=0.9, wd=0.1)),
    ("adam", dict(learning_rate=0.02, epsilon=0.1, wd=0.1)),
]


@functools.cache
def custom_calls(mx):
    """Register `logged_product`, and return the list to which it adds each forward call."""
    log = []

    class Product(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            log.append(f"forward, is_train={bool(is_train)}")
            self.assign(out_data[0], req[0], in_data[0] * mx.nd.tanh(in_data[1]))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            # No derivative, so that only this method can give it.
            self.assign(in_grad[0], req[0], out_grad[0] * in_data[1])
            self.assign(in_grad[1], req[1], out_grad[0] + out_data[0])

    @mx.operator.register("logged_product")
    class ProductProp(mx.operator.CustomOpProp):
        def list_arguments(self):
            return ["lhs", "rhs"]

        def create_operator(self, ctx, shapes, dtypes):
            return Product()

    return log


def random_block(mx, draw):
    """A block whose steps each read the one before and any other, so that its outputs need them all."""
    nn = mx.gluon.nn
    names = draw.choices(LAYERS, k=draw.randint(2, 4)) + draw.choices(
        [*STEPS, "custom"], k=draw.randint(1, 4)
    )
    draw.shuffle(names)
    others = [draw.randrange(i + 1) for i in range(len(names))]
    extra_outputs = draw.sample(range(1, len(names)), draw.randint(0, 2))

    class Block(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            if {"dense", "twin"} & {*names}:
                self.dense = nn.Dense(WIDTH, in_units=WIDTH)
                self.twin = nn.Dense(WIDTH, "tanh", in_units=WIDTH, params=self.dense.params)
            if "norm" in names:
                options = dict(use_global_stats=draw.random() < 0.2, scale=draw.random() < 0.7)
                self.norm = nn.BatchNorm(in_channels=WIDTH, momentum=0.6, epsilon=0.1, **options)
            if "embedding" in names:
                self.embedding = nn.Embedding(WORDS, WIDTH, sparse_grad=draw.random() < 0.8)

        def hybrid_forward(self, F, data, words, features, table):
            values = [data]
            for name, other in zip(names, others):
                x, y = values[-1], values[other]
                if name == "embedding":
                    values.append(x + self.embedding(words))
                elif name == "sparse_dot":
                    # After a plain `data + dot`, MXNet's graph adds data's old gradient to the product's.
                    values.append(x / 2 + F.dot(features, table))
                else:
                    values.append(STEPS[name](F, x, y) if name in STEPS else getattr(self, name)(x))
            return [values[-1], *(values[i] for i in extra_outputs)]

    return Block(), names


def run(mx, seed, hybridize):
    """All that a user could read after each of three steps of training, as plain data."""
    draw, log = random.Random(seed), custom_calls(mx)
    log.clear()
    block, names = random_block(mx, draw)
    block.initialize()
    fill(mx, block)
    params = block._collect_params_with_prefix()
    for param in params.values():
        if param.grad_req != "null":
            request = draw.choice(["write", "write", "add", "null"])
            can_add = param.grad().stype == "default"  # MXNet cannot add to an Embedding's sparse gradient
            param.grad_req = "write" if request == "add" and not can_add else request
    if "norm" in names and draw.random() < 0.3:
        block.norm.collect_params().setattr("grad_req", "null")
    if "norm" in names and block.norm.gamma.grad_req == "null":
        block.norm.gamma.set_data(mx.nd.ones(WIDTH))  # MXNet's plain kernel writes that to a fixed gamma
    block.hybridize(hybridize)
    trained = {path: param for path, param in params.items() if param.grad_req != "null"}
    trainer = mx.gluon.Trainer(block.collect_params(), *draw.choice(OPTIMIZERS), kvstore=None)

    buffer = mx.nd.zeros((2 * ROWS, WIDTH))
    data, second = buffer[:ROWS], buffer.reshape((2, ROWS, WIDTH))[1]
    table = named_array(mx, "table", (WORDS, WIDTH)).tostype("row_sparse")
    leaves = {"table": table} if "sparse_dot" in names else {}
    if draw.random() < 0.7:
        leaves["data"] = data
    for leaf in leaves.values():
        leaf.attach_grad(draw.choice(["write", "add"]) if leaf is data else "write", stype=leaf.stype)
    heads = [named_array(mx, f"head {i}", data.shape) for i in range(4)]
    heads[0].attach_grad()  # so that the loss has a graph, even if all else is frozen
    calls_twice, writes_early = draw.random() < 0.3, draw.random() < 0.3

    seen = {}
    for step in range(3):
        buffer[:] = named_array(mx, f"data {step}", buffer.shape)
        second[1:3] *= 2
        words = mx.nd.array(draw.choices(range(WORDS), k=ROWS))
        features = mx.nd.one_hot(words, WORDS).tostype("csr")
        training = draw.random() < 0.8
        with mx.autograd.record(training):
            outputs = block(data, words, features, table)
            if calls_twice:
                outputs = [*outputs, block(second, words, features, table)[0]]
            loss = mx.nd.add_n(*(x * head for x, head in zip(outputs, heads)))
        now = {"outputs": plain(outputs)}
        if writes_early and "dense.weight" in params:  # as a GAN's update of its other half does
            params["dense.weight"].data()[1:3] = 0.25
        loss.backward(train_mode=training)
        gradients = {name: x.grad for name, x in leaves.items()} | {n: p.grad() for n, p in trained.items()}
        now["gradients"] = plain(gradients)
        now["rows"] = plain({name: x.indices for name, x in gradients.items() if x.stype == "row_sparse"})
        trainer.step(ROWS)
        if draw.random() < 0.3:
            block.collect_params().zero_grad()
        if step == 1:
            now["prediction"] = plain(block(second, words, features, table))
        now["parameters"] = plain({path: param.data() for path, param in params.items()})
        seen[f"step {step}"] = now | {"buffer": plain(buffer), "custom calls": list(log)}
    return seen


def last_step(mx, seed):
    """The last step alone, which depends on all before it, after checking that `hybridize()` changes none."""
    eager = run(mx, seed, hybridize=False)
    assert_same(run(mx, seed, hybridize=True), eager, "hybridized against eager", atol=ATOL)
    return {key: x for key, x in eager["step 2"].items() if key not in ("outputs", "buffer")}


SCENARIOS = {f"seed {seed}": functools.partial(last_step, seed=seed) for seed in range(24)}
