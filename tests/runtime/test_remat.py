"""Backward passes that compute cheap steps again: what they keep, and that no result changes."""

import functools

import jax
import numpy as np
import pytest

from mxjax import autograd, gluon, nd, rnn, sym
from mxjax._core.graph.nodes import Entry
from mxjax._core.graph.passes.building import is_step
from mxjax._core.graph.passes.carries import LONG_CHAIN, store_carries, stored
from mxjax._core.kernels.platforms import for_cpu
from mxjax._core.runtime import residuals
from tests.graph.networks import (
    DATA,
    Network,
    assert_close,
    conv,
    differentiated,
    norm,
    residual,
    resized,
    shuffled,
)


def through_apply(function, values):
    """The result and the gradients of `function(values)`, in one program."""

    def loss(values):
        result = function(values)
        return sum((x * np.cos(np.arange(x.size)).reshape(x.shape)).sum() for x in result.outputs), result

    return jax.jit(jax.grad(loss, has_aux=True))(values)


def training(network, tuned):
    return functools.partial(network.program(tuned).apply, training=True)


def test_a_forward_pass_keeps_one_feature_map_for_each_layer():
    x = DATA
    for groups, rectify in (1, sym.relu), (4, lambda x: sym.clip(x, 0, 6)), (1, sym.LeakyReLU):
        x = rectify(norm(conv(x, num_group=groups)))
    network = Network(x)
    plan = network.program(True).in_mode(True)._variant(network.values, (True,) * len(network.values)).plan
    with for_cpu(True):
        result, saved = jax.eval_shape(plan._forward, network.values, None)
    assert (
        sum(kept.size >= result.outputs[0].size and kept.dtype != bool for kept in jax.tree.leaves(saved))
        == 3
    )


@pytest.mark.skipif(
    jax.default_backend() != "cpu" or jax.__version_info__ < (0, 11, 1),
    reason="here XLA chooses what to keep",
)
def test_a_step_through_apply_needs_about_one_feature_map_for_each_layer():
    def scratch(blocks):
        x = conv(DATA, 32)
        for _ in range(blocks):
            x = conv(sym.Activation(norm(x), act_type="relu"), 32, num_group=32)
            x = conv(sym.Activation(norm(x), act_type="relu"), 32, kernel=(1, 1), pad=(0, 0))
        network = Network(x, shape=(8, 3, 32, 32))
        gradient = jax.grad(lambda values: (training(network, True)(values).outputs[0] ** 2).sum())
        return jax.jit(gradient).lower(network.values).compile().memory_analysis().temp_size_in_bytes

    layers, feature_map = 2 * (5 - 2), 8 * 32 * 32 * 32 * 4
    assert (scratch(5) - scratch(2)) / layers < 1.3 * feature_map


@pytest.mark.parametrize("build", [residual, shuffled, resized])
def test_apply_gives_the_plain_outputs_state_and_gradients(build):
    network = Network(build())
    assert_close(*(through_apply(training(network, tuned), network.values) for tuned in (True, False)))


def test_state_random_draws_and_outputs_pass_from_layer_to_layer():
    shared = {name: sym.var(name) for name in ("gamma", "beta", "moving_mean", "moving_var")}
    early = sym.Dropout(norm(conv(DATA), **shared))
    network = Network(sym.Group([sym.Dropout(conv(sym.Dropout(norm(conv(early), **shared)))), early, DATA]))
    executable, key = network.program(True).in_mode(True), jax.random.key(0)
    plan = executable._variant(network.values, None).plan
    functions = (
        lambda values: executable.as_result(plan.traceable(values, key)),
        lambda values: executable.as_result(plan._flat(plan.evaluate(values, key))),
    )
    assert_close(*(through_apply(function, network.values) for function in functions))


def unrolled(steps):
    return Network(rnn.LSTMCell(4).unroll(steps, DATA, merge_outputs=True)[0], shape=(2, steps, 3))


def test_an_unrolled_cell_gives_the_plain_outputs_and_gradients():
    network = unrolled(LONG_CHAIN + 1)
    assert_close(*(through_apply(training(network, tuned), network.values) for tuned in (True, False)))


def test_an_unrolled_cell_compiles_to_code_that_grows_with_its_steps_and_not_with_their_square():
    def products(steps):
        network = unrolled(steps)
        gradient = jax.grad(lambda values: training(network, True)(values).outputs[0].sum())
        return jax.jit(gradient).lower(network.values).compile().as_text().count(" multiply(")

    assert products(2 * LONG_CHAIN + 2) < 2.4 * products(LONG_CHAIN + 1)


@pytest.mark.parametrize("length", [LONG_CHAIN - 1, LONG_CHAIN])
def test_a_value_that_is_carried_through_choices_is_stored_on_a_long_chain(length):
    x = DATA
    for _ in range(length):
        x = x + 1
        x = sym.where(DATA, sym.Dropout(x), x)
    nodes = store_carries(Network(x).graph).nodes
    assert sum(is_step(Entry(node), stored) for node in nodes) == (length if length >= LONG_CHAIN else 0)


def test_equal_layers_keep_their_own_weights_statistics_and_draws():
    x = conv(DATA)
    for _ in range(3):
        x = conv(sym.Dropout(norm(x)))
    network, key = Network(x), jax.random.key(0)
    plan = network.program(True).in_mode(True)._variant(network.values, None).plan
    assert_close(*(jax.jit(plan.evaluate, static_argnums=2)(network.values, key, x) for x in (True, False)))


def test_apply_has_second_derivatives_under_vmap():
    network = Network(conv(sym.tanh(norm(conv(DATA)))))
    data, *weights = network.values

    def curvature(tuned):
        gradient = jax.grad(lambda x: (training(network, tuned)([x, *weights]).outputs[0] ** 2).sum())
        return jax.jit(jax.vmap(lambda x: jax.jvp(gradient, [x], [data])))(np.stack([data, data**2]))

    assert_close(curvature(True), curvature(False))


@pytest.mark.parametrize(
    "largest", [lambda x: sym.max(x, axis=1), sym.max, lambda x: sym.Pooling(x, kernel=(2, 2))]
)
def test_a_maximum_of_recomputed_values_passes_its_gradient_on(largest):
    network = Network(largest(norm(conv(DATA))))

    def gradients(tuned):
        result, pullback = differentiated(network.program(tuned), network.values, [0])
        return pullback([np.ones(x.shape, "f") for x in result.outputs])

    assert_close(gradients(True), gradients(False))
    inner = Network(conv(sym.broadcast_mul(sym.sum(largest(norm(conv(DATA)))).reshape((1, 1, 1, 1)), DATA)))
    assert_close(*(through_apply(training(inner, tuned), inner.values) for tuned in (True, False)))


def test_a_step_reuses_only_the_residuals_that_no_pending_pass_needs(compiled, compilations, monkeypatch):
    monkeypatch.setattr(residuals, "LARGE", 1)
    monkeypatch.setattr(residuals, "WORTH_REUSING", 1)
    taken, take = [], residuals.Reusing._take
    monkeypatch.setattr(residuals.Reusing, "_take", lambda *given: taken.append(take(*given)) or taken[-1])
    block = gluon.SymbolBlock(sym.LinearRegressionOutput(sym.exp(DATA), sym.zeros_like(DATA)), DATA)

    def forward(value):
        x = nd.full((3, 1), value)
        x.attach_grad()
        with autograd.record():
            return x, block(x)

    def finished(x, y):
        y.backward()
        return x.grad, y

    steps = [finished(*forward(0))]
    with compilations() as seen:
        first, second = forward(1), forward(2)
        steps += [finished(*first), finished(*second), finished(*forward(3))]
    assert not seen
    assert [bool(buffers) for buffers in taken] == [False, True, False, True]
    for value, (gradient, output) in enumerate(steps):
        np.testing.assert_allclose(output.asnumpy(), np.exp(value), rtol=1e-6)
        np.testing.assert_allclose(gradient.asnumpy(), np.exp(2 * value), rtol=1e-6)
