"""What `Interpreter` promises: few traces, the same bits after any history, and no work for XLA."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.interpreter import Interpreter, specialization
from mxjax._core.sparse.arrays import CSR
from tests.interpreter.agreement import assert_close, call, interpret, normal, with_gradient


class Counted(Interpreter):
    """An interpreter of a function without extras, which counts its traces."""

    def __init__(self, function):
        self.traces = 0

        def counted(_, *values):
            self.traces += 1
            return function(*values)

        super().__init__(counted)


def assert_history_is_invisible(function, arguments):
    """Each call gives the bits of a first call. Returns the number of traces."""
    interpreter = Counted(function)
    for values in arguments:
        got, want = call(interpreter, *values), interpret(function, *values)
        assert_close(got, want)
        assert [x.tobytes() for x in jax.tree.leaves(got)] == [x.tobytes() for x in jax.tree.leaves(want)]
    return interpreter.traces


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.softmax(x, axis=0),
        lambda x: ops.mean(x, axis=0),
        lambda x: ops.dot(x, x, transpose_b=True),
        lambda x: ops.reshape(x, shape=(-1, 2)),
        lambda x: ops.slice_axis(x, axis=0, begin=1, end=-1),
        lambda x: ops.take(x, x[:, 0] * 9, mode="wrap"),
        lambda x: ops.sort(x, axis=0),
        lambda x: lax.scan(lambda total, row: (total + row, total * row), x[0], x)[1],
    ],
)
def test_a_growing_axis_is_traced_twice(function):
    assert assert_history_is_invisible(with_gradient(function), [[normal(n, 4)] for n in (7, 8, 9, 30)]) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x + 1 if x.shape[0] == 6 else x,
        lambda x, y: x + 1 if x.shape[0] > 4 else x,
        lambda x, y: x + 1 if x.shape[0] % 2 else x,
        lambda x, y: x + 1 if x.shape == y.shape else x,
        lambda x, y: x + 1 if x.shape[0] in (x.shape[1], 9) else x,
        lambda x, y: x[:5].sum(0) + x[-4:].sum(0),
        lambda x, y: x * (0.1 / (x.shape[0] + 7) * 3),
        lambda x, y: x * len(x),
    ],
)
def test_a_branch_on_sizes_goes_as_it_would_for_concrete_ones(function):
    sizes = [(2, 2), (4, 4), (5, 7), (6, 6), (3, 4), (9, 2), (1, 1), (0, 5), (8, 8), (7, 5)]
    assert_history_is_invisible(function, [[normal(n, 3), normal(m, 3)] for n, m in sizes])


def test_a_derived_size_of_one_broadcasts():
    def function(x):
        return x[2:] * 2 + jnp.ones((x.shape[0], 1)) if x.shape[0] == 3 else x

    assert_history_is_invisible(function, [[normal(n, 2)] for n in (4, 3, 5, 3)])


def test_a_symbolic_trace_that_failed_is_not_tried_again():
    assert assert_history_is_invisible(lambda x: x * len(x), [[normal(n)] for n in range(2, 8)]) == 6 + 1


def test_a_bad_shape_raises_its_own_error_and_costs_later_calls_nothing():
    interpreter = Counted(lambda x: ops.reshape(x, shape=(-1, 2)))
    for length in (4, 6):
        call(interpreter, normal(length))
    with pytest.raises(MXNetError, match=r"float32\[7\]"):
        call(interpreter, normal(7))
    traces = interpreter.traces
    assert call(interpreter, normal(8)).shape == (4, 2)
    assert interpreter.traces == traces


def test_other_symbolic_sizes_stay_undecided():
    assert_history_is_invisible(jnp.sin, [[normal(2)], [normal(3)]])
    (size,) = jax.export.symbolic_shape("n")
    assert size != 3
    with pytest.raises(jax.errors.InconclusiveDimensionOperation):
        bool(size > 3)


def test_what_is_kept_is_bounded():
    interpreter = Counted(lambda x: x + next(n for n in range(99) if n == x.shape[0]))
    for length in range(2, specialization.MAX_PROGRAMS + 9):
        np.testing.assert_array_equal(call(interpreter, np.zeros(length, "int32")), length)
    (family,) = interpreter._families.values()
    assert len(family.programs) <= specialization.MAX_PROGRAMS


def test_jax_does_not_keep_every_trace(monkeypatch):
    from jax._src.interpreters.partial_eval import trace_to_jaxpr

    monkeypatch.setattr(specialization, "MAX_TRACES", 2)
    for length in range(101, 121):
        interpret(jnp.sin, normal(length))
    assert trace_to_jaxpr.cache_info().currsize < 10


def test_threads_share_an_interpreter():
    interpreter = Counted(lambda x: x[::2].sum())
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: call(interpreter, np.ones(n, "int32")), range(200)))
    assert found == [(n + 1) // 2 for n in range(200)]


def test_extras_are_weakly_typed_and_not_baked_in():
    def function(extras, x):
        return {"y": x * extras["scale"] + extras["rest"][0], "none": None, "flag": extras["rest"][1]}

    x = normal(3, dtype="float16")
    run = Interpreter(function).specialize({"scale": 1.0, "rest": (1, False, None)}, [x])
    extras = {"scale": 0.3, "rest": (5, True, None)}
    assert_close(run(extras, x), jax.jit(function)(extras, x))


def test_a_sparse_result_gets_each_call_s_shape():
    interpreter = Counted(lambda x: ops.cast_storage(x, stype="csr"))
    for rows in (2, 3, 4):
        result = call(interpreter, normal(rows, 5))
        assert isinstance(result, CSR)
        assert [type(length) for length in result.shape] == [int, int]
        np.testing.assert_array_equal(interpret(lambda x: x.todense(), result), normal(rows, 5))


@pytest.mark.parametrize("length", [3, 5000])
def test_results_are_the_caller_s_to_change(length):
    table = np.arange(length, dtype="float32")

    def function(_, x):
        y = x + 1
        return (
            y,
            y,
            y[::-1],
            jnp.asarray(table),
            jnp.zeros(length),
            lax.cond(x[0] > 0, lambda: table, lambda: y),
        )

    x = np.ones(length, "float32")
    run = Interpreter(function).specialize(None, [x])
    for _ in range(2):
        for result, want in zip(run(None, x), [2, 2, 2, np.arange(length), 0, np.arange(length)]):
            np.testing.assert_array_equal(result, want)
            result[...] = -1


def test_a_temporary_is_not_reused_while_a_view_of_it_lives():
    def function(x):
        y = x + 1
        turned, row = y.T, y[0]
        return jnp.exp(y) + turned, lax.dynamic_update_slice(y, y[:2, ::-1], (1, 0)), row

    assert_close(interpret(function, normal(3, 3)), jax.jit(function)(normal(3, 3)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: lax.reduce(x, 1.0, lambda a, b: a * b + 1, (0,)),
        lambda x: x.astype(jnp.float8_e4m3fn),
        lambda x: x.at[jnp.array([0, 1])].apply(jnp.sin),
        lambda x: jax.debug.print("{}", x),
        lambda x: jax.random.key(x[0].astype("int32")),
        lambda x: jax.random.uniform(jax.random.key(0, impl="rbg")),
    ],
)
def test_what_numpy_lacks_is_declined(function):
    interpreter = Counted(function)
    assert [interpreter.specialize(None, [normal(n)]) for n in (2, 3)] == [None, None]


def test_dead_code_need_not_be_supported():
    assert_close(interpret(lambda x: (x.astype(jnp.float8_e4m3fn), -x)[1], normal(2)), -normal(2))


def test_nothing_is_compiled():
    events = []

    def listen(event, duration, **_):
        events.append(event)

    def function(x):
        key = jax.random.key(1)
        return ops.dropout(ops.softmax(x) * jnp.sqrt(jnp.arange(11.0))[None], p=0.5, key=key, training=True)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        assert_history_is_invisible(with_gradient(function), [[normal(n, 11)] for n in (13, 17)])
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert {event.rpartition("/")[2] for event in events} == {"jaxpr_trace_duration"}
