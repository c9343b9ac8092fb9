"""One of the processes of test_distributed.py. It prints what it saw, as JSON."""

import json
import os
import signal

import mxjax as mx
from mxjax.contrib.amp.loss_scaler import LossScaler

rank = int(os.environ["DMLC_TASK_ID"])
seen = {"GPU": os.environ["CUDA_VISIBLE_DEVICES"]}
mx.nd.ones(1).asjax().block_until_ready()  # XLA has started before the first store exists


def trained(net, data, scaled=False, **options):
    """The weight after two steps with momentum, starting from the first worker's ones."""
    net.initialize(mx.init.Constant(rank + 1))
    settings = {"learning_rate": 1, "momentum": 0.5}
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", settings, kvstore="dist_sync", **options)
    if scaled:
        trainer._amp_loss_scaler = LossScaler()
    for _ in range(2):
        with mx.autograd.record():
            output = net(mx.nd.array(data))
        output.backward()
        trainer.step(1)
    return net.weight.data().asnumpy().ravel().tolist()


for name, options in {
    "on the store": {},
    "on the workers": {"update_on_kvstore": False},
    "compressed": {"compression_params": {"type": "2bit", "threshold": 0.5}},
}.items():
    seen[name] = trained(mx.gluon.nn.Dense(1, use_bias=False), [[0.25, rank + 1]], **options)
seen["sparse gradient"] = trained(mx.gluon.nn.Embedding(3, 1, sparse_grad=True), [rank])
seen["overflow"] = trained(mx.gluon.nn.Dense(1, use_bias=False), [[float("inf") if rank else 1]], scaled=True)

store = mx.kv.create("dist_sync")
out = mx.nd.zeros(2)
seen |= {"workers": store.num_workers, "rank": store.rank}

store.broadcast("a", mx.nd.full(2, rank + 5), out)
seen["first"] = out.asnumpy().tolist()
store.pushpull("a", [mx.nd.full(2, rank + 1)] * 2, out)
seen["sum"] = out.asnumpy().tolist()

store.init("rows", mx.nd.ones((3, 1)).tostype("row_sparse"))
store.set_optimizer(mx.optimizer.SGD(learning_rate=0.5, wd=1))
store.push("rows", mx.nd.sparse.row_sparse_array(([[rank * 4.0]], [rank]), (3, 1)))
store.pull("rows", rows := mx.nd.zeros((3, 1)))
seen["rows"] = rows.asnumpy().ravel().tolist()

fitted = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
module = mx.mod.Module(mx.sym.LinearRegressionOutput(fitted, name="softmax"))
module.fit(
    mx.io.NDArrayIter(mx.nd.ones((2, 1)), mx.nd.full(2, 4 * rank), 2),
    eval_metric="mse",
    kvstore="dist_sync",
    optimizer_params={"learning_rate": 0.5},
    initializer=mx.init.Constant(rank + 1),
    num_epoch=1,
)
seen["weight"] = float(module.get_params()[0]["fc_weight"])

try:
    store.init(f"key of {rank}", out)
except mx.MXNetError as error:
    seen["out of step"] = "is at another call" in str(error)
store._barrier()
print(json.dumps(seen), flush=True)
if rank == 0:
    os.kill(os.getpid(), signal.SIGKILL)
store.push("a", out)
