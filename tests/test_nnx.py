import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint
import pytest
from sklearn.datasets import load_digits

import mxjax
from mxjax import MXNetError, sym

# Flax uses private names of JAX, so its newest release may not import with the newest JAX.
nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
from mxjax.nnx import from_model, scaled_update  # noqa: E402

X = np.arange(12, dtype="float32").reshape(4, 3)


@pytest.fixture(scope="module")
def model():
    net = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=8, name="fc"), name="bn")
    return mxjax.initialize(sym.Dropout(net), jax.random.key(0), {"data": X.shape})


def test_it_predicts_like_the_model_until_train_and_again_after_eval(model):
    module, call = from_model(model), nnx.jit(lambda module: module(data=X)[0])
    np.testing.assert_allclose(call(module), model(X)[0], rtol=1e-5)
    module.train()
    first, second = call(module), call(module)
    assert ((first == 0) != (second == 0)).any()
    mean = (X @ model.params["fc_weight"].T).mean(0)
    np.testing.assert_allclose(module.state["bn_moving_mean"][...], 0.19 * mean, rtol=1e-5)
    module.eval()
    np.testing.assert_allclose(call(module), module.to_model()(X)[0], rtol=1e-5, atol=1e-6)


def test_the_stream_decides_the_dropout(model):
    modules = [from_model(model, rngs=nnx.Rngs(dropout=seed)) for seed in (1, 1, 2)]
    first, same, other = (nnx.view(x, deterministic=False, use_running_average=False)(X)[0] for x in modules)
    np.testing.assert_array_equal(first, same)
    assert (first != other).any()


def test_frozen_weights_and_statistics_do_not_change(model):
    module = from_model(model, freeze=["fc_*", "bn_moving_var"])
    module.train()
    optimizer = nnx.Optimizer(module, mxjax.optax.sgd(0.1, wd=0.1, lr_mult={"bn_beta": 2}), wrt=nnx.Param)
    nnx.jit(lambda m, o: o.update(m, nnx.grad(lambda m: m(X)[0].sum())(m)))(module, optimizer)
    before, after = (x.params | x.state for x in (model, module.to_model()))
    changed = {name for name in before if (before[name] != after[name]).any()}
    assert changed == {"bn_gamma", "bn_beta", "bn_moving_mean"}


def test_an_overflow_leaves_weights_statistics_and_optimizer_as_they_were(model):
    module = from_model(mxjax.amp.convert(model, "float16"))
    module.train()
    optimizer, scaler = nnx.Optimizer(module, optax.adam(0.1), wrt=nnx.Param), mxjax.amp.LossScaler.create(8)
    step = nnx.jit(lambda m, o, scaler, x: scaled_update(m, o, scaler, lambda m, x: m(x)[0].mean(), x))
    _, scaler = step(module, optimizer, scaler, X * 1e6)
    assert (scaler.scale, optimizer.step[...]) == (4, 0)
    kept = module.to_model()
    jax.tree.map(np.testing.assert_array_equal, kept.params | kept.state, model.params | model.state)
    _, scaler = step(module, optimizer, scaler, X)
    assert (scaler.scale, optimizer.step[...]) == (4, 1)
    np.testing.assert_allclose(module.params["bn_beta"][...].min(), -0.1, rtol=1e-4)


def test_orbax_restores_a_module(model, tmp_path):
    module, fresh = from_model(model), from_model(model)
    module.train()
    module(X)
    with orbax.checkpoint.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "state", nnx.state(module))
        checkpointer.wait_until_finished()
        nnx.update(fresh, checkpointer.restore(tmp_path / "state", nnx.state(fresh)))
    fresh.train()
    np.testing.assert_array_equal(fresh(X)[0], module(X)[0])
    np.testing.assert_array_equal(fresh.state["bn_moving_mean"][...], module.state["bn_moving_mean"][...])


def test_fine_tuning_the_bundled_checkpoint_improves_it_on_held_out_digits(tmp_path):
    digits, model = load_digits(), mxjax.load(mxjax.demo.PREFIX)
    images, labels = digits.images[:, None].astype("float32"), digits.target
    module = from_model(model)
    module.train()
    optimizer = nnx.Optimizer(module, optax.adam(optax.cosine_decay_schedule(5e-3, 150)), wrt=nnx.Param)

    @nnx.jit
    def step(module, optimizer, x, y):
        optimizer.update(
            module, nnx.grad(lambda m: -jnp.log(m(data=x)[0][np.arange(len(y)), y]).mean())(module)
        )

    for rows in np.random.RandomState(0).randint(0, 1400, (150, 32)):
        step(module, optimizer, images[rows], labels[rows])
    module.to_model().save(tmp_path / "tuned")
    before, after = (
        (x(images[1400:])[0].argmax(1) == labels[1400:]).mean()
        for x in (model, mxjax.load(tmp_path / "tuned"))
    )
    assert after > before + 0.02


def test_mistakes_are_named(model):
    with pytest.raises(MXNetError, match="no weight matches 'fc_wieght'; did you mean fc_weight"):
        from_model(model, freeze="fc_wieght")
    module = from_model(model)
    module.params["fc_bias"].set_value(jnp.zeros(2))
    with pytest.raises(MXNetError, match=r"'fc_bias' has shape \(2,\), but the model needs \(8,\)"):
        module(X)
    with pytest.raises(MXNetError, match="the module holds 'fc_bias'"):
        module.layers["fc"].bias = nnx.Param(jnp.zeros(8))
    module.layers["fc"] = nnx.Linear(3, 8, rngs=nnx.Rngs(0))
    with pytest.raises(MXNetError, match="cannot hold the Flax modules in the place of fc"):
        module.to_model()


def paths(module):
    return {"/".join(path) for path, _ in nnx.to_flat_state(nnx.state(module))}


def test_the_state_keeps_the_paths_that_stored_checkpoints_have(model):
    stored = {*(f"params/{x}" for x in model.params), *(f"state/{x}" for x in model.state)}
    module = from_model(model)
    assert module.layers["fc"].weight is module.params["fc_weight"]
    assert paths(module) == stored | {"rngs/count", "rngs/key"}
    assert len(jax.tree.leaves(module)) == len(stored) + 2


def test_by_layer_each_layer_holds_its_variables(model):
    module = from_model(model, by_layer=True, trainable="fc_*")
    assert paths(module.layers["fc"]) == {"fc_weight", "fc_bias"}
    assert module.layers["bn"].moving_mean is module.state["bn_moving_mean"]
    assert list(nnx.state(module, nnx.Param)["layers"]) == ["fc"]
    module.layers["fc"].weight = nnx.Param(jnp.zeros((8, 3)))
    assert not module(X)[0].any()
    assert not module.to_model().params["fc_weight"].any()


def test_equal_networks_share_a_trace(model):
    traces = []
    call = nnx.jit(lambda module: traces.append(1) or module(X)[0])
    doubled = pickle.loads(pickle.dumps(jax.tree.map(lambda x: 2 * x, model)))
    first, second = (call(from_model(x.select("fc"))) for x in (model, doubled))
    np.testing.assert_array_equal(2 * first, second)
    assert len(traces) == 1
    assert nnx.graphdef(from_model(model)) != nnx.graphdef(from_model(model.select("bn")))


def test_dropout_and_statistics_have_modes_of_their_own(model):
    module, (predicted,) = from_model(model), model(X)
    (dropped,) = nnx.view(module, deterministic=False)(X)
    kept = np.asarray(dropped != 0)
    assert 0 < kept.mean() < 1
    np.testing.assert_allclose(dropped[kept], 2 * predicted[kept], rtol=1e-5)
    assert not module.state["bn_moving_mean"][...].any()
    module.layers["bn"].train()
    assert abs(module(X)[0].mean(0)).max() < 1e-5
    assert module.state["bn_moving_mean"][...].all()
    module.use_running_average = True
    np.testing.assert_allclose(module(X)[0], module.to_model()(X)[0], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("by_layer", [False, True])
def test_any_module_takes_a_layers_place(model, by_layer):
    plain, adapted = (from_model(mxjax.amp.convert(model, "float16"), by_layer=by_layer) for _ in range(2))
    adapted.layers["fc"] = nnx.Sequential(adapted.layers["fc"], nnx.Dropout(0, rngs=nnx.Rngs(0)))
    for module in (plain, adapted):
        module.train()
    call = nnx.jit(lambda module: module(X)[0])
    np.testing.assert_allclose(call(adapted), call(plain), rtol=1e-3)
    np.testing.assert_allclose(*(x.state["bn_moving_var"][...] for x in (adapted, plain)), rtol=1e-3)


@pytest.mark.parametrize("by_layer", [False, True])
def test_tabulate_has_a_row_for_each_layer(model, by_layer):
    module = from_model(model, by_layer=by_layer)
    module.train()
    table = nnx.tabulate(module, X, console_kwargs={"width": 200, "force_terminal": False})
    row = table.partition("layers/fc ")[2].partition("layers/bn ")[0]
    assert all(shape in row for shape in ("float32[4,3]", "float32[4,8]", "float32[8,3]"))
    assert ("32 (128 B)" in row) == by_layer


def test_a_users_module_may_hold_a_model(model):
    holder = nnx.Dict(body=model.select("fc"))
    np.testing.assert_allclose(nnx.jit(lambda m: m["body"](X)[0])(holder), holder["body"](X)[0], rtol=1e-5)


class Holder(nnx.Module):
    def __init__(self, body):
        self.body, self.head = body, nnx.Linear(8, 2, rngs=nnx.Rngs(0))


@pytest.mark.parametrize("held", [lambda x: x, lambda x: [x, x], lambda x: {"a": x}, nnx.static])
def test_a_model_in_a_module_of_ones_own_is_a_constant(model, held):
    holder = Holder(held(model))
    _, params = nnx.split(holder, nnx.Param)
    assert list(params) == list(nnx.state(holder)) == ["head"]
    assert len(jax.tree.leaves(holder)) == 2
    assert "head" in repr(holder)


def test_a_held_model_is_trained_only_as_data(model):
    gradient = jax.jit(jax.grad(lambda holder: holder.head(holder.body(X)[0]).sum()))
    assert gradient(Holder(model)).body is model
    assert gradient(Holder(nnx.data(model))).body.params["bn_beta"].any()


def test_a_sparse_array_learns_through_its_values():
    dense = np.float32([[1, 0, 2], [0, 3, 0]])

    class Edges(nnx.Module):
        def __init__(self, x):
            self.pattern, self.values = nnx.Variable(x), nnx.Param(x.values)

        def __call__(self):
            return self.pattern.get_value().with_values(self.values.get_value())

    @nnx.jit
    def step(edges, optimizer):
        optimizer.update(edges, nnx.grad(lambda edges: edges().sum())(edges))

    edges = Edges(mxjax.ops.CSR.fromdense(dense))
    optimizer = nnx.Optimizer(edges, optax.sgd(1, momentum=0.5), wrt=nnx.Param)
    for _ in range(2):
        step(edges, optimizer)
    np.testing.assert_array_equal(edges().todense(), dense - 2.5 * (dense != 0))


@pytest.mark.parametrize("seeded", [False, True])
def test_the_random_stream_is_on_the_device_of_the_weights(model, seeded):
    device = jax.devices()[1]
    moved, usual = (from_model(x, rngs=nnx.Rngs(1) if seeded else None) for x in (model.to(device), model))
    moved.train()
    usual.train()
    np.testing.assert_array_equal(moved(X)[0], usual(X)[0])
    assert {x.device for x in jax.tree.leaves(nnx.state(moved))} == {device}
