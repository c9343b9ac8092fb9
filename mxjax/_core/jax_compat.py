"""All that depends on JAX's version, or on its experimental and extension modules."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.extend.core import Primitive, get_opaque_trace_state
from jax.interpreters import ad, batching, mlir

__all__ = ["Tracer"]

# Tracing

trace_state = get_opaque_trace_state
"""A token that is equal for code that runs under the very same transformation."""


def outside_traces() -> AbstractContextManager[Any]:
    """A scope whose code runs at once, even if its caller is being traced."""
    return jax.core.eval_context()


# Each eager call asks twice whether it is traced. The public token would cost it an eighth of its time.
_context: Any = getattr(sys.modules.get("jax._src.core"), "trace_ctx", None)
with outside_traces():
    _NO_TRACE, _EVAL_TRACE = trace_state(), getattr(_context, "trace", None)


def is_tracing() -> bool:
    """Whether the caller runs under `jax.jit`, `vmap`, `grad` or another transformation."""
    return trace_state() != _NO_TRACE if _EVAL_TRACE is None else _context.trace is not _EVAL_TRACE


def traced_scope(default: Any) -> Any:
    """A per-thread setting that is part of `jit`'s cache key: `with scope(x):` sets `scope.value`."""
    return jax.make_user_context(default)


def set_default(scope: Any, value: Any) -> None:
    """Change the value of a `traced_scope` in the threads that have not set their own."""
    scope._obj.set_global(value)


@jax.tree_util.register_static
class _Token:
    pass


scopes_token = jax.jit(lambda: _Token())
"""The same object for as long as the scopes that `jit` heeds, JAX's and ours, are the same."""


def traced_when_lowered(name: str, default: Callable[..., Any], **by_platform: Any) -> Callable[..., Any]:
    """An elementwise function of two floats, as one equation that has no derivative.

    Its code is traced only for the platform that compiles it, where `lax.platform_dependent` traces all.
    """
    primitive = Primitive(name)
    primitive.def_impl(functools.partial(jax.lax.platform_dependent, default=default, **by_platform))
    primitive.def_abstract_eval(lambda a, b: jax.make_jaxpr(jax.lax.div)(a, b).out_avals[0])
    batching.defbroadcasting(primitive)
    for platform, function in [(None, default), *by_platform.items()]:
        mlir.register_lowering(primitive, mlir.lower_fun(function, multiple_results=False), platform)
    return lambda a, b: primitive.bind(*(jax.lax.broadcast_to_rank(x, max(a.ndim, b.ndim)) for x in (a, b)))


def inner_equations(primitive: str, parameters: dict[str, Any]) -> Sequence[Any] | None:
    """The equations inside a `jit` or `custom_jvp` call, or a platform's default branch, or else None."""
    if traced := getattr(parameters.get("_prim"), "traced", None):  # under the upgrade flags
        return traced.jaxpr.eqns if hasattr(parameters["_prim"], "jvp_rule") else None
    if None in (platforms := parameters.get("branches_platforms") or ()):
        return parameters["branches"][platforms.index(None)].eqns
    name = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}.get(primitive)
    return name and parameters[name].eqns


def manual_axes() -> tuple[Any, ...]:
    """The mesh axes of the `jax.shard_map` or `jax.pmap` that the caller runs under."""
    return jax.sharding.get_abstract_mesh().manual_axes


def varying_axes(value: Any) -> frozenset[Any]:
    """The mesh axes along which an array, or one of this type, is marked as differing between devices."""
    return (value if isinstance(value, jax.core.ShapedArray) else jax.typeof(value)).manual_axis_type.varying


def transposable_primitive(name: str, evaluate: Callable[..., Any], transpose: Callable[..., Any]) -> Any:
    """A function of a tangent and an array of its type, which JAX takes as linear in the tangent.

    It is `evaluate(tangent, array)`, with the transpose `transpose(cotangent, array)`. Both are elementwise,
    and also get the call's keywords.
    """
    primitive = Primitive(name)

    def batched(arrays: Sequence[Any], axes: Sequence[Any], **keywords: Any) -> tuple[Any, int]:
        size = next(x.shape[axis] for x, axis in zip(arrays, axes) if axis is not None)
        moved = (
            jnp.broadcast_to(x, (size, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
            for x, axis in zip(arrays, axes)
        )
        return primitive.bind(*moved, **keywords), 0

    primitive.def_impl(evaluate)
    primitive.def_abstract_eval(lambda tangent, array, **keywords: tangent)
    mlir.register_lowering(primitive, mlir.lower_fun(evaluate, multiple_results=False))
    batching.primitive_batchers[primitive] = batched
    ad.primitive_jvps[primitive] = lambda primals, tangents, **keywords: jax.jvp(
        functools.partial(evaluate, **keywords), tuple(primals), tuple(map(ad.instantiate_zeros, tangents))
    )
    ad.primitive_transposes[primitive] = lambda cotangent, tangent, array, **keywords: (
        transpose(ad.instantiate_zeros(cotangent), array, **keywords),
        None,
    )
    return primitive.bind


# Pytrees

_TREE_MODULES = ("jax._src.tree_util", "jax._src.tree", "jax._src.flattree")
GRAD_MODULE = "jax._src.api"
"""The `tree_caller` that puts together the results of `jax.grad`, `jax.vjp` and `jax.jvp`."""
NNX_ATTRIBUTES_MODULE = "flax.nnx.pytreelib"
"""The `tree_caller` that looks for arrays in the attributes of a Flax module."""


def tree_caller(rule: Any) -> str:
    """From the frame of a pytree's own rule: the module that has called a function of `jax.tree`.

    It is JAX's own if the rule was reached in another way, as it is by a jitted call.
    """
    frame, name = rule.f_back, "jax."
    while frame is not None and frame.f_globals.get("__name__") in _TREE_MODULES:
        frame = frame.f_back
        name = frame.f_globals.get("__name__", "") if frame else ""
    return name


# Settings and the compiler


def x64_is_on() -> bool:
    return jax.enable_x64.value


def matmul_precision() -> str | None:
    """The user's `jax_default_matmul_precision`."""
    return jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]


@contextlib.contextmanager
def without_upgrades(*names: str) -> Iterator[None]:
    """A scope, or a decorator, in which these of JAX's upgrade flags are off, if this version has them."""
    flags = [getattr(sys.modules["jax._src.config"], name, None) for name in names]
    with contextlib.ExitStack() as scopes:
        for flag in flags:
            if flag is not None and flag.value:
                scopes.enter_context(flag(False))
        yield


classic_scan_and_remat = functools.partial(without_upgrades, "scan3", "remat3")
"""For code that JAX's next `scan` and `checkpoint` cannot run yet.

That `scan` ignores `reverse`, and has no gradient or `vmap`. That `checkpoint` has no transpose.
"""


def uses_next_scan() -> bool:
    """Whether `jax_scan3` is on. It then breaks functions that JAX expands late, such as `searchsorted`."""
    return getattr(jax.config, "jax_scan3", False)


def keeps_remat_barriers() -> bool:
    """Whether XLA's CPU back end orders its steps before it drops the barrier of a `jax.checkpoint`."""
    return jax.__version_info__ >= (0, 11, 1)


@functools.cache
def accepts_option(name: str, value: Any) -> bool:
    """Whether the installed XLA has this compiler option."""
    try:
        jax.jit(lambda x: x, compiler_options={name: value}).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


@functools.cache
def sharding_on(device: Any) -> Any:
    """The sharding of an array on one device. JAX's versions differ in how to construct it."""
    with outside_traces():
        return jax.device_put(np.float32(0), device).sharding


@functools.lru_cache(maxsize=256)
def is_one_cpu(sharding: Any) -> bool:
    return [device.platform for device in sharding.device_set] == ["cpu"]


def default_is_cpu() -> bool:
    """Whether JAX puts an array on the CPU when nothing names a device."""
    chosen = jax.default_device.value or jax.default_backend()
    return getattr(chosen, "platform", chosen) == "cpu"


_first_device = functools.cache(lambda: jax.local_devices()[0])


def default_device() -> Any:
    """Where JAX puts an array when nothing names a device. The user may have chosen a platform's name."""
    return jax.default_device.value or _first_device()


def may_use_cpu() -> bool:
    """Whether `JAX_PLATFORMS` leaves JAX its CPU back end."""
    return "cpu" in (jax.config.jax_platforms or "cpu").split(",")  # type: ignore[attr-defined]


def is_threefry(key: Any) -> bool:
    """Whether this is one typed key of JAX's default kind."""
    return isinstance(key, jax.Array) and not key.ndim and str(key.dtype) == "key<fry>"


def before_each_compilation(listener: Callable[[str], None]) -> None:
    """From now on, call `listener` with the name of each program that XLA is about to compile."""

    def on_start(event: str, value: Any, **details: Any) -> None:
        if event.endswith("backend_compile_duration"):
            listener(details["fun_name"])

    jax.monitoring.register_scalar_listener(on_start)


def has_started() -> bool:
    """Whether XLA has started its threads. Every public way to ask would start them."""
    return sys.modules["jax._src.xla_bridge"].backends_are_initialized()


# jax.experimental.sparse, which is imported on first use, for a quick start


def is_jax_sparse(value: Any) -> bool:
    module = sys.modules.get("jax.experimental.sparse")
    return module is not None and isinstance(value, module.BCOO | module.BCSR)


def bcoo_view(values: jax.Array, positions: Sequence[jax.Array], shape: Sequence[int]) -> Any:
    """A `BCOO` of values at sorted, unique positions. It ignores the positions that are out of range."""
    from jax.experimental.sparse import BCOO

    return BCOO((values, jnp.stack(positions, -1)), shape=shape, indices_sorted=True, unique_indices=True)


def bcsr_view(values: jax.Array, columns: jax.Array, indptr: jax.Array, shape: Sequence[int]) -> Any:
    """A `BCSR` of values in sorted, unique columns. It ignores those past the end of the last row."""
    from jax.experimental.sparse import BCSR

    return BCSR((values, columns, indptr), shape=shape, indices_sorted=True, unique_indices=True)


def bcoo_dot(matrix: Any, axis: int, dense: jax.Array) -> Any:
    """Contract one axis of a `BCOO` with the first axis of `dense`."""
    from jax.experimental.sparse import bcoo_dot_general

    return bcoo_dot_general(matrix, dense, dimension_numbers=(((axis,), (0,)), ((), ())))


# Jaxprs, for the NumPy back end


def is_jaxpr(value: Any) -> bool:
    return hasattr(value, "eqns")


def is_literal(atom: Any) -> bool:
    return hasattr(atom, "val")


def jaxpr_parts(jaxpr: Any) -> tuple[Sequence[Any], Sequence[Any], Sequence[Any], Sequence[Any]]:
    """A jaxpr's variables for constants and then arguments, its constants, its equations and its results."""
    inner = getattr(jaxpr, "jaxpr", jaxpr)
    return [*inner.constvars, *inner.invars], getattr(jaxpr, "consts", ()), inner.eqns, inner.outvars


def called_jaxpr(equation: Any) -> tuple[Any, Sequence[Any]] | None:
    """For an equation that only stands for a jaxpr: that jaxpr, and its arguments."""
    name, parameters, arguments = equation.primitive.name, equation.params, equation.invars
    if name in ("jit", "remat2"):
        return parameters["jaxpr"], arguments
    if name in ("custom_jvp_call", "custom_vjp_call", "closed_call", "eval_jaxpr"):
        return parameters["call_jaxpr"], arguments
    if name == "custom_linear_solve":
        counts = parameters["const_lengths"]
        start = counts.matvec + counts.vecmat
        return parameters["jaxprs"].solve, [*arguments[start:][: counts.solve], *arguments[sum(counts) :]]
    if name == "cond" and None in (platforms := parameters.get("branches_platforms") or ()):
        return parameters["branches"][platforms.index(None)], arguments[1:]
    if function := _decomposition(equation.primitive, parameters):
        return jax.make_jaxpr(function)(*(atom.aval for atom in arguments)), arguments
    return None


def _decomposition(primitive: Any, parameters: dict[str, Any]) -> Any:
    """The function of simpler primitives that JAX lowers this one to, if this version has it by that name."""
    name = primitive.name
    if name == "call_hi_primitive":
        function = primitive.to_lojax
    elif name.startswith("bcoo_"):
        function = getattr(sys.modules["jax.experimental.sparse.bcoo"], f"_{name}_impl", None)
    elif name in ("random_gamma", "random_poisson"):
        private, stem = vars(sys.modules[jax.random.gamma.__module__]), name.removeprefix("random")
        function = private.get(f"{stem}_impl_local") or private.get(f"{stem}_impl")
        parameters = {key: value for key, value in parameters.items() if key != "out_sharding"}
        parameters |= {"use_vmap": True} if name == "random_gamma" else {}
    else:
        return None
    return function and functools.partial(function, **parameters)


def equation_parameters(equation: Any) -> dict[str, Any]:
    """An equation's parameters, under the names that JAX 0.10 gives them."""
    parameters = equation.params
    if "ft_in" in parameters:
        constants, carry, _ = parameters["ft_in"].update(equation.invars).unpack()
        rest = {name: value for name, value in parameters.items() if name not in ("ft_in", "ft_out")}
        return {**rest, "num_consts": len(list(constants)), "num_carry": len(list(carry))}
    return parameters


def forget_traces() -> None:
    """Empty the cache in which JAX keeps a jaxpr for every function and shape. Compiled programs stay."""
    trace = getattr(sys.modules.get("jax._src.interpreters.partial_eval"), "trace_to_jaxpr", None)
    getattr(trace, "cache_clear", lambda: None)()


def is_default_key(dtype: Any) -> bool:
    """Whether keys of this dtype use partitionable Threefry."""
    return str(dtype) == "key<fry>" and jax.config.jax_threefry_partitionable  # type: ignore[attr-defined]


class SizeScope(jax.export.SymbolicScope):
    """A scope of symbolic sizes that, inside `with scope:`, decides the comparisons with them itself.

    Later and in other threads it must not: JAX's caches keep the sizes, and compare them with other calls'.
    """

    thread: int | None = None

    def __enter__(self) -> None:
        _defer_to_scopes()
        self.thread = threading.get_ident()

    def __exit__(self, *exception: object) -> None:
        self.thread = None

    def compare(self, left: Any, relation: str, right: Any) -> bool:
        raise NotImplementedError


@functools.cache
def _defer_to_scopes() -> None:
    """Let a `SizeScope` answer for its sizes. JAX has no hook for that. Other scopes' sizes act as before."""
    size_class: Any = type(jax.export.symbolic_shape("n")[0])

    def defer(name: str, answer: Any) -> None:
        original = getattr(size_class, name, lambda size: True)

        def method(size: Any, *others: Any) -> Any:
            decides = isinstance(size.scope, SizeScope) and size.scope.thread == threading.get_ident()
            result = answer(size, *others) if decides else None
            return original(size, *others) if result is None else result

        setattr(size_class, name, method)

    def compare(relation: str, size: Any, other: Any) -> bool | None:
        is_size = other.scope is size.scope if type(other) is size_class else isinstance(other, _REALS)
        return size.scope.compare(size, relation, other) if is_size else None

    def refuse(kinds: Any, size: Any, other: Any) -> None:
        # JAX would compute in 32 bits what Python or NumPy computes in 64 for a concrete size.
        if isinstance(other, kinds):
            raise jax.errors.InconclusiveDimensionOperation(f"the size {size} takes only integer arithmetic")

    for name, relation in {"eq": "==", "ge": ">=", "le": "<=", "gt": ">", "lt": "<"}.items():
        defer(f"__{name}__", functools.partial(compare, relation))
    defer("__bool__", lambda size: size != 0)
    for name in ("max", "rmax"):
        defer(name, lambda size, other: size if size >= other else other)
    for name in ("min", "rmin"):
        defer(name, lambda size, other: size if size <= other else other)
    for name in ("add", "sub", "mul", "floordiv", "mod", "pow", "truediv"):
        kinds: Any = (*_REALS, size_class) if name == "truediv" else (float, np.floating)
        kinds += (np.ndarray,)
        defer(f"__{name}__", functools.partial(refuse, kinds))
        defer(f"__r{name}__", functools.partial(refuse, kinds))


_REALS = (int, float, np.integer, np.floating)
