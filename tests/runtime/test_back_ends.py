"""Which back end a call runs on, and when it moves."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, nd
from mxjax._core.cache import Cache
from mxjax._core.runtime import executable
from mxjax.base import MXNetError
from mxjax.gluon import nn


@pytest.fixture(autouse=True)
def _auto():
    with mx.execution("auto"):
        yield


def small_network():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dropout(0.5))
    net.add(nn.GlobalAvgPool2D(), nn.Dense(3))
    net.initialize()
    return net


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("optimizer", ["sgd", "adam", "lamb"])
def test_training_on_changing_shapes_compiles_nothing(compilations, hybridize, optimizer):
    with compilations() as seen:
        net = small_network()
        net.hybridize(hybridize)
        trainer = mx.gluon.Trainer(net.collect_params(), optimizer)
        for size in range(8, 13):
            with autograd.record():
                output = net(nd.random.normal(shape=(2, 3, size, size + 1)))
                loss = mx.gluon.loss.SoftmaxCELoss()(output, nd.array([0, 2]))
            loss.backward()
            trainer.step(2)
    assert seen == []
    assert np.abs(net[0].weight.grad().asnumpy()).sum() > 0


def test_indexing_and_rare_operators_compile_nothing(compilations):
    with compilations() as seen:
        for n in range(3, 8):
            x = nd.arange(n * 4).reshape(n, 4)
            x[1:, ::2] = x[[0], 1::2]
            x.attach_grad()
            with autograd.record():
                y = (
                    nd.arcsinh(x[::-1, 1]).sum()
                    + x[1].sum()
                    + (x.astype("int32") / 2).astype("float32").sum()
                )
            y.backward()
    assert seen == []
    np.testing.assert_allclose(x.grad[0].asnumpy(), [0, 0.5**0.5, 0, 0], rtol=1e-6)


def test_a_model_predicts_on_new_shapes_without_compiling_and_gives_jax_arrays(compilations):
    model = mx.load(mx.demo.PREFIX)
    with compilations() as seen:
        outputs = [model(np.ones((n, 1, 8, 8), "float32"))[0] for n in (1, 2, 3)]
    assert seen == []
    assert all(isinstance(x, jax.Array) for x in outputs)
    with mx.execution("compiled"):
        np.testing.assert_allclose(model(np.ones((3, 1, 8, 8), "float32"))[0], outputs[2], atol=1e-5)


def test_a_model_that_was_compiled_ahead_runs_in_xla_and_does_not_wait_again(compilations, monkeypatch):
    model = mx.load(mx.demo.PREFIX)
    with compilations() as ahead:
        model.compile({"data": (5, 1, 8, 8)})
    monkeypatch.delattr(executable.Executable, "_in_numpy")
    with compilations() as later:
        assert model(np.zeros((5, 1, 8, 8), "float32"))[0].shape == (5, 10)
    assert ahead and not later
    with pytest.raises(MXNetError, match="does not use an input called 'image'"):
        model.compile({"image": (5, 1, 8, 8)})


def first_compiled_call(compilations, call, limit):
    for count in range(1, limit):
        with compilations() as seen:
            call()
        if seen:
            return count
    return None


def test_a_large_call_moves_to_xla_after_a_number_of_calls_that_only_its_size_decides(compilations):
    counts = []
    for shape in (1001, 2000), (2000, 1001), (2000, 2002):
        x = nd.ones(shape)
        counts.append(first_compiled_call(compilations, lambda x=x: x + x, 1000))
    assert counts[0] == counts[1] > counts[2] > 1


def test_a_tiny_call_and_a_lookup_stay_in_numpy(compilations):
    x, table = nd.ones(8), nd.ones((100_000, 32))
    rows = nd.arange(4000)
    assert first_compiled_call(compilations, lambda: (x + x, table.take(rows)), 3000) is None


def test_a_call_that_numpy_runs_quicker_than_xla_stays_in_numpy(compilations):
    x = nd.ones((500, 2000))
    assert first_compiled_call(compilations, lambda: nd.all_finite(x), 400) is None


def test_a_hot_block_is_compiled_whole_and_keeps_its_results(compilations):
    net, x = small_network(), nd.random.normal(shape=(16, 3, 64, 64))
    net.hybridize()
    before = net(x).asnumpy()
    assert first_compiled_call(compilations, lambda: net(x), 2000) > 2
    with compilations() as later:
        after = net(x).asnumpy()
    assert later == []
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_the_scope_chooses_the_back_end_for_its_own_thread(compilations):
    x = nd.ones((3, 37))
    with compilations() as seen, mx.execution("compiled"), ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: mx.execution("interpreted")(nd.exp)(x)).result()
        assert seen == []
        nd.exp(x)
    assert seen == ["jit(exp)"]
    with pytest.raises(MXNetError, match="auto, compiled, interpreted"), mx.execution("fast"):
        pass


def test_the_environment_sets_the_default(monkeypatch):
    monkeypatch.setenv("MXJAX_EXECUTION", "compiled")
    program = "import mxjax as mx; print(type((mx.nd.ones(2) + 1).handle.read()).__module__)"
    assert "jax" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_a_seed_gives_the_first_releases_numbers(back_end):
    mx.random.seed(7)
    np.testing.assert_allclose(nd.random.uniform(shape=3).asnumpy(), [0.16972458, 0.43363011, 0.95894301])


def test_a_graph_draws_the_same_numbers_on_both_back_ends():
    x = mx.sym.Dropout(mx.sym.Dropout(mx.sym.var("x"))) + mx.sym.random.uniform(shape=(64,))
    executor, drawn = x.bind(mx.cpu(), [nd.ones(64)]), []
    for mode in "interpreted", "compiled":
        mx.random.seed(3)
        with mx.execution(mode):
            drawn.append([executor.forward(is_train)[0].asnumpy() for is_train in (True, False)])
    np.testing.assert_allclose(*drawn, rtol=1e-6)


def test_threads_that_meet_a_new_shape_together_compile_it_once(compilations):
    model, x = mx.load(mx.demo.PREFIX), np.ones((6, 1, 8, 8), "float32")

    def first_calls(batch, threads):
        call = mx.execution("compiled")(lambda _: (model(x[:batch]), nd.sin(nd.ones((batch, 41)))))
        with compilations() as seen, ThreadPoolExecutor(threads) as pool:
            list(pool.map(call, range(threads)))
        return len(seen)

    first_calls(4, 1)
    assert first_calls(5, 1) == first_calls(6, 8) > 0


def test_what_is_kept_for_each_shape_is_bounded(monkeypatch):
    monkeypatch.setattr(executable, "_variants", Cache(16))
    for n in range(1, 200):
        nd.ones(n) + 1
    assert 0 < len(executable._variants) + len(executable._variants._older) <= 32


def test_a_cache_keeps_what_is_in_use():
    cache, built = Cache(4), []
    for key in range(100):
        for wanted in "hot", key:
            cache.obtain(wanted, lambda wanted=wanted: built.append(wanted) or [wanted])
    assert built.count("hot") == 1


def test_the_profiler_shows_calls_in_numpy_and_what_was_compiled(tmp_path):
    mx.profiler.set_config(filename=str(tmp_path / "profile.json"), aggregate_stats=True)
    mx.profiler.set_state("run")
    nd.tanh(nd.ones(43))
    with mx.execution("compiled"):
        nd.cosh(nd.ones(43)).wait_to_read()
    mx.profiler.set_state("stop")
    times = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]
    mx.profiler.dump()
    assert list(times["compilation"]) == ["cosh"]
    assert times["operator"]["tanh"]["Count"] == 1


def test_thousands_of_parts_need_no_compiler_and_too_many_are_refused(compilations):
    with compilations() as seen:
        parts = nd.split(nd.arange(3000), 3000, axis=0)
        assert nd.concat(*parts[::-1], dim=0)[0].asscalar() == 2999
    assert seen == []
    with pytest.raises(MXNetError, match="limit of 100,000"):
        nd.concat(*[parts[0]] * 100_001, dim=0)
