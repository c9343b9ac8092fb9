"""Whole programs whose shapes keep changing: `python -m work.programs LIBRARY NAME` prints one's results."""

import importlib
import json
import sys
from typing import Any

import numpy as np

from work.values import noise, seeded, whole


def filled(mx: Any, net: Any, *inputs: Any) -> Any:
    """A block with the same weights in every process."""
    net.initialize()
    net(*inputs)
    for name, param in net._collect_params_with_prefix().items():
        param.set_data(mx.nd.array(seeded(name, param.shape)))
    return net


def decode(mx: Any) -> list[Any]:
    """Greedy decoding with attention over a history that grows by a step each time."""
    nd, width = mx.nd, 128
    query, key, value, words = (nd.array(seeded(f"{i}_weight", (width, width))) for i in range(4))
    history = nd.array(noise(8, 1, width))
    for _ in range(400):
        scores = nd.batch_dot(nd.dot(history[:, -1:], query), nd.dot(history, key), transpose_b=True)
        state = nd.tanh(nd.dot(nd.batch_dot(nd.softmax(scores / 8), history), value) + history[:, -1:])
        history = nd.concat(history, nd.dot(state, words), dim=1)
    return [history[:, :20].asnumpy()]


def tag(mx: Any) -> list[Any]:
    """A hybridized LSTM tagger, trained on batches of 60 lengths."""
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Embedding(500, 64), mx.gluon.rnn.LSTM(96), mx.gluon.nn.Dense(12, flatten=False))
    filled(mx, net, mx.nd.zeros((2, 16))).hybridize()
    trainer, losses = mx.gluon.Trainer(net.collect_params(), "adam"), []
    cross_entropy = mx.gluon.loss.SoftmaxCELoss(batch_axis=1)
    for step in range(120):
        words = mx.nd.array(whole(500, 5 + step * 7 % 60, 16))
        with mx.autograd.record():
            loss = cross_entropy(net(words), words % 12)
        loss.backward()
        trainer.step(16)
        losses.append(loss.mean().asscalar())
    return [np.array(losses)]


def detect(mx: Any) -> list[Any]:
    """A small single-shot detector, on 30 photos of different sizes."""
    nd, nn = mx.nd, mx.gluon.nn
    net = nn.HybridSequential()
    for channels in 16, 32, 64, 128:
        net.add(nn.Conv2D(channels, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
    net.add(nn.Conv2D(3 * 5, 3, padding=1))
    filled(mx, net, nd.zeros((1, 3, 32, 32))).hybridize()
    best = []
    for photo in range(30):
        found = net(nd.array(noise(1, 3, 240 + 8 * photo, 480 - 7 * photo)))
        anchors = nd.contrib.MultiBoxPrior(found, sizes=(0.2,), ratios=(0.5, 1, 2))
        found = found.transpose((0, 2, 3, 1)).reshape(1, -1, 5)
        rows = nd.concat(nd.sigmoid(found[:, :, :1]), anchors + found[:, :, 1:] / 10, dim=2)
        best.append(nd.contrib.box_nms(rows, topk=200, coord_start=1, score_index=0)[0, 0, 0].asscalar())
    return [np.array(best)]


def unroll(mx: Any) -> list[Any]:
    """Two LSTM layers, unrolled for five buckets, with five training steps in each."""
    cells = mx.rnn.SequentialRNNCell()
    for layer in range(2):
        cells.add(mx.rnn.LSTMCell(64, prefix=f"layer{layer}_"))

    def bucket(steps: int) -> Any:
        cells.reset()
        hidden = cells.unroll(steps, mx.sym.var("data"), merge_outputs=True)[0]
        return mx.sym.LinearRegressionOutput(hidden, mx.sym.var("label")), ["data"], ["label"]

    def batch(steps: int) -> Any:
        data, shape = mx.nd.array(noise(16, steps, 64)), (16, steps, 64)
        layouts = {"provide_data": [("data", shape)], "provide_label": [("label", shape)]}
        return mx.io.DataBatch([data], [data / 4], bucket_key=steps, **layouts)

    module, first = mx.mod.BucketingModule(bucket, 40), batch(40)
    module.bind(first.provide_data, first.provide_label)
    module.init_params()
    module.set_params({k: mx.nd.array(seeded(k, x.shape)) for k, x in module.get_params()[0].items()}, {})
    module.init_optimizer()
    for step in range(25):
        module.forward_backward(batch(8 + 8 * (step % 5)))
        module.update()
    return [module.get_outputs()[0].asnumpy()]


def regress(mx: Any) -> list[Any]:
    """Logistic regression with lazy updates, on csr batches with changing numbers of stored elements."""
    nd, random, features = mx.nd, np.random.RandomState(0), 200_000
    weight = nd.zeros((features, 1))
    weight.attach_grad(stype="row_sparse")
    update, losses = mx.optimizer.get_updater(mx.optimizer.AdaGrad(learning_rate=0.1)), []
    for _ in range(500):
        lengths = random.randint(1, 40, random.randint(32, 96))
        columns = np.concatenate([np.arange(n) * 5000 + random.randint(0, 50, n) for n in lengths])
        parts = np.ones(len(columns), "float32"), columns, np.append(0, np.cumsum(lengths))
        batch = nd.sparse.csr_matrix(parts, shape=(len(lengths), features))
        with mx.autograd.record():
            loss = nd.Activation(
                nd.dot(batch, weight) * nd.array(1 - 2.0 * (lengths[:, None] > 20)), "softrelu"
            )
        loss.backward()
        update(0, weight.grad, weight)
        losses.append(loss.mean().asscalar())
    return [np.array(losses)]


PROGRAMS = {
    "Decoding over a growing history": decode,
    "LSTM training on ragged batches": tag,
    "A detector on 30 sizes of photo": detect,
    "Unrolled LSTMs in five buckets": unroll,
    "Sparse training on ragged batches": regress,
}

if __name__ == "__main__":
    results = PROGRAMS[sys.argv[2]](importlib.import_module(sys.argv[1]))
    print(json.dumps([x.ravel()[:: x.size // 1000 + 1].tolist() for x in results]))
