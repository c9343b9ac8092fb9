"""Record MXNet 1.9.1's answers. Run `python -m tests.optax.record` where MXNet is installed."""

import mxnet as mx
import numpy as np

from tests.optax import recipes


def optimizers():
    start, gradients = recipes.weights_and_gradients()
    for test, (name, arguments) in recipes.OPTIMIZERS.items():
        optimizer = mx.optimizer.create(
            name.replace("_", ""),
            learning_rate=recipes.HALVING["base_lr"],
            lr_scheduler=mx.lr_scheduler.FactorScheduler(**recipes.HALVING),
            param_idx2name=dict(enumerate(start)),
            **arguments,
        )
        optimizer.set_lr_mult(recipes.LR_MULT)
        optimizer.set_wd_mult(recipes.WD_MULT)
        update, weights = mx.optimizer.get_updater(optimizer), [mx.nd.array(x) for x in start.values()]
        for step in gradients:
            update(list(range(len(weights))), [mx.nd.array(x) for x in step.values()], weights)
        for key, weight in zip(start, weights):
            yield f"{test}/{key}", weight.asnumpy()


def schedules():
    for test, (name, arguments) in recipes.SCHEDULES.items():
        scheduler = getattr(mx.lr_scheduler, name)(**arguments)
        yield test, [scheduler(number) for number in range(1, 13)]


def network():
    mx.random.seed(0)
    images, labels = recipes.batches()
    module = mx.mod.Module(recipes.network(mx))
    module.bind([("data", images.shape[1:])], [("softmax_label", labels.shape[1:])])
    module.init_params(mx.init.Xavier())
    module.init_optimizer(optimizer="sgd", optimizer_params=dict(learning_rate=0.1, **recipes.NETWORK_SGD))
    yield from ((f"start/{name}", x.asnumpy()) for part in module.get_params() for name, x in part.items())
    losses = []
    for x, y in zip(images, labels):
        module.forward_backward(mx.io.DataBatch([mx.nd.array(x)], [mx.nd.array(y)]))
        losses.append(recipes.cross_entropy(module.get_outputs()[0].asnumpy(), y))
        module.update()
    yield "losses", losses
    yield from ((f"end/{name}", x.asnumpy()) for part in module.get_params() for name, x in part.items())


if __name__ == "__main__":
    np.savez_compressed(recipes.RECORDED, **dict([*optimizers(), *schedules(), *network()]))
