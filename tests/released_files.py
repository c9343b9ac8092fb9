"""Writes one file of each kind that mxjax stores, into a new folder under tests/data/mxjax:

python -m tests.released_files VERSION
"""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np

import mxjax as mx
from mxjax import cli, gluon, nd, sym

FOLDER = Path(__file__).parent / "data" / "mxjax"
VALUES = np.array([[1, 0], [0, 0], [2, 3]])
DTYPES = ("float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool")
PIXELS = np.arange(48, dtype="uint8").reshape(4, 4, 3)
FLAX_LAYOUTS = {"by_kind": {}, "by_layer": {"by_layer": True}}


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


class Total(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.np.sum(x)


def flax_module(folder, **options):
    weights = folder / "module-0001.params"
    return mx.nnx.from_model(
        mx.load(sym.Dropout(graph(), name="drop"), weights), freeze=["bn_beta"], **options
    )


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
    answers = {"module": module.predict(data()).asnumpy()}
    with mx.execution("compiled"):  # as in the tests: the back ends round bfloat16 in other places
        answers["narrow"] = mx.load(folder / "narrow")(data().asnumpy())[0]
        answers["untuned"] = mx.load(folder / "narrow", tuned=False)(data().asnumpy())[0]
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


def write_numpy_mode(folder):
    arrays = {dtype: nd.array(VALUES).astype(dtype).as_np_ndarray() for dtype in DTYPES}
    arrays |= {"scalar": mx.np.array(7), "empty": mx.np.zeros((0, 2))}
    (folder / "numpy_arrays.pickle").write_bytes(pickle.dumps(arrays))
    with mx.np_shape(), mx.np_array():
        mx.npx.save(folder / "numpy_arrays.params", arrays)
        net = block()
        net.add(Total())
        net.initialize(mx.init.One())
        net.hybridize()
        answer = net(data().as_np_ndarray()).asnumpy()
        net.export(folder / "numpy_exported")
        net.save_parameters(folder / "numpy_block.params")
    mx.load(folder / "numpy_exported").save(folder / "numpy_model")
    return {"numpy block": answer}


def write_pickles(folder):
    """Objects that 0.1.0 could not pickle, or did not have."""
    model = mx.load(folder / "module")
    module = mx.mod.Module.load(folder / "module", 1, label_names=None)
    module.bind([("data", (2, 2))])
    module.init_optimizer(optimizer_params={"momentum": 0.5, "learning_rate": 0.5})
    module_step(module)
    arguments, auxiliary = mx.model.load_params(folder / "module", 1)
    sparse = [kind.fromdense(VALUES.astype("float32")) for kind in (mx.ops.CSR, mx.ops.RowSparse)]
    objects = {
        "model": model,
        "untuned_model": mx.load(folder / "narrow", tuned=False),
        "executor": graph().bind(mx.cpu(), arguments | {"data": data()}, aux_states=auxiliary),
        "module": module,
        "sparse_pytrees": [*sparse, mx.ops.CSR.stack(sparse[:1] * 2)],
    }
    for name, value in objects.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
    module_step(module)
    return {"pickled module resumed": module.get_params()[0]["fc_weight"].asnumpy()}


def write_quantized(folder):
    net = gluon.nn.HybridSequential(prefix="int8_")
    net.add(gluon.nn.Dense(2, activation="relu", in_units=2, prefix="fc_"))
    net.initialize(mx.init.Constant([[0.3, 0.7], [1, -0.1]]))
    calibration = gluon.data.DataLoader(data(), 2)
    quantized = mx.contrib.quantization.quantize_net(net, calib_mode="naive", calib_data=calibration)
    answer = quantized(data()).asnumpy()
    quantized.export(folder / "int8")
    return {"int8": answer}


def write_flax_states(folder):
    """Orbax and the like store a module's variables under their paths, so those must stay."""
    from flax import nnx

    answers = {}
    for layout, options in FLAX_LAYOUTS.items():
        module = flax_module(folder, **options)
        module.train()
        module(data().asnumpy())  # moves the statistics and the dropout stream
        module.params["fc_weight"][...] *= 3
        arrays = {
            "/".join(map(str, path)): jax.random.key_data(x[...]) if isinstance(x, nnx.RngKey) else x[...]
            for path, x in nnx.to_flat_state(nnx.state(module))
        }
        np.savez(folder / f"flax_{layout}.npz", **arrays)
        module.eval()
        answers[f"flax {layout}"] = module(data().asnumpy())[0]
    return answers


if __name__ == "__main__":
    target = FOLDER / sys.argv[1]
    target.mkdir(parents=True)  # it raises if the folder is there: the samples must never change
    write_arrays(target)
    write_records(target)
    answers = write_modules(target) | write_blocks(target) | write_optimizers(target)
    answers |= write_numpy_mode(target) | write_pickles(target) | write_quantized(target)
    np.savez(target / "answers.npz", **answers, **write_flax_states(target))
