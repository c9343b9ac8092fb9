"""Training steps."""

import functools
from collections.abc import Callable
from typing import Any

from work import Run
from work.networks import classifier, vision
from work.prediction import bound, loaded
from work.values import images, noise, seeded, weights_of, whole


def apply_step(name: str, mx: Any) -> Run:
    """Forward, backward and SGD: `model.apply` under a plain `jax.jit`, against MXNet's executor."""
    symbol, data = classifier(mx, name), images(name, 16)
    if mx.__name__ == "mxjax":
        import jax

        model = loaded(mx, symbol, weights_of(symbol, data))

        def loss(params: Any, state: Any, data: Any) -> Any:
            (output,), state = model.apply(params, state, {"data": data}, training=True)
            return (output**2).sum() / 2, (output, state)

        @functools.partial(jax.jit, donate_argnums=(0, 1))
        def step(params: Any, state: Any, data: Any) -> Any:
            gradients, (output, state) = jax.grad(loss, has_aux=True)(params, state, data)
            return output, jax.tree.map(lambda w, g: w - 1e-7 * g, params, gradients), state

        carried = jax.tree.map(jax.numpy.copy, [model.params, model.state])

        def run() -> list[Any]:
            output, *carried[:] = jax.block_until_ready(step(*carried, data))
            return [output]

        return run
    executor = bound(mx, symbol, weights_of(symbol, data), data, "write")

    def run() -> list[Any]:
        executor.backward(executor.forward(is_train=True, data=data))
        for weight, gradient in zip(executor.arg_arrays[1:], executor.grad_arrays[1:]):
            mx.nd.sgd_update(weight, gradient, lr=1e-7, out=weight)
        mx.nd.waitall()
        return executor.outputs

    return run


def gluon_step(build: Callable[[Any], Any], shape: tuple[int, ...], mx: Any) -> Run:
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

    def run() -> list[Any]:
        with mx.autograd.record():
            loss = criterion(net(data), labels)
        loss.backward()
        trainer.step(shape[0])
        mx.nd.waitall()
        return [loss]

    return run


def vision_step(name: str, mx: Any) -> Run:
    return gluon_step(lambda mx: vision(mx, name), (16, 3, 224, 224), mx)


def stack(mx: Any, layers: Callable[[Any], list[Any]]) -> Any:
    net = mx.gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(*layers(mx.gluon))
    return net


def perceptron(mx: Any) -> Any:
    return stack(mx, lambda g: [g.nn.Dense(512, "relu"), g.nn.Dense(256, "relu"), g.nn.Dense(10)])


def lstm(mx: Any) -> Any:
    return stack(mx, lambda g: [g.rnn.LSTM(650, 2, input_size=650), g.nn.Dense(10, flatten=False)])


def unrolled(mx: Any) -> Any:
    def layers(gluon: Any) -> list[Any]:
        class Unrolled(gluon.HybridBlock):
            def __init__(self) -> None:
                super().__init__()
                with self.name_scope():
                    self.cell = gluon.rnn.LSTMCell(200, input_size=200)

            def hybrid_forward(self, F: Any, x: Any) -> Any:
                states = [F.zeros((32, 200))] * 2
                return self.cell.unroll(30, x, states, merge_outputs=True)[0]

        return [Unrolled(), Unrolled(), gluon.nn.Dense(10, flatten=False)]

    return stack(mx, layers)
