"""Modules, with their callbacks and checkpoints."""

import os
from functools import partial

from tests.compat.scenario import numbers

SGD = dict(learning_rate=0.3, momentum=0.5, wd=0.1)


def network(mx):
    hidden = mx.sym.BatchNorm(mx.sym.var("data"), fix_gamma=False, name="bn")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(hidden, num_hidden=2, name="fc"), name="softmax")


def batches(mx, count=8):
    return mx.io.NDArrayIter(numbers(count, 3), numbers(count, seed=1) > 0, 4)


def start(mx):
    return {"fc_weight": mx.nd.array(numbers(2, 3, seed=2))}


def fit(mx, contexts=1, kvstore="local", **options):
    module = mx.mod.Module(network(mx), context=[mx.cpu(i) for i in range(contexts)], **options)
    seen = []
    module.fit(
        batches(mx),
        batches(mx, 6),
        "ce",
        kvstore=kvstore,
        optimizer_params=SGD,
        batch_end_callback=lambda at: seen.append((at.epoch, at.nbatch, at.eval_metric.get())),
        eval_end_callback=lambda at: seen.append((at.epoch, at.nbatch, at.eval_metric.get())),
        arg_params=start(mx),
        allow_missing=True,
        num_epoch=2,
    )
    states = (module._updater or module._kvstore._updater).states
    return seen, module.get_params(), module.predict(batches(mx, 6)), module.output_shapes, states


def input_gradients(mx):
    data = mx.sym.var("data")
    module = mx.mod.Module(
        data * data + mx.sym.var("kept"),
        label_names=None,
        state_names=["kept"],
        context=[mx.cpu(0), mx.cpu(1)],
    )
    module.bind([("data", (4, 3))], inputs_need_grad=True)
    module.init_params()
    module.set_states(value=2)
    seen = []
    for _ in range(2):
        module.forward(mx.io.DataBatch([mx.nd.array(numbers(4, 3))]))
        module.backward([mx.nd.array(numbers(4, 3, seed=1))])
        seen += [module.get_outputs()[0].copy(), module.get_input_grads()[0].copy()]
        module.set_states(module.get_outputs(False))
    return seen


def buckets(mx):
    def unroll(length):
        total = mx.sym.sum(mx.sym.var("data"), axis=1, keepdims=True) / length
        fitted = mx.sym.LinearRegressionOutput(mx.sym.FullyConnected(total, num_hidden=1), name="out")
        return fitted, ["data"], ["out_label"]

    def batch(length):
        arrays = [mx.nd.array(numbers(4, length))], [mx.nd.array(numbers(4, 1, seed=length))]
        shapes = dict(provide_data=[("data", (4, length))], provide_label=[("out_label", (4, 1))])
        return mx.io.DataBatch(*arrays, bucket_key=length, **shapes)

    module = mx.mod.BucketingModule(unroll, 3)
    module.bind(batch(3).provide_data, batch(3).provide_label)
    module.init_params(mx.init.One())
    module.init_optimizer(optimizer_params=SGD)
    for length in (2, 3, 2):
        module.forward_backward(batch(length))
        module.update()
    module.save_checkpoint("buckets", 1)
    loaded = mx.mod.BucketingModule.load("buckets", 1, unroll, 3)
    loaded.bind(batch(3).provide_data, batch(3).provide_label, for_training=False)
    loaded.forward(batch(3))
    return (
        module.get_params(),
        loaded.get_outputs(),
        sorted(x for x in os.listdir() if x.startswith("buckets")),
    )


def chain(mx):
    first = mx.mod.Module(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc"), label_names=None
    )
    loss = mx.mod.PythonLossModule(grad_func=lambda x, y: x.asnumpy() - y.asnumpy()[:, None])
    module = mx.mod.SequentialModule().add(first).add(loss, take_labels=True, auto_wiring=True)
    data = batches(mx)
    module.bind(data.provide_data, data.provide_label)
    module.init_params(arg_params=start(mx), allow_missing=True)
    module.init_optimizer(optimizer_params=SGD)
    for batch in data:
        module.forward(batch, is_train=True)
        module.backward()
        module.update()
    return module.get_params(), module.output_shapes, module.score(data, "mse")


def feed_forward(mx):
    model = mx.model.FeedForward.create(
        network(mx), batches(mx), num_epoch=3, epoch_size=3, arg_params=start(mx), numpy_batch_size=4, **SGD
    )
    model.save("old")
    loaded = mx.model.FeedForward.load("old", 3, numpy_batch_size=4)
    return model.arg_params, loaded.predict(numbers(6, 3), return_data=True), loaded.score(batches(mx), "ce")


def monitored(mx):
    module, monitor = (
        mx.mod.Module(network(mx)),
        mx.mon.Monitor(2, pattern="fc_(weight|output)|bn_m", sort=True),
    )
    data = batches(mx)
    module.bind(data.provide_data, data.provide_label)
    module.init_params(arg_params=start(mx), allow_missing=True)
    module.install_monitor(monitor)
    seen = []
    for batch in data:
        monitor.tic()
        module.forward(batch, is_train=False)
        seen.append(
            [(step, name, float(text)) for step, name, text in monitor.toc() if "bn_mean" not in name]
        )
    return seen


SCENARIOS = {
    "fit": fit,
    "fit_with_a_fixed_weight": partial(fit, fixed_param_names=["fc_weight"]),
    "fit_on_a_store": partial(fit, contexts=2),
    "input_gradients": input_gradients,
    "buckets": buckets,
    "chain": chain,
    "feed_forward": feed_forward,
    "monitored": monitored,
}
