"""`jax.grad` gives a sparse array a sparse gradient, and no step moves its positions."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mxjax.optax
from mxjax import MXNetError, ops
from mxjax.ops import CSR, RowSparse

A = np.float32([[1, 0, 2], [0, 0, 0], [0, 3, 0]])


def loss(params):
    weight = params["weight"]
    return (weight * weight).sum() + weight.sum()  # the second term has a slope in the padding


gradient = jax.jit(jax.grad(loss, allow_int=True))


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_a_gradient_has_the_positions_of_its_array(kind):
    weight = kind.fromdense(A)
    stored = A != 0 if kind is CSR else A.any(1, keepdims=True)
    for function in (gradient, jax.grad(jax.jit(loss), allow_int=True)):
        grad = function({"weight": weight})["weight"]
        assert type(grad) is kind and grad.indices.tolist() == weight.indices.tolist()
        assert np.asarray(grad).tolist() == ((2 * A + 1) * stored).tolist()
        assert np.asarray(grad.values).sum() == grad.data.sum()
    stepped = jax.tree.map(lambda x, g: x - 0.5 * g, weight, grad)
    assert np.asarray(stepped).tolist() == (-0.5 * stored * np.ones(3)).tolist()


def test_forward_mode_still_takes_float0_tangents():
    weight = CSR.fromdense(A)
    tangent = jax.tree.map(
        lambda x: x if x.dtype == "float32" else np.zeros(x.shape, jax.dtypes.float0), weight
    )
    assert jax.jit(lambda: jax.jvp(CSR.sum, (weight,), (tangent,)))() == (6, 6)
    with pytest.raises(MXNetError, match="has lost its positions"):
        tangent.to_scipy()


OPTIMIZERS = {
    "a whole rate": optax.sgd(1),
    "a schedule": optax.sgd(optax.constant_schedule(2.0), momentum=0.5),
    "clipped adamw": optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.1, weight_decay=1)),
    "labels": optax.multi_transform({"a": mxjax.optax.adam(0.1)}, lambda x: jax.tree.map(lambda _: "a", x)),
    "accumulated": optax.MultiSteps(optax.sgd(0.5), 2),
    "lamb": mxjax.optax.lamb(0.1, wd=1),
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_an_optimizer_trains_the_stored_values_as_it_would_a_dense_array_of_them(optimizer):
    def trained(weight):
        def step(_, carry):
            params, state = carry
            updates, state = optimizer.update(gradient(params), state, params)
            return optax.apply_updates(params, updates), state

        params = {"weight": weight}
        return jax.lax.fori_loop(0, 2, step, (params, optimizer.init(params)))[0]["weight"]

    weight = CSR.fromdense(A)
    found, expected = jax.jit(lambda *xs: list(map(trained, xs)))(weight, weight.data)
    assert jax.tree.all(jax.tree.map(np.array_equal, found._pattern, weight._pattern))
    np.testing.assert_allclose(found.values, np.pad(expected, (0, 6)), rtol=1e-6)


def test_optax_refuses_an_update_that_it_can_see_has_other_positions():
    with pytest.raises(ValueError, match="stored positions"):
        optax.apply_updates(CSR.fromdense(A), CSR.fromdense(A.T))


def test_a_table_gets_a_gradient_for_the_rows_that_were_read():
    optimizer = mxjax.optax.adam(0.5, wd=1)

    @jax.jit
    def step(table, words):
        def total(rows):
            return ops.embedding(words, rows, input_dim=50, output_dim=1).sum()

        grad = jax.grad(total, allow_int=True)(RowSparse.from_rows(table, words))
        return grad, optax.apply_updates(table, optimizer.update(grad, optimizer.init(table), table)[0])

    grad, table = step(jnp.ones((50, 1)), np.int32([7, 42, 7]))
    assert (grad.indices.tolist(), grad.data.tolist()) == ([7, 42], [[2], [1]])
    assert np.flatnonzero(table != 1).tolist() == [7, 42]
