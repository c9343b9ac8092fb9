import jax
import jax.numpy as jnp
import numpy as np

from mxjax import sym
from mxjax._core.graph.serialization import from_json
from mxjax._core.runtime.prediction import Prediction
from mxjax._core.runtime.program import Program
from tests.graph.networks import differentiated

X, W = sym.var("x"), sym.var("w")


def program(symbol, weights=()):
    return Program(from_json(symbol.tojson()), weights)


def test_weights_are_prepared_once_for_all_shapes_and_again_when_they_change(monkeypatch):
    calls, prepare = [], Prediction.prepare
    monkeypatch.setattr(Prediction, "prepare", lambda *args: calls.append(1) or prepare(*args))
    scaled, weight = program(sym.broadcast_mul(X, sym.square(W)), weights=[1]), jnp.array([3.0])
    results = [scaled.run([np.ones(n, "f"), weight]).outputs[0].tolist() for n in (1, 2, 1)]
    assert (results, len(calls)) == ([[9], [9, 9], [9]], 1)
    assert scaled.run([np.ones(1, "f"), jnp.array([2.0])]).outputs[0].tolist() == [4]


def test_a_numpy_weight_that_changes_in_place_is_seen():
    scaled, weight = program(X * sym.square(W), weights=[1]), np.array([3], "f")
    assert scaled.run([np.ones(1, "f"), weight]).outputs[0].tolist() == [9]
    weight[0] = 2
    assert scaled.run([np.ones(1, "f"), weight]).outputs[0].tolist() == [4]


def test_a_64_bit_node_stays_exact():
    big = sym.cast(sym.cast(X, "int64") * 2**20 + 1, "float64")
    assert program(big).run([np.array([2**20], "f")]).outputs[0].tolist() == [2**40 + 1]


def test_a_graph_is_cut_at_a_host_step_and_differentiated_through_it():
    kept = program(sym.square(sym.contrib.boolean_mask(X * 2, W > 0)))
    result, pullback = differentiated(kept, [jnp.array([1.0, 2, 3]), jnp.array([1.0, -1, 1])], [0])
    assert result.outputs[0].tolist() == [4, 36]
    assert pullback([jnp.ones(2)])[0].tolist() == [8, 0, 24]


def test_run_works_under_a_users_jit_despite_compiler_options():
    convolve = program(sym.Convolution(X, W, kernel=(1,), num_filter=1, no_bias=True), weights=[1])
    values = [jnp.ones((1, 2, 1)), jnp.ones((1, 2, 1))]
    assert jax.jit(lambda: convolve.run(values).outputs[0])().item() == 2
