import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mxjax
from mxjax import amp, ops, sym

HEADS = {
    "softmax": lambda x: ops.softmax_output(x, jnp.zeros(1)),
    "softmax_times_cotangent": lambda x: ops.softmax_output(x, jnp.zeros(1), out_grad=True),
    "without_label": lambda x: ops.softmax_output(x)[:, 0],
    "svm": lambda x: ops.svm_output(x, jnp.zeros(1)),
    "regression": lambda x: ops.linear_regression_output(x, jnp.zeros((1, 2))),
    "MakeLoss": lambda x: ops.make_loss(x, grad_scale=3),
    "make_loss": ops.plain_make_loss,
    "penalty": lambda x: ops.identity_attach_kl_sparse_reg(x, jnp.full(2, 0.5), penalty=1),
}


def test_the_scale_halves_at_an_overflow_and_doubles_after_enough_good_steps():
    def step(scaler, grad):
        return scaler.adjust({"w": grad}), scaler.scale

    grads = jnp.array([1, jnp.inf, 1, jnp.nan, 1, 1, 1, 1, 1, 1, 1])
    _, scales = jax.lax.scan(step, amp.LossScaler.create(8, growth_interval=2, max_scale=8), grads)
    np.testing.assert_array_equal(scales, [8, 8, 4, 4, 2, 2, 4, 4, 8, 8, 8])


def test_operators_that_start_a_gradient_are_scaled_like_the_loss():
    inner = jax.jit(lambda xs: sum(HEADS[name](x).sum() for name, x in xs.items()))
    xs = dict.fromkeys(HEADS, jnp.array([[0.2, 0.7]]))
    expected = jax.jit(jax.grad(inner))(xs)
    traced = [jax.jit(lambda scaler: scaler.value_and_grad(inner)(xs)[1]) for _ in range(2)]
    # The inner jit must not reuse the scale of an earlier trace, or of an eager call.
    for gradient, scale in zip(
        [*traced, *[lambda scaler: scaler.value_and_grad(inner)(xs)[1]] * 2], (4, 8, 16, 32)
    ):
        for name, found in gradient(amp.LossScaler.create(scale)).items():
            np.testing.assert_allclose(found, expected[name], rtol=1e-5, err_msg=name)


@pytest.fixture(scope="module")
def task():
    """Two classes that no line parts, and a head whose gradients are too small for float16."""
    rng = np.random.RandomState(0)
    x = rng.randn(256, 2).astype("float32")
    net = sym.Activation(sym.FullyConnected(sym.var("data"), num_hidden=16), act_type="relu")
    net = sym.SoftmaxOutput(sym.FullyConnected(net, num_hidden=2), name="softmax", grad_scale=1e-8)
    return mxjax.initialize(net, jax.random.key(0), {"data": x.shape}), x, x[:, 0] * x[:, 1] > 0


def train(model, x, y, scaler, factors):
    """The weights, the scale and the accuracy at each step. A step's data is multiplied by its factor."""
    optimizer = optax.adam(0.03, eps=1e-12)

    def loss(params, factor):
        (output,), _ = model.apply(params, {}, {"data": x * factor, "softmax_label": y}, training=True)
        return output.sum(), (output.argmax(1) == y).mean()

    def step(carried, factor):
        params, state, scaler = carried
        (_, accuracy), grads = scaler.value_and_grad(loss, has_aux=True)(params, factor)
        params, state, scaler = scaler.step(optimizer, grads, state, params)
        flat = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves((params, state))])
        return (params, state, scaler), (flat, scaler.scale, accuracy)

    return jax.device_get(
        jax.lax.scan(step, (model.params, optimizer.init(model.params), scaler), factors)[1]
    )


def test_float16_skips_an_overflow_and_reaches_float32s_accuracy_but_only_with_scaling(task):
    model, x, y = task
    half, steady = amp.convert(model, "float16"), np.ones(150, "float32")
    *_, accuracy32 = train(model, x, y, amp.LossScaler.create(1), steady)
    weights, scales, accuracy = train(
        half, x, y, amp.LossScaler.create(), np.where(np.arange(150) == 5, 1e6, steady)
    )
    np.testing.assert_array_equal(weights[5], weights[4])
    assert (weights[6] != weights[5]).any()
    np.testing.assert_array_equal(scales, [65536] * 5 + [32768] * 145)
    assert accuracy32[-1] > 0.97
    assert accuracy[-1] >= accuracy32[-1] - 0.01

    weights, _, accuracy = train(half, x, y, amp.LossScaler.create(1), steady)
    count = sum(array.size for array in model.params.values())
    np.testing.assert_array_equal(
        weights[-1, :count], np.concatenate([a.ravel() for a in jax.tree.leaves(model.params)])
    )
    assert accuracy[-1] < 0.7


def test_a_custom_loss_head_is_scaled():
    class Head(mxjax.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0])

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], in_data[0])

    @mxjax.operator.register("scaled_head")
    class HeadProp(mxjax.operator.CustomOpProp):
        def __init__(self):
            super().__init__(need_top_grad=False)

        def create_operator(self, ctx, shapes, dtypes):
            return Head()

    gradient = amp.LossScaler.create().value_and_grad(lambda x: ops.custom(x, op_type="scaled_head")[0].sum())
    assert gradient(jnp.array([3.0]))[1] == 3
