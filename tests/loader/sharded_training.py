"""A training run to repeat on several meshes. As a script, it is one of two hosts: PORT PROCESS FILE."""

import sys

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import mxjax as mx
from tests.seeded import model_of, random_array

BATCH = 12
IMAGES, TARGETS = random_array(BATCH, 3, 8, 8), random_array(BATCH, 2, seed=1)


def network():
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=4, no_bias=True, name="conv")
    net = mx.sym.relu(mx.sym.BatchNorm(net, fix_gamma=False, name="bn"))
    net = mx.sym.Convolution(net, kernel=(3, 3), num_filter=4, num_group=4, name="depthwise")
    net = mx.sym.Pooling(net, kernel=(2, 2), stride=(2, 2), pool_type="max")
    net = mx.sym.Convolution(net, kernel=(1, 1), num_filter=2, name="pointwise")
    return model_of(mx.sym.FullyConnected(mx.sym.tanh(net), num_hidden=2, name="fc"), data=IMAGES.shape)


def split(array, mesh):
    """Each device gets its rows. A host reads only those of its own devices."""
    return jax.make_array_from_callback(array.shape, NamedSharding(mesh, P("batch")), array.__getitem__)


def train(model, mesh=None):
    """The losses and weights after three steps of SGD, and the compiled step as text."""

    def loss_of(params, state, images, targets):
        (outputs,), state = model.apply(params, state, {"data": images}, training=True)
        return ((outputs - targets) ** 2).mean(), state

    def step(params, state, images, targets):
        (loss, state), gradients = jax.value_and_grad(loss_of, has_aux=True)(params, state, images, targets)
        return jax.tree.map(lambda w, g: w - 0.05 * g, params, gradients), state, loss

    params, state, batch = model.params, model.state, (IMAGES, TARGETS)
    if mesh:
        params, state = jax.device_put(jax.device_get((params, state)), NamedSharding(mesh, P()))
        batch = [split(array, mesh) for array in batch]
    compiled, losses = jax.jit(step).lower(params, state, *batch).compile(), []
    for _ in range(3):
        params, state, loss = compiled(params, state, *batch)
        losses.append(float(loss))
    return jax.device_get({"losses": np.array(losses), **params, **state}), compiled.as_text()


if __name__ == "__main__":
    port, process, path = sys.argv[1:]
    jax.distributed.initialize(
        f"127.0.0.1:{port}",
        num_processes=2,
        process_id=int(process),
        coordinator_bind_address=f"127.0.0.1:{port}",
        cluster_detection_method="deactivate",
    )
    assert (jax.device_count(), jax.local_device_count()) == (4, 2)
    np.savez(path, **train(network(), jax.sharding.Mesh(jax.devices(), ("batch",)))[0])
