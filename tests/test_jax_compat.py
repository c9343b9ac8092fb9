"""What mxjax takes from JAX beyond its stable API. A new version of JAX should fail here first."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src import config

from mxjax import ops
from mxjax._core import jax_compat

VECTOR = np.float32([1, 2, 3])
TRANSFORMATIONS = {
    "jit": lambda f: jax.jit(f)(1.0),
    "grad": lambda f: jax.grad(f)(1.0),
    "vmap": lambda f: jax.vmap(f)(VECTOR),
    "eval_shape": lambda f: jax.eval_shape(f, 1.0),
    "map": jax_compat.classic_scan_and_remat()(lambda f: lax.map(f, VECTOR)),
}
under_each_transformation = pytest.mark.parametrize("name", TRANSFORMATIONS)


def seen_under(name, probe):
    seen = []
    TRANSFORMATIONS[name](lambda x: seen.append(probe(x)) or x)
    return seen[0]


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def equation_of(function, *arguments):
    return jax.make_jaxpr(function)(*arguments).eqns[-1]


# Tracing


@under_each_transformation
def test_tracing_is_seen_under_a_transformation_and_only_in_its_thread(name):
    assert seen_under(name, lambda x: jax_compat.is_tracing() and isinstance(x, jax_compat.Tracer))
    assert not seen_under(name, lambda _: in_another_thread(jax_compat.is_tracing))
    assert not jax_compat.is_tracing()


@under_each_transformation
def test_code_outside_traces_runs_at_once(name):
    def probe(_):
        with jax_compat.outside_traces():
            return jax_compat.is_tracing(), float(jnp.sum(VECTOR))

    assert seen_under(name, probe) == (False, 6)


def test_a_trace_state_is_equal_only_under_the_same_transformation():
    def probe(_):
        before, inner = jax_compat.trace_state(), seen_under("jit", lambda _: jax_compat.trace_state())
        return before == jax_compat.trace_state(), before == inner

    assert seen_under("jit", probe) == (True, False)


def test_importing_under_a_trace_does_not_take_that_trace_for_none():
    program = """
import jax
@jax.jit
def first():
    from mxjax._core.jax_compat import is_tracing
    print(is_tracing())
first()
from mxjax._core.jax_compat import is_tracing
print(is_tracing())
"""
    assert output_of(program) == ["True", "False"]


def test_a_traced_scope_is_per_thread_and_part_of_jits_key():
    scope = jax_compat.traced_scope(1)
    read = jax.jit(lambda: scope.value)
    assert read() == 1
    with scope(2):
        assert (read(), in_another_thread(lambda: scope.value)) == (2, 1)
    assert read() == 1


def test_the_scopes_token_changes_with_each_scope_and_comes_back():
    scopes = [jax_compat.traced_scope(1)(2), jax.enable_x64(True), jax.default_matmul_precision("bfloat16")]
    usual = jax_compat.scopes_token()
    for scope in scopes:
        with scope:
            assert jax_compat.scopes_token() is jax_compat.scopes_token() is not usual
        assert jax_compat.scopes_token() is usual


@pytest.mark.parametrize("wrap", [jax.jit, jax.custom_jvp])
def test_inner_equations_look_into_a_call(wrap):
    function = wrap(lambda x: lax.cos(lax.sin(x)))
    if wrap is jax.custom_jvp:
        function.defjvps(lambda tangent, *_: tangent)
    call = equation_of(function, VECTOR)
    inner = jax_compat.inner_equations(call.primitive.name, call.params)
    assert [x.primitive.name for x in inner] == ["sin", "cos"]
    assert jax_compat.inner_equations("sin", inner[0].params) is None


# Settings and the compiler


def test_loops_and_checkpoints_work_under_jaxs_upgrade_flags():
    def loss(x):
        pooled = ops.pooling(x.reshape(1, 1, 2, 2), kernel=(2, 2), pool_type="max")
        return pooled.sum() + ops.foreach(lambda row, total: (row, total * row), x, 1.0)[1]

    with config.scan3(True), config.remat3(True):
        assert jax.grad(loss)(jnp.arange(1.0, 5)).tolist() == [24, 12, 8, 7]
        assert config.scan3.value and config.remat3.value


def test_the_users_settings_are_read_from_their_scopes():
    assert (jax_compat.x64_is_on(), jax_compat.matmul_precision()) == (False, None)
    with jax.enable_x64(True), jax.default_matmul_precision("bfloat16"):
        assert (jax_compat.x64_is_on(), jax_compat.matmul_precision()) == (True, "bfloat16")


@pytest.mark.parametrize(("version", "keeps"), [((0, 10, 2), False), ((0, 11, 0), False), ((0, 11, 1), True)])
def test_remat_barriers_are_kept_from_one_version_on(version, keeps, monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", version)
    assert jax_compat.keeps_remat_barriers() == keeps


def test_a_compiler_option_is_accepted_only_if_xla_has_it():
    assert jax_compat.accepts_option("xla_cpu_prefer_vector_width", 512)
    assert not jax_compat.accepts_option("xla_cpu_no_such_option", True)


def test_a_devices_sharding_is_that_of_its_arrays_even_under_a_trace():
    device = jax.devices("cpu")[2]
    jax_compat.sharding_on.cache_clear()
    assert (
        seen_under("jit", lambda _: jax_compat.sharding_on(device)) == jax.device_put(VECTOR, device).sharding
    )


def test_an_array_is_on_one_cpu_unless_it_is_spread():
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:3], "batch")
    assert jax_compat.is_one_cpu(jax.device_put(VECTOR, jax.devices("cpu")[1]).sharding)
    assert not jax_compat.is_one_cpu(jax.NamedSharding(mesh, jax.P("batch")))


@pytest.mark.parametrize("device", ["cpu", jax.devices("cpu")[1]], ids=["platform", "device"])
def test_the_default_device_may_be_a_device_or_a_platforms_name(device):
    with jax.default_device(device):
        assert jax_compat.default_is_cpu()


def test_threefry_keys_are_told_from_others():
    threefry, other = jax.random.key(0), jax.random.key(0, impl="rbg")
    assert (jax_compat.is_threefry(threefry), jax_compat.is_threefry(other)) == (True, False)
    assert (jax_compat.is_default_key(threefry.dtype), jax_compat.is_default_key(other.dtype)) == (
        True,
        False,
    )
    with jax.threefry_partitionable(False):
        assert not jax_compat.is_default_key(threefry.dtype)


def test_importing_starts_no_back_end_and_leaves_out_the_sparse_module():
    program = """
import sys, jax
from mxjax._core import jax_compat
print(jax_compat.has_started(), jax_compat.is_jax_sparse(1), "jax.experimental.sparse" in sys.modules)
jax.numpy.ones(1)
print(jax_compat.has_started())
"""
    assert output_of(program) == ["False", "False", "False", "True"]


# jax.experimental.sparse


def sparse_matrix(values):
    """[[0, a, 0], [b, 0, 0]]. The third value lies out of range."""
    return jax_compat.bcoo_view(values, [jnp.int32([0, 1, 2]), jnp.int32([1, 0, 3])], (2, 3))


def test_a_bcoo_view_ignores_positions_out_of_range():
    matrix = sparse_matrix(VECTOR)
    assert jax_compat.is_jax_sparse(matrix) and not jax_compat.is_jax_sparse(VECTOR)
    np.testing.assert_array_equal(matrix.todense(), [[0, 1, 0], [2, 0, 0]])


def test_a_bcoo_product_contracts_either_axis():
    np.testing.assert_array_equal(jax_compat.bcoo_dot(sparse_matrix(VECTOR), 1, 10 * VECTOR), [20, 20])
    np.testing.assert_array_equal(jax_compat.bcoo_dot(sparse_matrix(VECTOR), 0, VECTOR[1:]), [6, 2, 0])


# Jaxprs


def evaluate(jaxpr, arguments, opened):
    """Run a jaxpr through `jax_compat`'s view of it, and add the names of the calls inside to `opened`."""
    variables, constants, equations, results = jax_compat.jaxpr_parts(jaxpr)
    values = dict(zip(variables, [*constants, *arguments], strict=True))

    def read(atoms):
        return [atom.val if jax_compat.is_literal(atom) else values[atom] for atom in atoms]

    for equation in equations:
        primitive = equation.primitive
        if call := jax_compat.called_jaxpr(equation):
            assert jax_compat.is_jaxpr(call[0])
            opened.append(primitive.name)
            outputs = evaluate(call[0], read(call[1]), opened)
        else:
            outputs = primitive.bind(*read(equation.invars), **equation.params)
            outputs = outputs if primitive.multiple_results else [outputs]
        values.update(zip(equation.outvars, outputs, strict=True))
    return read(results)


with_vjp = jax.custom_vjp(lambda x: 2 * x)
with_vjp.defvjp(lambda x: (2 * x, None), lambda _, cotangent: (cotangent,))

CALLS = {
    "jit": jax.jit(lambda x: x * VECTOR + 1),
    "checkpoint": jax.checkpoint(lambda x: x * VECTOR),
    "custom_jvp": jax.nn.relu,
    "custom_vjp": with_vjp,
    "solve": lambda x: lax.custom_linear_solve(lambda y: y * x, x + 1, lambda _, y: y / x, symmetric=True),
    "platform": lambda x: lax.platform_dependent(x, tpu=lax.cos, default=lax.sin),
    "bcoo": lambda x: jax_compat.bcoo_dot(sparse_matrix(x), 1, x),
    "gamma": lambda x: jax.random.gamma(jax.random.key(0), x),
    "poisson": lambda x: jax.random.poisson(jax.random.key(0), x),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_equation_that_stands_for_a_jaxpr_gives_its_result_through_it(name):
    opened = []
    (result,) = evaluate(jax.make_jaxpr(CALLS[name])(VECTOR), [VECTOR], opened)
    np.testing.assert_allclose(result, CALLS[name](VECTOR), rtol=1e-6)
    assert opened
    if name in ("bcoo", "gamma"):
        assert any(name in primitive or primitive == "call_hi_primitive" for primitive in opened)


def test_a_plain_equation_and_a_true_branch_stand_for_no_jaxpr():
    branch = equation_of(lambda x: lax.cond(x > 0, lax.sin, lax.cos, x), 1.0)
    assert jax_compat.called_jaxpr(branch) is None
    assert jax_compat.called_jaxpr(equation_of(lax.sin, 1.0)) is None
    assert all(map(jax_compat.is_jaxpr, branch.params["branches"])) and not jax_compat.is_jaxpr(branch)


@jax_compat.classic_scan_and_remat()
def test_a_scans_parameters_count_its_constants_and_its_carry():
    def scan(factor, xs):
        return lax.scan(lambda carry, x: ((carry[0] * factor, carry[1] + x), x), (1.0, 0.0), xs)

    parameters = jax_compat.equation_parameters(equation_of(scan, 2.0, VECTOR))
    assert (parameters["num_consts"], parameters["num_carry"], parameters["length"]) == (1, 2, 3)


def test_forgetting_traces_keeps_compiled_programs():
    traces = []

    def function(x):
        traces.append(x.shape)
        return x

    compiled = jax.jit(function)
    for _ in range(2):
        compiled(VECTOR)
        jax.make_jaxpr(function)(VECTOR[:2])
    assert traces == [(3,), (2,)]
    jax_compat.forget_traces()
    compiled(VECTOR)
    jax.make_jaxpr(function)(VECTOR[:2])
    assert traces == [(3,), (2,), (2,)]


class Agreeing(jax_compat.SizeScope):
    def compare(self, left, relation, right):
        self.asked = (str(left), relation, right)
        return True


def test_a_size_scope_decides_comparisons_only_inside_and_in_its_thread():
    scope = Agreeing()
    (size,), (foreign,) = jax.export.symbolic_shape("n", scope=scope), jax.export.symbolic_shape("n")
    undecided = pytest.raises(jax.errors.InconclusiveDimensionOperation)
    with scope:
        assert size > 5 and scope.asked == ("n", ">", 5)
        assert size == 3 and scope.asked == ("n", "==", 3)
        for compare in (lambda: foreign > 5, lambda: in_another_thread(lambda: size > 5), lambda: size * 0.5):
            with undecided:
                compare()
    with undecided:
        assert size > 5


def test_a_listener_can_stop_a_compilation():
    program = """
import jax
from mxjax._core import jax_compat
jax_compat.before_each_compilation(exit)
jax.jit(lambda x: x + 1)(1)
"""
    assert "lambda" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
