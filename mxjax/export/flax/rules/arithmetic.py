"""Arithmetic on elements, reductions and products."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from mxjax import ops
from mxjax._core.graph.nodes import Entry
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import OPERATORS
from mxjax.export.flax.builder import Builder, Rule, Tensor, dtype_code, fields, number, rule
from mxjax.export.flax.program import Role
from mxjax.export.flax.rules.layers import keywords
from mxjax.ops.reductions import reduced_axes

_SAME_IN_NUMPY = (
    "sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan degrees radians sinh cosh "
    "tanh arcsinh arccosh arctanh ceil floor trunc square reciprocal"
)
_UNARY = {
    **{f"{name} _npi_{name}": f"jnp.{name}({{0}})" for name in _SAME_IN_NUMPY.split()},
    "abs _npi_absolute": "jnp.abs({0})",
    "fix _npi_fix": "jnp.trunc({0})",
    "negative _npi_negative": "-{0}",
    "sign _npi_sign": "jnp.sign(jnp.nan_to_num({0}))",
    "round": "jax.lax.round({0})",
    "rsqrt": "jax.lax.rsqrt({0})",
    "rcbrt": "1 / jnp.cbrt({0})",
    "erf": "jax.lax.erf({0})",
    "erfinv": "jax.lax.erf_inv({0})",
    "gammaln": "jax.lax.lgamma({0})",
    "relu _npx_relu": "nnx.relu({0})",
    "sigmoid _npx_sigmoid": "nnx.sigmoid({0})",
    "softsign": "nnx.soft_sign({0})",
    "BlockGrad": "jax.lax.stop_gradient({0})",
    "LogisticRegressionOutput": "nnx.sigmoid({0})",
}
_ACTIVATIONS = {"relu": "relu", "sigmoid": "sigmoid", "softrelu": "softplus", "softsign": "soft_sign"}

# By MXNet's classic name and NumPy's: the template, and whether it holds for integers.
_BINARY = {
    "add plus": ("{0} + {1}", True),
    "sub minus subtract": ("{0} - {1}", True),
    "mul multiply": ("{0} * {1}", True),
    "div true_divide": ("{0} / {1}", False),
    "mod": ("jnp.where({1} == 0, 0, {0} % {1})", True),
    "power": ("{0} ** {1}", False),
    "maximum": ("jnp.maximum({0}, {1})", True),
    "minimum": ("jnp.minimum({0}, {1})", True),
    "hypot": ("jnp.hypot({0}, {1})", False),
    "arctan2": ("jnp.arctan2({0}, {1})", False),
}
_COMPARISONS = {
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "lesser less": "{0} < {1}",
    "lesser_equal less_equal": "{0} <= {1}",
    "logical_and": "jnp.logical_and({0}, {1})",
    "logical_or": "jnp.logical_or({0}, {1})",
    "logical_xor": "jnp.logical_xor({0}, {1})",
}


def _each(b: Builder, template: str, *inputs: Tensor, role: Role = "", **constants: Any) -> Tensor:
    operands, last = b.alike(*inputs)
    return b.emit(template, *operands, last=last, role=role, **constants)


def _as_output(b: Builder, truth: Tensor) -> Tensor:
    """MXNet's classic comparisons give 0 or 1 in the dtype of their inputs."""
    if b.dtype == "bool":
        return truth
    return b.emit(f"{{}}.astype({dtype_code(b.dtype).text})", truth, last=truth.last)


def _unary(template: str, b: Builder, s: Settings, x: Tensor, *label: Tensor) -> Tensor | None:
    is_activation = template.startswith(("nnx.", "jnp.tanh"))
    return _each(b, template, x, role="follower" if is_activation else "") if x.is_float else None


def _binary(template: str, integers: bool, b: Builder, s: Settings, x: Tensor, y: Tensor) -> Tensor | None:
    if not x.dtype == y.dtype == b.dtype != "bool":
        return None
    if template == "{0} / {1}" and not x.is_float:
        operands = "{}, {}" if x.rank == y.rank else "*jnp.broadcast_arrays({}, {})"
        return _each(b, f"jax.lax.div({operands})", x, y)
    role: Role = "add" if template == "{0} + {1}" else ""
    return _each(b, template, x, y, role=role) if x.is_float or integers else None


def _scalar(s: Settings, x: Tensor) -> float | None:
    """The scalar, if JAX takes it as MXNet does."""
    value = number(s["scalar"], x.dtype)
    return value if x.is_float or (x.dtype in ("int32", "int64") and isinstance(value, int)) else None


def _with_scalar(
    template: str, integers: bool, reverse: bool, b: Builder, s: Settings, x: Tensor
) -> Tensor | None:
    scalar = _scalar(s, x)
    if scalar is None or x.dtype != b.dtype or not (x.is_float or integers):
        return None
    if "%" in template and scalar and not reverse:
        template = "{0} % {1}"
    if template == "{0} + {1}" and scalar < 0:
        template, scalar = "{0} - {1}", -scalar
    operands = ("{scalar}", "{0}") if reverse else ("{0}", "{scalar}")
    return _each(b, template.format(*operands), x, scalar=scalar)


def _compare(template: str, b: Builder, s: Settings, x: Tensor, y: Tensor | None = None) -> Tensor | None:
    if y:
        return _as_output(b, _each(b, template, x, y)) if x.dtype == y.dtype else None
    if (scalar := _scalar(s, x)) is None or scalar != scalar:
        return None
    return _as_output(b, _each(b, template.format("{0}", "{scalar}"), x, scalar=scalar))


def _register(names: str, forms: str, function: Callable[..., Any], *arguments: Any) -> None:
    """Give the rule to each operator that exists among the spellings of `names`."""
    spellings = (form.format(name) for name in names.split() for form in forms.split())
    short: Rule = functools.partial(function, *arguments)
    rule(" ".join(name for name in spellings if name in OPERATORS))(short)


_OF_ARRAYS, _OF_SCALAR = "_{} elemwise_{} broadcast_{} _npi_{}", "_{}_scalar _npi_{}_scalar"
for _names, _template in _UNARY.items():
    _register(_names, "{}", _unary, _template)
for _names, _facts in _BINARY.items():
    _register(_names, _OF_ARRAYS, _binary, *_facts)
    _register(_names, _OF_SCALAR, _with_scalar, *_facts, False)
    _register(_names, "_r{}_scalar _npi_r{}_scalar", _with_scalar, *_facts, True)
for _names, _template in _COMPARISONS.items():
    _register(_names, f"{_OF_ARRAYS} {_OF_SCALAR}", _compare, _template)


@rule("logical_not _npi_logical_not")
def _logical_not(b: Builder, s: Settings, x: Tensor) -> Tensor:
    return _as_output(b, _each(b, "{} == 0", x))


@rule("Activation")
def _activation(b: Builder, s: Settings, x: Tensor) -> Tensor:
    name = _ACTIVATIONS.get(s["act_type"])
    return _each(b, f"nnx.{name}({{}})" if name else "jnp.tanh({})", x, role="follower")


@rule("clip")
def _clip(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    low, high = number(s["a_min"], x.dtype), number(s["a_max"], x.dtype)
    if not x.is_float or not low <= high:
        return None
    if (low, high) == (0, 6):
        return _each(b, "jax.nn.relu6({})", x, role="follower")
    return _each(b, "jnp.clip({}, {low}, {high})", x, role="follower", low=low, high=high)


@rule("hard_sigmoid")
def _hard_sigmoid(b: Builder, s: Settings, x: Tensor) -> Tensor:
    line: dict[str, Any] = {name: number(s[name], x.dtype) for name in ("alpha", "beta")}
    return _each(b, "jnp.clip({alpha} * {} + {beta}, 0, 1)", x, role="follower", **line)


@rule("_contrib_div_sqrt_dim")
def _div_sqrt_dim(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    return _each(b, f"{{0}} / {{0}}.shape[{x.axis(-1)}] ** 0.5", x) if x.is_float else None


@rule("add_n")
def _add_n(b: Builder, s: Settings, *inputs: Tensor) -> Tensor | None:
    template = " + ".join(["{}"] * len(inputs)) if len(inputs) < 4 else f"sum([{fields(len(inputs))}])"
    return _each(b, template, *inputs, role="add") if b.dtype != "bool" else None


@rule("_copy _copyto _np_copy _identity_with_attr_like_rhs")
@rule("LinearRegressionOutput MAERegressionOutput SVMOutput MakeLoss make_loss")
def _identity(b: Builder, s: Settings, x: Tensor, *unused: Tensor) -> Tensor:
    """A loss head is its prediction. The loss is for the code that trains to state."""
    return x


@rule("Cast amp_cast")
def _cast(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if x.dtype == b.dtype:
        return x
    if x.is_float and b.dtype in ("int8", "uint8"):  # MXNet wraps around, where JAX saturates
        return _each(b, f"{{}}.astype(int).astype(jnp.{b.dtype})", x)
    return _each(b, f"{{}}.astype({dtype_code(b.dtype).text})", x)


@rule("amp_multicast")
def _amp_multicast(b: Builder, s: Settings, *inputs: Tensor) -> list[Tensor]:
    def converted(x: Tensor, entry: Entry) -> Tensor:
        dtype = b.types.dtypes[entry]
        source = x.source if dtype == x.dtype else b.emit(f"{{}}.astype({dtype_code(dtype).text})", x).source
        return dataclasses.replace(x, source=source, dtype=dtype)

    return list(map(converted, inputs, b.node.outputs))


@rule("where _npi_where")
def _where(b: Builder, s: Settings, condition: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
    if x.dtype != y.dtype:
        return None
    if b.node.calls(ops.where) and condition.rank < x.rank:
        rows = b.emit("{}[:" + ", None" * (x.rank - 1) + "]", condition)
        return b.emit("jnp.where({}, {}, {})", rows, b.plain(x), b.plain(y))
    return _each(b, "jnp.where({}, {}, {})", condition, x, y)


def _normalized(b: Builder, x: Tensor, axis: int, function: str = "softmax") -> Tensor:
    option = f", axis={x.axis(axis)}" * (x.axis(axis) != -1 and x.rank > 1)
    return b.emit(f"nnx.{function}({{}}{option})", x, last=x.last, role="follower")


@rule("softmax log_softmax softmin")
def _softmax(b: Builder, s: Settings, x: Tensor, lengths: Tensor | None = None) -> Tensor | None:
    if b.dtype != x.dtype or not x.rank or (lengths and s["axis"] % x.rank != x.rank - 1):
        return None
    if s["temperature"] not in (None, 1):
        x = _each(b, "{} / {temperature}", x, temperature=number(s["temperature"], x.dtype))
    if lengths:
        return b.emit("masked_softmax({}, {})", b.plain(x), b.plain(lengths).named("lengths"))
    x = _each(b, "-{}", x) if b.node.calls(ops.softmin) else x
    return _normalized(b, x, s["axis"], "log_softmax" if b.node.calls(ops.log_softmax) else "softmax")


@rule("SoftmaxActivation")
def _softmax_activation(b: Builder, s: Settings, x: Tensor) -> Tensor:
    return _normalized(b, x, 1 if s["mode"] == "channel" else -1)


@rule("SoftmaxOutput")
def _softmax_output(b: Builder, s: Settings, x: Tensor, *label: Tensor) -> Tensor | None:
    if s["multi_output"] or s["preserve_shape"] or x.rank == 2:
        return _normalized(b, x, 1 if s["multi_output"] else -1)
    return _each(b, f"nnx.softmax({{}}, axis={tuple(range(1, x.rank))})", x) if x.rank > 2 else None


def _axes(x: Tensor, axes: tuple[int, ...]) -> int | tuple[int, ...]:
    return x.axis(axes[0]) if len(axes) == 1 else tuple(sorted(x.order.index(axis) for axis in axes))


@rule("L2Normalization")
def _l2_normalization(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    axes = {"instance": range(1, x.rank), "channel": [1], "spatial": range(2, x.rank)}[s["mode"]]
    options: dict[str, Any] = {"epsilon": number(s["eps"])} if number(s["eps"]) != 1e-10 else {}
    call = f"l2_normalize({{}}, {_axes(x, tuple(axes))}{keywords(options)})"
    return _each(b, call, x, **options) if x.dtype in ("float32", "float64") else None


def _reduced(b: Builder, call: str, x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    """`call` lacks its last arguments and its closing parenthesis."""
    kept = [axis for axis in x.order if axis not in axes]
    options = [f"axis={_axes(x, axes)}"] * bool(kept) + ["keepdims=True"] * keepdims
    call += ", ".join([""] * (call[-1] != "(") + options) + ")"
    call += ".reshape(1)" * (b.shape == (1,) and not kept and not keepdims)
    last = x.last and (keepdims or kept != sorted(kept))
    return b.emit(call, x, last=last, role="mean" if "mean" in call else "")


@rule("sum mean prod max min _np_sum _np_prod _np_max _np_min _npi_mean _npi_var _npi_std norm")
def _reduction(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    method = b.node.op.rpartition("_")[2]
    is_exact = x.is_float or (x.dtype == "int32" and method in ("sum", "max", "min"))
    if not is_exact or x.dtype != b.dtype or s.get("initial") is not None or not x.rank or 0 in x.shape:
        return None
    if s["axis"] == () and b.node.op.startswith("_np"):
        return None
    axes = reduced_axes(s["axis"], x.rank, s.get("exclude", False))
    if not axes or (0 in axes and x.last):
        x = b.plain(x)
    if not axes:
        return x
    if method == "norm":
        call = "jnp.linalg.vector_norm({}" + ", ord=1" * (s["ord"] == 1)
    else:
        call = f"{{}}.{method}(" + (f"ddof={int(s['ddof'])}" if s.get("ddof") else "")
    return _reduced(b, call, x, axes, s["keepdims"])


@rule("argmax argmin _npi_argmax _npi_argmin")
def _argmax(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if not x.rank:
        return None
    axes = tuple(range(x.rank)) if s["axis"] is None else (s["axis"] % x.rank,)
    x = b.plain(x) if 0 in axes else x
    found = _reduced(b, f"{{}}.{b.node.op[-6:]}(", x, axes, s["keepdims"])
    return found if b.dtype == "int64" else _as_output(b, found)


@rule("dot batch_dot _linalg_gemm2 _npi_matmul")
def _matmul(b: Builder, s: Settings, x: Tensor, y: Tensor) -> Tensor | None:
    if not x.is_float or x.dtype != y.dtype or s.get("forward_stype") or s.get("axis", -2) != -2:
        return None
    x, y, first, second = b.plain(x), b.plain(y), s.get("transpose_a"), s.get("transpose_b")
    if b.node.calls(ops.dot) and (x.rank, y.rank) != (2, 2):
        axes = f"({0 if first else -1}, {-1 if second else 0})"
        return b.emit(f"jnp.tensordot({{}}, {{}}, {axes})" + ".reshape(1)" * (x.rank == y.rank == 1), x, y)
    product = b.emit(f"{{}}{'.mT' if first else ''} @ {{}}{'.mT' if second else ''}", x, y)
    return (
        product
        if s.get("alpha", 1) == 1
        else b.emit("{alpha} * {}", product, alpha=number(s["alpha"], x.dtype))
    )


@rule("_np_dot")
def _np_dot(b: Builder, s: Settings, x: Tensor, y: Tensor) -> Tensor | None:
    return b.emit("jnp.dot({}, {})", b.plain(x), b.plain(y)) if x.dtype == y.dtype and x.is_float else None


@rule("_npi_tensordot _npi_tensordot_int_axes")
def _tensordot(b: Builder, s: Settings, x: Tensor, y: Tensor) -> Tensor | None:
    axes = s["axes"] if "axes" in s else (s["a_axes_summed"], s["b_axes_summed"])
    call = "jnp.tensordot({}, {}, {axes})"
    return b.emit(call, b.plain(x), b.plain(y), axes=axes) if x.dtype == y.dtype and x.is_float else None


@rule("_npi_einsum")
def _einsum(b: Builder, s: Settings, *inputs: Tensor) -> Tensor | None:
    call = f"jnp.einsum({{subscripts}}, {fields(len(inputs))})"
    fits = all(x.dtype == b.dtype and x.is_float for x in inputs)
    return b.emit(call, *map(b.plain, inputs), subscripts=s["subscripts"]) if fits else None
