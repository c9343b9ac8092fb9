"""Writes one file of each kind that mxjax stores, into a new folder under tests/data/mxjax:

python -m tests.released_files 0.1.0
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import mxjax as mx
from mxjax import cli, gluon, nd, sym

FOLDER = Path(__file__).parent / "data" / "mxjax"
VALUES = np.array([[1, 0], [0, 0], [2, 3]])
DTYPES = ("float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool")
PIXELS = np.arange(48, dtype="uint8").reshape(4, 4, 3)


def data():
    return nd.array([[1, 2], [3, 5]])


def graph(bucket=2):
    scaled = sym.FullyConnected(sym.var("data") * bucket, num_hidden=1, name="fc")
    return sym.BatchNorm(scaled, eps=3, fix_gamma=False, name="bn")


def bucket(key):
    return graph(key), ["data"], None


def block():
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(gluon.nn.Dense(1, in_units=2), gluon.nn.BatchNorm(epsilon=3, in_channels=1))
    return net


def step(net, trainer):
    with mx.autograd.record(train_mode=False):
        output = net(data())
    output.backward()
    trainer.step(2)


def module_step(module):
    module.forward(mx.io.DataBatch([data()]), is_train=True)
    module.backward([nd.array([[1], [-2]])])
    module.update()


def update(updater, weight):
    updater(0, nd.array([[0.5, -1]]), weight)


def write_arrays(folder):
    dense = {dtype: nd.array(VALUES).astype(dtype) for dtype in DTYPES}
    sparse = {stype: dense["float32"].tostype(stype) for stype in ("csr", "row_sparse")}
    nd.save(folder / "dense.params", dense)
    nd.save(folder / "sparse.params", list(sparse.values()))
    with mx.np_shape():
        nd.save(folder / "numpy_shapes.params", [nd.full((), 7), nd.zeros((0, 2))])
    for suffix in ("npz", "safetensors"):
        assert not cli.main(["convert", str(folder / "dense.params"), str(folder / f"dense.{suffix}")])
    (folder / "arrays.pickle").write_bytes(pickle.dumps(dense | sparse))


def write_records(folder):
    records = mx.recordio.MXIndexedRecordIO(folder / "images.idx", folder / "images.rec", "w")
    for key, label in ((4, 1.5), (9, [2, 3])):
        records.write_idx(key, mx.recordio.pack_img((0, label, key, 0), PIXELS, img_fmt=".png"))
    records.close()


def write_modules(folder):
    module = mx.mod.Module(graph(), label_names=None)
    buckets = mx.mod.BucketingModule(bucket, 2)
    for each in (module, buckets):
        each.bind([("data", (2, 2))])
        each.init_params(mx.init.One())
    buckets.switch_bucket(1, [("data", (2, 2))])
    buckets.save_checkpoint(folder / "buckets", 1)
    module.init_optimizer(optimizer_params={"momentum": 0.5, "learning_rate": 0.5})
    module_step(module)
    module.save_checkpoint(folder / "module", 1, save_optimizer_states=True)
    (folder / "symbol.pickle").write_bytes(pickle.dumps(graph()))
    model = mx.load(folder / "module")
    mx.amp.convert(model, "bfloat16", cast_weights=True).save(folder / "narrow")
    answers = {
        "module": module.predict(data()).asnumpy(),
        "narrow": mx.load(folder / "narrow")(data().asnumpy())[0],
    }
    for key in (1, 2):
        buckets.forward(mx.io.DataBatch([data()], bucket_key=key, provide_data=[("data", (2, 2))]), False)
        answers[f"bucket {key}"] = buckets.get_outputs()[0].asnumpy()
    module_step(module)
    return answers | {"module resumed": module.get_params()[0]["fc_weight"].asnumpy()}


def write_blocks(folder):
    net = block()
    net.initialize(mx.init.One())
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.25, "wd": 0.5})
    step(net, trainer)
    (folder / "block.pickle").write_bytes(pickle.dumps(net))
    net.hybridize()
    answer = net(data()).asnumpy()
    net.save_parameters(folder / "block.params")
    net.collect_params().save(folder / "collected.params")
    net.save(folder / "block")
    net.export(folder / "exported")
    trainer.save_states(folder / "trainer.states")
    step(net, trainer)
    return {"block": answer, "block resumed": net[0].weight.data().asnumpy()}


def write_optimizers(folder):
    """A states file holds an optimizer's and a schedule's attributes by name, so each class has a sample."""
    schedules = mx.lr_scheduler
    scheduled = [
        schedules.FactorScheduler(1, 0.5),
        schedules.MultiFactorScheduler([1, 2], 0.5),
        schedules.PolyScheduler(5, warmup_steps=1),
        schedules.CosineScheduler(5),
    ]
    answers = {}
    (folder / "optimizers").mkdir()
    for name in sorted(mx.optimizer.Optimizer.opt_registry.keys() - {"sgld"}):  # which is random
        options = dict(learning_rate=0.5, lr_scheduler=scheduled.pop() if scheduled else None)
        if name in ("ccsgd", "dcasgd", "lars", "lbsgd", "nag", "sgd"):
            options["momentum"] = 0.5
        updater, weight = mx.optimizer.get_updater(mx.optimizer.create(name, **options)), nd.ones((1, 2))
        for _ in range(2):
            update(updater, weight)
        (folder / "optimizers" / f"{name}.states").write_bytes(updater.get_states(dump_optimizer=True))
        update(updater, weight := nd.ones((1, 2)))
        answers[name] = weight.asnumpy()
    return answers


if __name__ == "__main__":
    target = FOLDER / sys.argv[1]
    target.mkdir(parents=True)  # it raises if the folder is there: the samples must never change
    write_arrays(target)
    write_records(target)
    np.savez(
        target / "answers.npz", **write_modules(target), **write_blocks(target), **write_optimizers(target)
    )
