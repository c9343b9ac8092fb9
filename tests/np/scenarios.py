"""Lines of `mx.np` code. Each gives its result's class, dtype, shape and elements, or its error's type."""

# ruff: noqa: E501
import copy
import importlib
import math
import pickle
import warnings

import numpy as onp

ERRORS = (NotImplementedError, IndexError, TypeError, ValueError, AttributeError, ZeroDivisionError)
SETUP = (
    "a = np.arange(6).reshape(2, 3); i = a.astype('int32'); b = a > 2; z = np.array(3.0); v = np.array([3, -1, 2]);"
    "t = np.arange(24).reshape(2, 3, 4); e = np.zeros((0, 3)); n = mx.nd.ones((2, 3))"
)


def described(value):
    if hasattr(value, "asnumpy"):
        return [type(value).__name__, str(value.shape), str(value.asnumpy().dtype), value.asnumpy().tolist()]
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(described, value)]
    return str(value) if isinstance(value, onp.dtype) else value


def outcome(mx, line, prepare):
    """`line` is statements and then an expression, with "; " between them. A "!" first says that it raises."""
    names = {"mx": mx, "np": mx.np, "onp": onp, "copy": copy, "math": math, "pickle": pickle}
    exec(SETUP, names)
    *statements, expression = line.removeprefix("!").split("; ")
    try:
        exec("; ".join(statements), names)
        result = described(prepare(expression, names))
    except (*ERRORS, mx.MXNetError) as error:
        if not line.startswith("!"):
            raise AssertionError(line) from error
        return [kind.__name__ for kind in (*ERRORS, mx.MXNetError) if isinstance(error, kind)]
    assert not line.startswith("!"), line
    return result


def as_graph(expression, names):
    """The expression with symbols in place of the arrays, through JSON."""
    mx = names["mx"]
    symbols = {name: mx.sym.var(name).as_np_ndarray() for name in "aibzvte"}
    result = eval(expression, {**names, **symbols, "np": mx.sym.np})
    outputs = result if isinstance(result, list | tuple) else [result]
    assert all(type(output) is mx.sym.np._Symbol for output in outputs), expression
    graph = mx.sym.load_json(mx.sym.Group([output.as_nd_ndarray() for output in outputs]).tojson())
    return graph.eval(**{name: names[name].as_nd_ndarray() for name in graph.list_arguments()})


def scenario(text, prepare=eval):
    def run(mx):
        with mx.util.np_shape(True), mx.util.np_array(True), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return {line: outcome(mx, line, prepare) for line in text.strip().splitlines()}

    return run


BOTH = """
a + v, 2 - a, a * z, a / 2, 7 / (a + 1), a % 4, 7 % (a + 1), a ** 2, 2 ** a, -a, i + 1, i / 2
a == 2, a != v, a < 2, 2 < a, a <= v, a >= z
np.fabs(v), np.radians(a), np.degrees(a), np.invert(i), np.logical_not(a), np.isfinite(a), np.rint(a / 4)
np.maximum(a, 2), np.minimum(2, a), np.arctan2(1, a), np.copysign(2, v), np.ldexp(2, v), np.remainder(a, v)
np.less(2, a), np.greater_equal(2, a), np.lcm(i, 4), np.bitwise_xor(3, i), np.hypot(a, v), np.divide(a, v)
np.around(a / 7, 2), (a / 4).round(), np.clip(a, None, 2), a.clip(1, 4), np.nan_to_num(a / 0, nan=1, posinf=2)
np.where(b, a, v), np.where(b, 1, a), np.where(b, i, 2), np.where(b, 1, 2)
np.zeros((2, 0)), np.zeros(()), np.ones(2, "int32"), np.ones([1], bool), np.full(2, 3), np.full(2, True)
np.full((2, 3), v), np.full((2, 3), v, "int8"), np.zeros_like(i), np.ones_like(i, float), np.full_like(a, 2.5)
np.arange(3), np.arange(1, 2, 0.5), np.arange(3, 1), np.arange(3, dtype=int), np.eye(2), np.eye(2, 3, 1, "int32")
np.linspace(0, 1, 3), np.linspace(0, 4, 2, False, dtype="int32"), np.logspace(0, 2, 3, base=2)
np.identity(2), np.indices((2, 3))
a.sum(), a.sum(1, None, None, True), np.sum(a, (0, 1), "float64"), np.sum(b), e.sum(0), z.sum(), a.prod(1)
a.max(), a.min(0, None, True), np.amax(t, (0, 2)), a.mean(0), np.mean(i), a.std(), t.var(1, ddof=1)
np.all(a), np.any(a, 0, True), a.argmax(), np.argmin(a, 1), a.cumsum(), np.cumsum(a, 1, "int32")
np.sort(v), np.sort(-a, None), v.argsort(), np.argsort(-a, 0), np.average(a), np.average(a, 1, v)
np.average(a, 1, v, returned=True)
a.dot(a.T), np.dot(z, a), np.matmul(a, t), np.inner(a, v), np.outer(a, v), np.vdot(a, a)
np.tensordot(a, t), np.tensordot(a, t, (1, 1)), np.tensordot(a, t, ([0, 1], [0, 1]))
a.reshape(3, -1), a.reshape((6,)), z.reshape(1, 1), np.reshape(a, [3, 2]), a.flatten(), np.ravel(z), np.copy(a)
a.T, t.transpose(1, 0, 2), t.transpose((2, 0, 1)), t.swapaxes(0, -1), np.moveaxis(t, 0, -1), z.T
np.expand_dims(z, 0), np.squeeze(np.ones((1, 1))), np.ones((1, 2, 1)).squeeze(0), np.atleast_1d(z), np.atleast_3d(a)
np.atleast_2d(z, v)
np.broadcast_to(v, (2, 3)), np.broadcast_to(2, (2,)), np.broadcast_to(a, (1, -2, -2))
np.flip(a), np.flipud(a), np.fliplr(a), np.roll(a, 1), np.roll(a, 1, 1), np.rot90(a), np.rot90(t, 2, (1, 2))
a.repeat(2), np.repeat(a, 2, 0), np.tile(v, 2), np.tile(z, (2, 1)), np.tile(a, 0)
a.take(i), np.take(a, v, 1, "wrap"), np.take(a, z, 1, "clip"), np.resize(a, (2, 4)), np.resize(i, 2)
np.resize(e, (2,)), np.resize(a, (0, 2)), np.resize(z, ()), np.resize(b, 8)
np.concatenate([a, e]), np.concatenate((a, a), -1), np.concatenate([a, v], None), np.append(a, z)
np.stack([v, v], 1), np.hstack([v, v]), np.dstack([a, a])
np.column_stack([v, a.T])
np.split(a, 3, 1) + np.split(a, 1) + np.split(t, [1, 3], -1) + np.array_split(a, 2, 1) + np.array_split(a, 3)
np.hsplit(a, 3) + np.hsplit(v, [1]) + np.vsplit(a, 2) + np.dsplit(t, [1])
a.astype(bool), a.astype(int), v.astype("float16"), z.astype(onp.int8)
t[1], t[1:], t[::-1], t[0, 1:3], t[1:, -1], t[0, 1, 2], t[()], t[:, ::2, 1]
"""

ARRAYS = """
np.array([1, 2]), np.array([True]), np.array(onp.ones(1)), np.array(onp.int32(1)), np.array(i), np.array(1)
np.array([z, z]), np.array([v, v], "int8"), np.array(range(2)), np.array([]), np.array(a, float)
a.dtype, a.ndim, a.size, z.shape, np.shape(e), np.empty((2, 0), "bool"), np.empty_like(i).dtype, len(a)
a.item(1), a.item((1, 1)), z.item(), a.tolist(), float(z), int(a[0, 1:2]), bool(z), bool(e), 4 in a[1]
list(a), round(z), round(a / 7, 1), math.ceil(z / 2), math.floor(z / 2), math.trunc(z / 2), abs(v), ~i
a @ a.T, i & 2, i | i, i ^ 1, onp.float32(2) * a, a.all(), a.any(0), v.broadcast_to((2, 3))
a.astype("float32", copy=False) is a, a.copyto(np.zeros((2, 3), "int32")), a.copy(), a[:] is a
copy.deepcopy(a), copy.copy(z), pickle.loads(pickle.dumps(e)), pickle.loads(pickle.dumps(b))
a.note = 1; a.note
np.array(a, ctx=mx.cpu(1)).ctx.device_id, np.zeros_like(a.as_in_ctx(ctx=mx.cpu(1))).ctx.device_id
np.sin(a, casting="same_kind", order="K", dtype=None, where=True, subok=True), mx.util.wrap_np_binary_func(np.add)(a, 1, order="K")
s = mx.sym.var("x").as_np_ndarray(); mx.sym.np.sum(s, name="total").name, mx.sym.np.roll(s, 1, attr={"__a__": "b"}).attr("__a__"), np.transpose(a, out=a.T + 1)
np.sin(1.0), np.add(1, 2), np.equal(1, 1), np.around(1.5), np.where(1, a, 2), np.unravel_index(4, (2, 3))
np.unravel_index(i, (2, 3)), np.unravel_index(i[1, 1], (2, 3)), a.nonzero(), np.where(b)
np.meshgrid(v, i[:, 0]), np.meshgrid(v, v[:2], v[:1], indexing="ij"), np.meshgrid(v), np.broadcast_arrays(a, z)
np.linspace(0, 1, 3, retstep=True), np.arange(z), np.stack(a), np.vstack([a, v]), np.row_stack([v]), np.concatenate(a)
x = mx.sym.var("x"); mx.sym.Custom(x, op_type="unravel_index_fallback", shape=(2, 3)).eval(x=i)
x = mx.sym.var("x"); mx.sym.Custom(x, op_type="empty_like_fallback", dtype="int8", order="C", subok=False, shape=None).eval(x=a)[0].zeros_like()
np.genfromtxt(["1,2", "3,4"], delimiter=","), np.finfo(a.dtype).bits, np.pi, np.NINF < 0, np.newaxis
"""

PRINTING = """
[repr(x) for x in (a, i, b, z, e, e > 0, a.astype("float64"), a.astype("int64"), a.astype("float16"))]
[repr(x) for x in (np.arange(2000), np.arange(17).astype("int32"), np.arange(14), z.astype(bool), np.zeros(0))]
str(a), str(z), str(b), str(a / 7), str(a * 1e7), f"{z:.2f} {z} {a} {z / 7}", "%.1f" % z
"""

INDEXING = """
a[1], a[-1, -1], a[:, 1], a[::-1, ::-1], a[:, 2:1], a[5:], a[None], t[..., 0], t[1, ..., None], z[()], e[:, 1]
a[[1, 0]], a[[]], a[range(2), [0, 1]], a[np.array([-1.0])], a[np.array(1), np.array(2)], t[i[0, :2], :, 1]
a[b], a[b,], a[a > 9], a[np.array([True, False])], a[[True, False]], a[onp.array([True, False])], t[b], z[z > 1]
a[True], a[False]
a[b] = 9; a
a[b] = v; a
a[b] = z; a
a[a > 9] = 1; a
a[np.array([True, False])] = v; a
a[:, np.array([True, False, True])] = -1; a
t[b] = np.arange(4); t
a[True] = 1; a[False] = 2; a
z[z > 1] = 5; z
z[()] = np.array([1]); z
i[0] = v * 1.5; i[1, ::2] = [7, 8]; i
a[[0, 1], [2, 0]] = onp.array([7, 8]); a[...] += 1; a
a[1][1] = 8; a[0, 1][()] = 7; a[:, 2][:] = -1; a[None][0, 1, 0] = -5; a.reshape_view(6)[0] = 9; a
a.reshape(6)[0] = 9; a.T[1] = 7; a.flatten()[2] = 4; a.squeeze()[:] = 1; a
c = a; a += v; a -= 1; a *= z; a /= 2; a %= 5; c
c = i; i &= 3; i |= 8; i ^= i[0].copy(); c
z += 1; np.sin(a, a) is a, np.add(1, v, out=v) is v, np.sum(v, out=z) is z, a, v, z
c = a / 0; np.nan_to_num(c, copy=False, posinf=1) is c, c
c = a.as_nd_ndarray(); c[0] = 7; n.as_np_ndarray()[1] = 8; a, c, n
"""

NUMPY = """
onp.sin(a), onp.add(a, 1), onp.abs(v), onp.matmul(a, a.T), onp.equal(a, 1), onp.sin(a, out=a) is a
onp.sum(a, axis=0), onp.concatenate([a, a]), onp.zeros_like(i), onp.shape(a), onp.ndim(a), onp.copy(z)
onp.median(a), onp.median(a, axis=0), onp.logaddexp(a, a), onp.allclose(a, a), onp.moveaxis(a, 0, 1)
np.isclose(a, v), np.count_nonzero(a), np.ptp(a), np.argwhere(b), np.divmod(a, 2), np.size(a), np.alltrue(b)
np.in1d(a, v), np.msort(-a), np.trapz(a), np.searchsorted(a[0], v), np.interp(1.5, [1, 2], [2, 3])
np.promote_types("int8", "int32"), np.apply_along_axis(onp.sum, 0, a), np.select([b], [a])
"""

GRADIENTS = """
a.attach_grad(); r = mx.autograd.record(); r.__enter__(); y = {}; r.__exit__(0, 0, 0); y.backward(); y, a.grad
""".strip()
RECORDED = [
    "(a * a + 1).sum()",
    "a[b] * v",
    "a[[1, 1], 1:] * a[0, 1]",
    "(a.as_nd_ndarray() * 2).as_np_ndarray().T",
    "np.concatenate(np.split(a, [1], 1)[::-1], 1).dot(v).astype('float64').copy()",
]

BAD = """
!a + n
!n + a
!a + [1, 2, 3]
!a + onp.ones(3)
!onp.ones(3) + a
!a == None
!mx.nd.relu(a)
!np.sin(n)
!np.sin(a, out=n)
!mx.nd.sin(n, out=a)
!np.array(n)
!np.array("a")
!a[:] = n; a
!mx.sym.var("x").as_np_ndarray() + mx.sym.var("y")
!mx.sym.relu(mx.sym.var("x").as_np_ndarray())
!np.sin(mx.sym.var("x").as_np_ndarray())
!len(mx.sym.var("x").as_np_ndarray())
!mx.sym.var("x").as_np_ndarray()[None]
!len(z)
!bool(a)
!float(a)
!f"{a:.2f}"
!a.asscalar()
!a.expand_dims(0)
!a[2]
!a[0, 0, 0]
!a[[0, 2]]
!a[1.0]
!z[0]
!a[b] = v[:2]; a
!a.reshape(4)
!a.reshape()
!a.flatten("F")
!a.astype("int32", casting="safe")
!i /= 2; i
!np.sin(a, where=False)
!np.add(a, a, order="mxnet")
!np.add(a, a, casting="mxnet")
!np.add(a, a, color=1)
!np.sin(a, dtype="int8")
!np.sin(a, dtype="mxnet")
!np.sin(a, subok="no")
!mx.util.wrap_np_unary_func(np.sin)(a, casting="no")
!np.zeros(2, order="F")
!np.arange(1, 2, 0)
!np.identity(-1)
!np.identity(2.0)
!np.linspace([0], 1)
!np.split(a, 2, 1)
!np.split(a, "a")
!np.vsplit(v, 1)
!np.stack(x for x in a)
!np.take(a, v)
!np.meshgrid(v, indexing="x")
!np.set_printoptions(suppress=True)
!onp.concatenate([a, onp.ones((2, 3))])
!onp.add.reduce(a)
"""


def custom_operator(mx):
    seen = []

    class Triple(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], mx.np.multiply(in_data[0], 3))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            seen.append(type(in_grad[0]).__name__)
            self.assign(in_grad[0], req[0], mx.np.multiply(out_grad[0], 3))

    class Properties(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Triple()

    with mx.util.np_shape(True), mx.util.np_array(True):
        mx.operator.register("np_triple")(Properties)
        x = mx.np.ones(2)
        x.attach_grad()
        with mx.autograd.record():
            y = mx.nd.np._internal.Custom(x, op_type="np_triple")
        y.backward()
        return described([y, x.grad]), seen


def dispatched_ufuncs(mx):
    return sorted(importlib.import_module(f"{mx.__name__}.numpy_dispatch_protocol")._NUMPY_ARRAY_UFUNC_LIST)


SCENARIOS = {
    "dispatched_ufuncs": dispatched_ufuncs,
    "custom_operator": custom_operator,
    "functions": scenario(BOTH),
    "symbols": scenario(BOTH, as_graph),
    "arrays": scenario(ARRAYS),
    "printing": scenario(PRINTING),
    "indexing": scenario(INDEXING),
    "numpy": scenario(NUMPY),
    "gradients": scenario("\n".join(map(GRADIENTS.format, RECORDED))),
    "errors": scenario(BAD),
}
