import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax._core.errors import MXNetError
from mxjax._core.graph.lowering import evaluate
from mxjax._core.graph.nodes import Graph
from tests.graph.building import call, variable


def test_each_sampler_gets_its_own_key():
    graph = Graph((call("_random_uniform", shape=4), call("_random_uniform", shape=4)))
    first, second = evaluate(graph, {}, key=jax.random.key(0))[0]
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(first, evaluate(graph, {}, key=jax.random.key(0))[0][0])


def test_a_layer_that_is_applied_twice_updates_its_state_twice():
    inputs = [variable(name) for name in ("x", "gamma", "beta", "mean", "var")]
    graph = Graph(tuple(call("BatchNorm", *inputs, momentum=0.5) for _ in range(2)))
    values = jnp.array([[2.0], [6.0]]), jnp.ones(1), jnp.zeros(1), jnp.zeros(1), jnp.ones(1)
    _, updates = evaluate(graph, dict(zip(graph.variables, values)), training=True)
    np.testing.assert_allclose(updates[inputs[3].node].value, [3])


def test_an_error_names_the_node():
    x = variable("x")
    with pytest.raises(MXNetError, match="node 'fold'"):
        evaluate(Graph((call("Reshape", x, name="fold", shape=(4,)),)), {x.node: jnp.ones(3)})
