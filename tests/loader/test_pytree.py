"""A `Model` as a value: a pytree that pickles and copies."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import nd, sym

X = np.arange(6, dtype="float32").reshape(2, 3)


def small(seed=0, name="fc", **attributes):
    net = sym.FullyConnected(sym.var("data"), num_hidden=2, name=name)
    return mx.initialize(sym.BatchNorm(net, name="bn", **attributes), jax.random.key(seed), {"data": X.shape})


def test_its_leaves_are_its_weights():
    model = small()
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(model)]
    assert (len(paths), paths[0], paths[-1]) == (6, ".params['bn_beta']", ".state['bn_moving_var']")
    assert jax.tree.map(jnp.shape, model).params["fc_weight"] == (2, 3)
    assert jax.eval_shape(lambda m: m(X), model)[0].shape == (2, 2)
    assert not jax.tree.map(jnp.zeros_like, model)(X)[0].any()


def test_it_passes_through_grad_and_vmap():
    model, other = small(fix_gamma=False, eps=0), small(1, fix_gamma=False, eps=0)
    gradient = jax.grad(lambda m: m(X)[0].sum())(model)
    np.testing.assert_allclose(gradient.params["fc_weight"], [X.sum(0)] * 2)
    both = jax.vmap(lambda m: m(X)[0])(jax.tree.map(lambda *x: jnp.stack(x), model, other))
    np.testing.assert_allclose(both, [model(X)[0], other(X)[0]], rtol=1e-6)


def test_equal_networks_have_equal_structures(tmp_path):
    model = small()
    model.save(tmp_path / "saved")
    structure = jax.tree.structure(model)
    for same in (
        small(1),
        small(eps="0.001"),
        mx.load(tmp_path / "saved"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert jax.tree.structure(same) == structure
        assert hash(jax.tree.structure(same)) == hash(structure)
    for other in (small(eps=0.5), small(name="dense"), mx.load(tmp_path / "saved", tuned=False)):
        assert jax.tree.structure(other) != structure


def looping():
    weight = sym.var("w")
    rows, _ = sym.contrib.foreach(
        lambda row, state: (row * weight + state, state), sym.var("x"), sym.var("s")
    )
    return mx.load(rows, {"w": np.array([1 + 2.0**-40] * 3)}), {"x": X, "s": np.ones(3)}


def sparse():
    weight = nd.array([[0, 0], [1, 2], [0, 0]]).tostype("row_sparse")
    return mx.load(sym.dot(sym.var("x"), sym.var("w", stype="row_sparse")), {"w": weight}), {"x": X}


def deep():
    net = sym.var("x")
    for _ in range(1200):
        net = -net
    return mx.load(net), {"x": X}


def of_numpy_mode():
    return mx.load(sym.var("x").as_np_ndarray().sum() * sym.var("w").as_np_ndarray(), {"w": 2}), {"x": X}


def narrow():
    return mx.amp.convert(small(), "bfloat16", cast_weights=True), {"data": X}


def with_a_function():
    model = small().replace_layers("bn", _shifted, {"by": np.ones(2)})
    return mx.amp.convert(model, "float16"), {"data": X}


def _shifted(data, *statistics, by):
    return data + by


@pytest.mark.filterwarnings("ignore:.*dense")
@pytest.mark.parametrize("make", [looping, sparse, deep, of_numpy_mode, narrow, with_a_function])
def test_a_pickle_or_a_copy_gives_the_same_bits(make):
    model, inputs = make()
    with mx.execution("interpreted"):
        (expected,) = model(**inputs)
        for again in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
            assert jax.tree.structure(again) == jax.tree.structure(model)
            assert [x.dtype for x in jax.tree.leaves(again)] == [x.dtype for x in jax.tree.leaves(model)]
            np.testing.assert_array_equal(again(**inputs)[0], expected, strict=True)


def test_its_symbol_runs_in_an_executor():
    model = small()
    arguments, states = (
        {name: nd.array(np.asarray(x)) for name, x in part.items()} for part in (model.params, model.state)
    )
    (output,) = model.symbol.bind(
        mx.current_context(), {"data": nd.array(X), **arguments}, aux_states=states
    ).forward()
    np.testing.assert_allclose(output.asnumpy(), model(X)[0], rtol=1e-6)
    assert of_numpy_mode()[0].symbol._is_numpy


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_its_class_and_attributes(duplicate):
    class Named(mx.Model):
        pass

    source = small()
    model = Named(source.graph, source.params, source.state)
    model.title = "small"
    again = duplicate(model)
    assert type(again) is Named and again.title == "small" and again.params is not model.params
    np.testing.assert_array_equal(again(X)[0], source(X)[0])
