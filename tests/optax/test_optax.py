import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mxjax
from mxjax import MXNetError
from tests.optax import recipes

RECORDED = dict(np.load(recipes.RECORDED))


def train(optimizer, weights, gradients):
    def step(carried, grads):
        updates, state = optimizer.update(grads, carried[1], carried[0])
        return (optax.apply_updates(carried[0], updates), state), None

    stacked = jax.tree.map(lambda *steps: np.stack(steps), *gradients)
    return jax.lax.scan(step, (weights, optimizer.init(weights)), stacked)[0][0]


@pytest.mark.parametrize("test", recipes.OPTIMIZERS)
def test_ten_steps_end_at_the_weights_of_mxnets_optimizer(test):
    name, arguments = recipes.OPTIMIZERS[test]
    schedule = mxjax.optax.factor_schedule(**recipes.HALVING)
    optimizer = getattr(mxjax.optax, name)(
        schedule, lr_mult=recipes.LR_MULT, wd_mult=recipes.WD_MULT, **arguments
    )
    for key, weight in train(optimizer, *recipes.weights_and_gradients()).items():
        np.testing.assert_allclose(weight, RECORDED[f"{test}/{key}"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("test", recipes.OPTIMIZERS)
def test_both_interfaces_end_at_the_same_weights_when_a_bound_is_zero(test):
    name, arguments = recipes.OPTIMIZERS[test]
    bounds = {key: 0 for key in ("clip_weights", "upper_bound") if key in arguments} | {"clip_gradient": 0}
    start, gradients = recipes.weights_and_gradients()
    unbounded = mxjax.optimizer.create(
        name.replace("_", ""),
        learning_rate=0.1,
        param_idx2name=dict(enumerate(start)),
        **arguments | dict.fromkeys(bounds),
    )
    unbounded.set_wd_mult(dict.fromkeys(start, 1))
    update, expected = mxjax.optimizer.get_updater(unbounded), [mxjax.nd.array(x) for x in start.values()]
    for step in gradients:
        update([0, 1], [mxjax.nd.array(x) for x in step.values()], expected)
    trained = train(getattr(mxjax.optax, name)(0.1, **arguments | bounds), start, gradients)
    for key, weight in zip(start, expected):
        np.testing.assert_allclose(trained[key], weight.asnumpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", mxjax.optax.optimizers.__all__)
def test_a_traced_clip_gradient_of_zero_clips_nothing(name):
    weights = {"w": jnp.array([[1.0, -2.0]])}

    def step(clip_gradient):
        optimizer = getattr(mxjax.optax, name)(0.5, clip_gradient=clip_gradient)
        return optimizer.update(weights, optimizer.init(weights), weights)[0]["w"]

    np.testing.assert_allclose(jax.jit(step)(0), step(None), rtol=1e-4)
    assert np.all(step(0) != 0)


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        (mxjax.optax.sgd(0.5, clip_gradient=0), -0.5),
        (mxjax.optax.adagrad(0.5, eps=0, wd=0.5), -0.75),
        (mxjax.optax.signum(0.5, momentum=0, wd_lh=0.5), -0.75),
    ],
)
def test_a_first_step_outside_jit(optimizer, expected):
    weights = {"w": jnp.ones(2)}
    np.testing.assert_allclose(optimizer.update(weights, optimizer.init(weights), weights)[0]["w"], expected)


def test_a_state_has_one_slot_for_each_state_of_the_operator():
    counts = {
        name: len(getattr(mxjax.optax, name)().init({}).slots) for name in mxjax.optax.optimizers.__all__
    }
    assert counts == dict.fromkeys(counts, 1) | dict(sgd=0, adam=2, adamw=2, ftrl=2, lamb=2, ftml=3)


def test_adamw_without_epsilon_is_optaxs():
    ours, theirs = mxjax.optax.adamw(0.1, epsilon=0.0, wd=0.2), optax.adamw(0.1, eps=0.0, weight_decay=0.2)
    got, expected = (train(x, *recipes.weights_and_gradients())["a_weight"] for x in (ours, theirs))
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", recipes.SCHEDULES)
def test_a_schedule_gives_mxnets_rate_at_each_step(name):
    schedule = getattr(mxjax.optax, name)(**recipes.SCHEDULES[name][1])
    np.testing.assert_allclose(jax.jit(jax.vmap(schedule))(np.arange(12)), RECORDED[name], rtol=1e-5)


def test_ten_sgd_steps_of_a_convolutional_network_with_batch_norm_match_mxnets_module():
    start = {name[6:]: x for name, x in RECORDED.items() if name.startswith("start/")}
    model = mxjax.initialize(recipes.network(mxjax), jax.random.key(0), {"data": (8, 1, 8, 8)}, weights=start)
    optimizer = mxjax.optax.sgd(0.1, **recipes.NETWORK_SGD, **mxjax.optax.multipliers(model))

    def head(params, state, inputs):
        (output,), state = model.apply(params, state, inputs, training=True)
        return output.sum(), (output, state)

    @jax.jit
    def step(params, state, moments, inputs):
        grads, (output, state) = jax.grad(head, has_aux=True)(params, state, inputs)
        updates, moments = optimizer.update(grads, moments, params)
        return optax.apply_updates(params, updates), state, moments, output

    params, state, moments, losses = model.params, model.state, optimizer.init(model.params), []
    for x, y in zip(*recipes.batches()):
        params, state, moments, output = step(params, state, moments, {"data": x, "softmax_label": y})
        losses.append(recipes.cross_entropy(output, y))
    np.testing.assert_allclose(losses, RECORDED["losses"], rtol=1e-4)
    assert (params | state).keys() == start.keys()
    for name, weight in (params | state).items():
        np.testing.assert_allclose(weight, RECORDED[f"end/{name}"], atol=1e-4)


def test_a_rate_multiplier_of_zero_holds_a_weight_even_where_the_rule_divides_by_the_rate():
    weights, gradients = recipes.weights_and_gradients()
    trained = train(mxjax.optax.ftrl(lr_mult={"a_bias": 0}), weights, gradients)
    np.testing.assert_array_equal(trained["a_bias"], weights["a_bias"])


def test_hyperparameters_can_be_injected():
    factory = optax.inject_hyperparams(lambda learning_rate: mxjax.optax.sgd(learning_rate, momentum=0.9))
    optimizer, weights = factory(0.5), {"w": jnp.ones(2)}
    state = optimizer.init(weights)
    state.hyperparams["learning_rate"] = 0.25
    np.testing.assert_array_equal(optimizer.update(weights, state, weights)[0]["w"], [-0.25, -0.25])


def test_mistakes_are_named():
    weights = {"fc_weight": jnp.ones(2)}
    with pytest.raises(MXNetError, match="unknown option weight_decay"):
        mxjax.optax.sgd(weight_decay=0.1)
    with pytest.raises(MXNetError, match="'fc_wieght'; did you mean fc_weight"):
        mxjax.optax.sgd(lr_mult={"fc_wieght": 2}).init(weights)
    with pytest.raises(MXNetError, match="takes no weight decay"):
        train(mxjax.optax.group_adagrad(wd=0.1), weights, [weights])
    with pytest.raises(MXNetError, match="need the weights"):
        mxjax.optax.sgd().update(weights, mxjax.optax.sgd().init(weights))
