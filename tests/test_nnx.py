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
    with pytest.raises(MXNetError, match="must agree"):
        nnx.view(module, deterministic=False)(X)
