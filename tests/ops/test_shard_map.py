"""Operators under `jax.shard_map`, with its default checks."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import PartitionSpec as P

import mxjax
from mxjax import MXNetError, ops
from mxjax._core.operator.registry import OPERATORS
from tests.compat.replay import assert_same
from tests.ops.calls import CALLS, parametrize_calls

MESH = jax.make_mesh((2,), ("b",), axis_types=(jax.sharding.AxisType.Auto,), devices=jax.devices()[:2])
NEED_CONCRETE_INPUTS = {
    "the result's shape depends on values": {
        "_contrib_boolean_mask",
        "_npi_bincount",
        "_npi_delete",
        "_npi_unique",
        "_npx_nonzero",
    },
}
WITHOUT_CALLS = {
    "they run `foreach`, `while_loop` and `cond`, which are tested below": {
        "_foreach",
        "_while_loop",
        "_cond",
    },
    "Python code on concrete arrays": {"Custom"},
    "graph algorithms on the host": {x.name for x in OPERATORS.values() if "dgl" in x.name}
    | {"_contrib_edge_id"},
}


WITH_LOOPS = """
    _contrib_bipartite_matching _contrib_box_nms ROIPooling _contrib_RROIAlign
    _contrib_hawkesll _npi_lcm _npi_polyval _npi_gamma _npi_multinomial _sample_negative_binomial
"""


def pytest_generate_tests(metafunc):
    parametrize_calls(metafunc, WITH_LOOPS.split())


def sharded(function, in_specs=P("b"), out_specs=P("b"), **options):  # noqa: B008
    return jax.shard_map(function, mesh=MESH, in_specs=in_specs, out_specs=out_specs, **options)


def on_two_devices(call, varying):
    """The call, and its arguments, with a copy for each device of the inputs at the positions `varying`.

    The position past the last input is the random key's.
    """
    arguments = [*call.arrays, jax.random.key_data(jax.random.key(0))]

    def body(*parts):
        *inputs, key = (x[0] if i in varying else x for i, x in enumerate(parts))
        return [y[None] for y in call(*inputs, key=jax.random.wrap_key_data(key))]

    specs = tuple(P("b") if i in varying else P() for i in range(len(arguments)))
    return sharded(body, specs), [np.stack([x, x]) if i in varying else x for i, x in enumerate(arguments)]


def test_every_operator_has_a_call_or_a_reason():
    assert {x.name for x in OPERATORS.values()} - set(CALLS) == set().union(*WITHOUT_CALLS.values())


@pytest.mark.usefixtures("strict_promotion")
def test_operator_traces_with_its_gradient_whichever_inputs_vary(calls, request):
    for call in calls:
        count = len(call.arrays) + call.operator.takes_key
        choices = [(0,), range(1, count)]
        if request.config.getoption("--all-cases"):
            choices += [range(count), *((i,) for i in range(1, count))]
        if call.operator.name == "_contrib_SyncBatchNorm":  # which refuses parameters that vary with the data
            choices = choices[:2]
        with call.scope():
            for varying in dict.fromkeys(tuple(choice) for choice in choices if choice):
                function, arguments = on_two_devices(call, varying)
                got = jax.eval_shape(function, *arguments)
                want = jax.eval_shape(call, *call.arrays)
                assert [(x.shape, x.dtype) for x in got] == [((2, *x.shape), x.dtype) for x in want]


@pytest.mark.parametrize("name", ["RNN", "CTCLoss", "col2im"])
def test_operator_with_a_loop_gives_each_device_the_plain_values(name):
    call = CALLS[name][0]
    function, arguments = on_two_devices(call, range(len(call.arrays)))
    for got, want in zip(jax.jit(function)(*arguments), jax.jit(call)(*call.arrays), strict=True):
        assert_same(np.asarray(got)[1], want)


def test_operator_that_needs_values_is_listed_and_says_so():
    traceable = CALLS["_npx_constraint_check"]  # which then gives False in place of raising
    refused = [x for each in CALLS.values() for x in each if x.needs_concrete_inputs and x not in traceable]
    assert {call.operator.name for call in refused} == set().union(*NEED_CONCRETE_INPUTS.values())
    for call in refused:
        function, arguments = on_two_devices(dataclasses.replace(call, wrt=()), range(len(call.arrays)))
        with call.scope(), pytest.raises(MXNetError, match="under jit"):
            jax.eval_shape(function, *arguments)


@pytest.mark.parametrize(
    ("function", "data", "weight", "attrs"),
    [
        (ops.convolution, (32, 64, 16, 16), (64, 64, 3, 3), dict(pad=1)),  # Winograd's form
        (ops.convolution, (64, 16, 64, 64), (16, 16, 3, 3), dict(stride=2)),  # in bands
        (ops.convolution, (8, 3, 32, 32), (8, 3, 3, 3), {}),
        (ops.convolution, (8, 32, 64, 64), (32, 1, 3, 3), dict(num_group=32)),
        (ops.convolution, (8, 16, 32, 32), (16, 16, 1, 1), {}),
        (ops.convolution, (2, 8, 6, 6), (8, 2, 3, 3), dict(num_group=4)),
        (ops.deconvolution, (2, 4, 5, 5), (4, 4, 3, 3), dict(stride=2)),
        (ops.fully_connected, (2, 64), (128, 64), {}),
    ],
)
def test_each_cpu_form_of_a_product_has_gradients_in_data_parallelism(function, data, weight, attrs):
    gradients = jax.grad(lambda x, w: function(x, w, **attrs).sum(), (0, 1))
    types = [jax.ShapeDtypeStruct(shape, "float32") for shape in (data, weight)]
    got = jax.eval_shape(sharded(gradients, (P("b"), P()), (P("b"), P())), *types)
    assert [x.shape for x in got] == [data, weight]


def test_control_flow_may_start_from_constants_and_end_with_each_devices_own_values():
    def program(x):
        _, total = ops.foreach(lambda row, total: (row, total + row), x[0], jnp.zeros(()))
        steps, (last,) = ops.while_loop(lambda n: n < total, lambda n: (n, [n + 4]), [0.0], 4)
        chosen = ops.cond(total > 5, lambda: total, lambda: jnp.zeros(()))
        return jnp.stack([total, steps.sum(), last, chosen])[None]

    got = jax.jit(sharded(program))(np.float32([[1, 2], [4, 5]]))
    np.testing.assert_array_equal(got, [[3, 0, 4, 0], [9, 12, 12, 9]])


def test_a_loss_heads_gradient_for_shared_data_is_the_sum_over_the_devices_labels():
    gradient = jax.grad(lambda x, label: ops.linear_regression_output(x, label).sum())
    got = jax.jit(sharded(gradient, (P(), P("b")), P()))(np.float32([[1]]), np.float32([[3], [7]]))
    np.testing.assert_array_equal(got, [[-2 - 6]])


def test_multinomial_counts_have_the_mean_and_variance_of_each_devices_own_chances():
    chances = np.float32([[0.2, 0.0, 0.8], [0.5, 0.3, 0.2]])
    draw = sharded(lambda p: ops.np_multinomial(p[0], n=50, size=(4000,), key=jax.random.key(0))[None])
    counts = np.asarray(jax.jit(draw)(chances))
    assert (counts.sum(2) == 50).all()
    np.testing.assert_allclose(counts.mean(1), 50 * chances, atol=0.2)
    np.testing.assert_allclose(counts.var(1), 50 * chances * (1 - chances), rtol=0.1)


BATCH = np.float32([[0, 3], [1, 5], [10, 4], [11, 9]])
PARAMETERS = np.float32([[2, 3], [0, 1], [0, 0], [1, 1]])


def normalized(function, x, **options):
    """The output, the new statistics, and the gradient of the data."""
    layer = functools.partial(function, fix_gamma=False, training=True, **options)
    results, pullback = jax.vjp(lambda x: layer(x, *PARAMETERS), x)
    return *results, *pullback((jnp.sin(x), *map(jnp.zeros_like, results[1:])))


@pytest.mark.parametrize(
    ("function", "options", "checks"),
    [
        (ops.batch_norm, dict(axis_name="b"), True),
        (ops.batch_norm_with_relu, dict(axis_name=("b",)), True),
        (ops.sync_batch_norm, {}, True),
        (ops.sync_batch_norm, dict(axis_name="b", ndev=2), False),
    ],
)
def test_batch_norm_joins_the_statistics_of_all_shards(function, options, checks):
    step = functools.partial(normalized, function, **options)
    got = jax.jit(sharded(step, out_specs=(P("b"), P(), P(), P("b")), check_vma=checks))(BATCH)
    for x, want in zip(got, jax.jit(functools.partial(normalized, function))(BATCH), strict=True):
        assert_same(x, want)


def test_batch_norm_joins_statistics_along_an_axis_of_vmap():
    step = functools.partial(normalized, ops.batch_norm)
    got = jax.jit(jax.vmap(functools.partial(step, axis_name="part"), axis_name="part"))(
        BATCH.reshape(2, 2, 2)
    )
    assert_same(got[0].reshape(4, 2), jax.jit(step)(BATCH)[0])


def test_sync_batch_norm_is_per_shard_only_on_request():
    def layer(x, **options):
        return ops.sync_batch_norm(x, *PARAMETERS, training=True, eps=0, **options)[0]

    for unclear in (sharded(layer, check_vma=False), lambda x: jax.pmap(layer)(x.reshape(2, 2, 2))):
        with pytest.raises(MXNetError, match="axis_name"):
            jax.eval_shape(unclear, BATCH)
    with pytest.raises(MXNetError, match="'other' is no axis"):
        layer(BATCH, axis_name="other")
    got = jax.jit(sharded(functools.partial(layer, axis_name=())))(BATCH)
    np.testing.assert_allclose(got[:, 0], [-1, 1, -1, 1], atol=1e-5)


def test_a_models_sync_batch_norm_joins_the_shards_also_in_the_channels_last_layout():
    features = mxjax.sym.Convolution(
        mxjax.sym.var("data"), kernel=(1, 1), num_filter=2, no_bias=True, name="c"
    )
    symbol = mxjax.sym.contrib.SyncBatchNorm(features, key="k", name="n")
    names = ("n_gamma", "n_beta", "n_moving_mean", "n_moving_var")
    model = mxjax.load(
        symbol, {"c_weight": np.eye(2, dtype="float32")[..., None, None], **dict(zip(names, PARAMETERS))}
    )
    data = np.tile(BATCH[..., None, None], (1, 1, 2, 2))

    def step(x):
        return model.apply(model.params, model.state, {"data": x}, training=True)[0][0]

    assert_same(jax.jit(sharded(step))(data), jax.jit(step)(data))
