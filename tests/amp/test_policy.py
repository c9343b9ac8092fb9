import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, amp, ops

X = np.ones((2, 2), "float32")
HALF = X.astype("float16")


def dense(x):
    return ops.fully_connected(x, X, num_hidden=2, no_bias=True)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda: dense(X), "float16"),
        (lambda: ops.exp(HALF), "float32"),
        (lambda: ops.relu(HALF), "float16"),
        (lambda: ops.relu(X), "float32"),
        (lambda: ops.broadcast_add(HALF, X), "float32"),
        (lambda: ops.activation(HALF, act_type="tanh"), "float16"),
        (lambda: ops.activation(HALF, act_type="softrelu"), "float32"),
        (lambda: ops.mul_scalar(HALF, scalar=2), "float16"),
        (lambda: ops.mul_scalar(HALF, scalar=-1e18), "float32"),
        (lambda: ops.batch_norm(HALF, *[X[0]] * 4), "float16"),
        (lambda: ops.take(HALF, X), "float16"),
        (lambda: ops.sum(X.astype("int32")), "int32"),
        (lambda: ops.sgd_update(HALF, HALF, lr=1), "float16"),
    ],
)
def test_each_kind_of_operator_runs_in_its_dtype(function, dtype):
    assert jax.eval_shape(amp.autocast("float16")(function)).dtype == dtype


def test_a_policy_overrides_the_defaults():
    policy = amp.Policy(low=["dot"], float32="FullyConnected", conditional=[("sort", "is_ascend", ["False"])])
    with amp.autocast("bfloat16", policy=policy):
        found = jax.eval_shape(
            lambda: (ops.dot(X, X), dense(HALF), ops.sort(HALF), ops.sort(HALF, is_ascend=False))
        )
    assert [x.dtype.name for x in found] == ["bfloat16", "float32", "float16", "float32"]


def test_no_policy_narrows_an_index():
    with amp.autocast("bfloat16", policy=amp.Policy(low=["take"])):
        taken = ops.take(np.arange(300, dtype="float32") % 2, np.array([257], "float32"))
    assert (taken.dtype, taken[0]) == ("bfloat16", 1)


def test_a_jitted_function_is_traced_once_for_each_scope():
    traces = []
    function = jax.jit(lambda x: (traces.append(1), dense(x))[1])
    for dtype in (None, "float16", "bfloat16") * 2:
        with amp.autocast(dtype):
            assert function(X).dtype == (dtype or "float32")
    assert len(traces) == 3


def test_only_the_outermost_call_is_cast():
    # RNN calls Dropout.
    def layers():
        state, key = jnp.zeros((2, 1, 1)), jax.random.key(0)
        settings = dict(mode="rnn_tanh", state_size=1, num_layers=2, p=0.5)
        return ops.rnn(jnp.ones((1, 1, 1)), jnp.ones(8), state, key=key, training=True, **settings)

    with amp.autocast("bfloat16", policy=amp.Policy(low=["Dropout"], float32=["RNN"])):
        assert "bf16" not in str(jax.make_jaxpr(layers)())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(low=["Convolutoin"]), "did you mean Convolution"),
        (dict(low=["sin"], float32=["sin"]), "both low and float32"),
        (dict(low=["sgd_update"]), "cannot change"),
        (dict(conditional=[("Activation", "kind", ["relu"])]), "no attribute 'kind'"),
    ],
)
def test_a_bad_policy_is_refused(arguments, message):
    with pytest.raises(MXNetError, match=message):
        amp.Policy(**arguments)


def test_a_policy_must_be_a_policy():
    with (
        pytest.raises(mxjax.MXNetError, match="Policy, not str"),
        mxjax.amp.autocast("float16", policy="low"),
    ):
        pass
