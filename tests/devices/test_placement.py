"""Where arrays are on a host with accelerators. The simulation's watch checks each step besides."""

import contextlib
import pickle
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

import mxjax as mx
from mxjax import MXNetError, autograd, gluon, nd
from mxjax.context import cpu, gpu

simulation = sys.modules.get("tests.devices.simulation")
pytestmark = pytest.mark.skipif(not simulation, reason="it needs --two-gpus; test_simulation.py runs it")


@pytest.fixture(autouse=True)
def _on_the_cpu_by_default():
    with cpu():
        yield


@pytest.fixture(params=[cpu(), gpu(1)], ids=str)
def ctx(request):
    """Each context whose device is not JAX's default, with every call in XLA."""
    with mx.execution("compiled"):
        yield request.param


def assert_on(ctx, *arrays):
    for array in arrays:
        assert array.context == ctx
        for leaf in jax.tree.leaves(array.asjax()):
            assert (leaf.devices(), leaf.committed) == ({ctx.jax_device}, True)


def test_the_watch_sees_a_misplaced_buffer_and_a_detour(monkeypatch):
    nd.ones(3, gpu(1))._store(jnp.ones(3))
    monkeypatch.setattr("mxjax._core.runtime.plan.working_on", lambda device: contextlib.nullcontext())
    nd.CachedOp(mx.sym.zeros_like(mx.sym.var("x")))(nd.ones(3, gpu(1)))
    found, simulation.faults[:] = {fault.splitlines()[0] for fault in simulation.faults}, []
    assert found == {"an array of gpu(1) is on gpu(0)", "work for gpu(1) touched gpu(0)"}


def test_results_that_ignore_their_inputs(ctx):
    x = nd.ones((2, 3), ctx)
    assert_on(ctx, x.zeros_like(), x.shape_array(), nd.random.uniform_like(x), nd.arange(3, ctx=ctx))
    assert_on(ctx, nd.CachedOp(mx.sym.ones_like(mx.sym.var("x")))(x))


def test_constant_gradients(ctx):
    executor = mx.sym.make_loss(mx.sym.var("a")).simple_bind(ctx, a=(2,))
    executor.forward(True)
    executor.backward()
    assert_on(ctx, *executor.outputs, *executor.grad_arrays)
    assert executor.grad_arrays[0].asnumpy().tolist() == [1, 1]


def test_a_large_constant_compiles_only_when_it_is_made_often(compilations):
    with compilations() as compiled:
        assert_on(gpu(1), *(nd.zeros((length, 100), gpu(1)) for length in range(50, 60)))
        assert compiled == []
        for number in range(12):
            made = nd.full((1024, 512), number, gpu(1), "int64")
    assert_on(gpu(1), made)
    assert (len(compiled), made.dtype, np.unique(made.asnumpy()).tolist()) == (1, np.int64, [11])


def test_sparse_arrays(ctx):
    matrix = nd.sparse.array(scipy.sparse.eye(4, format="csr", dtype="float32"), ctx)
    rows = nd.ones((4, 2), ctx).tostype("row_sparse")
    assert_on(ctx, matrix, matrix[1:3], matrix.astype("int32"), matrix.tostype("default"), matrix.indices)
    assert_on(ctx, rows, rows.retain(nd.array([1], ctx)), nd.sparse.zeros("csr", (2, 2), ctx))


@pytest.mark.parametrize(
    "make", [jax.random.key, jax.random.PRNGKey, lambda n: jax.random.key(n, impl="rbg")]
)
def test_a_key_on_another_device_draws_here(ctx, make):
    key = jax.device_put(make(0), gpu(0).jax_device)
    with mx.random.using_key(key):
        assert_on(ctx, nd.random.uniform(shape=2, ctx=ctx))


def test_a_custom_operator_in_a_hybridized_block_runs_in_the_blocks_context(ctx):
    seen = []

    @mx.operator.register("placed")
    class Placed(mx.operator.CustomOpProp):
        def list_outputs(self):
            return ["used", "unused"]

        def create_operator(self, context, shapes, dtypes):
            class Operator(mx.operator.CustomOp):
                def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                    seen.extend([*out_grad, *in_data, *out_data, *in_grad, nd.ones(1)])

            return Operator()

    x = nd.ones(2, ctx)
    x.attach_grad()
    with gpu(0), autograd.record():
        y = nd.CachedOp(mx.sym.Custom(mx.sym.var("x"), op_type="placed")[0])(x)
    y.backward()
    assert len(seen) == 7
    assert_on(ctx, y, x.grad, *seen)


def test_the_context_follows_a_value_that_jax_moves():
    x = nd.ones(2)
    assert_on(
        gpu(1), jax.device_put(x, gpu(1).jax_device), jax.device_put(x.as_np_ndarray(), gpu(1).jax_device)
    )
    assert_on(cpu(), jax.device_get(nd.ones(2, gpu(1))), jax.jit(nd.zeros_like)(x))


def test_contexts_do_not_mix_but_an_uncommitted_jax_array_follows(ctx):
    x = nd.ones(2, ctx)
    assert_on(ctx, x + jnp.ones(2))
    with pytest.raises(MXNetError, match="move one with as_in_context"):
        x + nd.ones(2, gpu(0))
    with pytest.raises(MXNetError, match=r"state for it is on gpu\(0\)"):
        mx.optimizer.SGD(momentum=0.9).update(0, x, x.copy(), nd.zeros(2, gpu(0)))


def test_files_and_pickles_bring_arrays_back_to_their_gpus(tmp_path):
    arrays = [nd.ones(2, gpu(1)), nd.ones(2), nd.ones((2, 2), gpu(1)).tostype("csr")]
    nd.save(path := tmp_path / "arrays", arrays)
    for loaded in (nd.load(path), nd.load_frombuffer(path.read_bytes()), pickle.loads(pickle.dumps(arrays))):
        for array, original in zip(loaded, arrays, strict=True):
            assert_on(original.context, array)
            np.testing.assert_array_equal(array.asnumpy(), original.asnumpy())


def test_gluon_loads_a_file_from_a_gpu_without_touching_that(tmp_path):
    nd.save(tmp_path / "net", {"weight": nd.ones((1, 2), gpu(0))})
    net = gluon.nn.Dense(1, use_bias=False)
    with jax.transfer_guard_device_to_device("disallow_explicit"):
        net.load_parameters(tmp_path / "net", ctx=gpu(1))
    assert_on(gpu(1), net.weight.data())


def test_counts_of_row_ids_and_of_masked_elements_share_programs(compilations):
    table, x = nd.arange(1, 41, ctx=gpu(1)).reshape(40, 1).tostype("row_sparse"), nd.zeros((40, 2), gpu(1))
    for count in range(17, 24):
        with compilations() as compiled:
            kept = table.retain(nd.array(range(count), gpu(1)))
            x[np.arange(count)] = [count, -count]
        assert kept.data.asnumpy().ravel().tolist() == list(range(1, count + 1))
        assert x.asnumpy().tolist() == [[count, -count]] * count + [[0, 0]] * (40 - count)
        assert count == 17 or compiled == []


def test_sparse_batches_with_about_as_many_elements_share_programs(compilations):
    ctx, sgd = gpu(1), mx.optimizer.SGD(learning_rate=1)
    weight = nd.zeros((64, 2), ctx)
    weight.attach_grad(stype="row_sparse")
    for count in range(17, 22):
        items = np.float32(np.arange(64) < count).reshape(1, 64)
        with compilations() as compiled:
            batch = nd.sparse.array(scipy.sparse.csr_matrix(items.repeat(2, 0)), ctx)[:1] * 2
            with autograd.record():
                product = nd.dot(batch, weight)
            product.backward()
            sgd.update(0, weight, weight.grad, None)
        assert count == 17 or compiled == []
    assert weight.asnumpy()[15:23, 0].tolist() == [-10, -10, -8, -6, -4, -2, 0, 0]


def test_a_forked_child_is_told_that_it_cannot_use_a_gpu(monkeypatch):
    monkeypatch.setattr("mxjax._core.runtime.fork.lacks_xla", True)
    with pytest.raises(MXNetError, match="'spawn' or 'forkserver'"):
        nd.array([1], gpu(1))


@pytest.mark.parametrize("mode", ["auto", "compiled"])
@pytest.mark.parametrize("home", [cpu(), gpu(1)], ids=str)
def test_a_model_runs_where_its_weights_are(home, mode):
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    kept = mx.sym.contrib.boolean_mask(hidden, mx.sym.arange(2))  # a step on the host
    graph = mx.sym.Group([kept, hidden.zeros_like(), mx.sym.linalg.gelqf(hidden)[1]])
    model = mx.load(graph, {"fc_weight": np.eye(2, dtype="float32")}, device=home)
    data = np.array([[1, 2], [3, 4]], "float32")
    with mx.execution(mode):
        for given in (data, nd.array(data), nd.array(data, gpu(0)), jnp.asarray(data)):
            outputs = model(given)
            assert [x.devices() for x in outputs] == [{home.jax_device}] * 3
            assert outputs[0].tolist() == [[3, 4]]
        product = mx.load(mx.sym.dot(mx.sym.var("data"), mx.sym.var("w")), {"w": data}, device=home)
        assert product(scipy.sparse.eye(2, format="csr", dtype="float32"))[0].tolist() == data.tolist()


def test_without_a_cpu_back_end_a_model_takes_a_batch_from_an_iterator():
    with simulation.posing_as("gpu", has_cpu=False):
        model = mx.load(mx.sym.relu(mx.sym.var("data") * mx.sym.var("w")), {"w": np.ones((1, 2), "float32")})
        (output,) = model(mx.io.NDArrayIter(np.array([[-1, 2]]), batch_size=1).next().data[0])
        assert (output.tolist(), output.devices()) == ([[0, 2]], {gpu(0).jax_device})


def trained(contexts):
    """The weight of a layer after two steps on a batch that the contexts share."""
    net = gluon.nn.Dense(1, in_units=2, weight_initializer="ones")
    net.initialize(ctx=contexts)
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.5})
    for batch in mx.io.NDArrayIter(np.arange(16).reshape(8, 2), batch_size=4):
        with autograd.record():
            losses = [net(x) for x in gluon.utils.split_and_load(batch.data[0], contexts)]
        autograd.backward(losses)
        trainer.step(4)
    nd.waitall()
    return net.weight.data(contexts[-1])


@pytest.mark.parametrize("accelerator, has_cpu", [("gpu", True), ("gpu", False), ("tpu", True)])
def test_training_on_two_accelerators(accelerator, has_cpu):
    with simulation.posing_as(accelerator, has_cpu):
        weight = trained([gpu(i) for i in range(mx.context.num_gpus())])
        assert_on(gpu(1), weight, nd.array(weight.asjax()))
        assert (weight.as_in_context(cpu()) + 1).asnumpy().tolist() == [[-5.75, -7]]
        assert mx.runtime.Features().is_enabled("CUDA") == (accelerator == "gpu")


def test_without_a_cpu_back_end_a_call_that_needs_it_says_what_to_set():
    with simulation.posing_as("gpu", has_cpu=False), mx.execution("auto"):
        x = nd.ones((1024, 1024))
        for _ in range(150):  # which would make it hot
            y = -x
        assert y.asnumpy().max() == -1
        with pytest.raises(MXNetError, match="JAX_PLATFORMS=cuda,cpu"):
            x.asjax()
