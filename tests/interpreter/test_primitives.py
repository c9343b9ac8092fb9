"""Each primitive's NumPy kernel against XLA, above all at the edges, where NumPy's own habits differ."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.interpreter.agreement import assert_agrees, assert_close, interpret, normal, with_gradient

EDGES = [0.0, -0.0, 0.3, 0.5, -0.5, 0.49999997, 1, -1, 1.5, 2.5, -2.5, 7, -30, np.inf, -np.inf, np.nan]
COMPARISONS = "eq ne lt le gt ge max min"


def each(names, *operands):
    return {name: getattr(lax, name)(*operands) for name in names.split()}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_float_functions(dtype):
    def functions(x):
        unary = "neg abs sign floor ceil round is_finite square sqrt rsqrt cbrt exp expm1 log log1p logistic"
        unary += " sin cos tan asin acos atan tanh asinh acosh atanh erf erfc erf_inv lgamma"
        pairs = jnp.broadcast_arrays(x[:, None], x[None])
        return (
            each(unary, x),
            each(f"add sub mul div rem pow atan2 {COMPARISONS}", *pairs),
            [x**power for power in (0, 1, 2, 3, -2)],
            (jnp.round(x), jnp.log2(x), lax.clamp(x[4], x, x[6]), jnp.signbit(lax.sign(x[:2]))),
            each("sinh cosh", x[:-4]),
            lax.digamma(x[2:]),  # JAX's versions differ at 0
        )

    with jax.enable_x64(dtype == "float64"):
        assert_agrees(functions, np.array(EDGES).astype(dtype))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64"])
def test_integer_functions(dtype):
    def functions(x):
        names = f"add sub mul div rem bitwise_and bitwise_or bitwise_xor {COMPARISONS}"
        names += " shift_left shift_right_logical shift_right_arithmetic"
        pairs = jnp.broadcast_arrays(x[:, None], x[None])
        return each(names, *pairs), each("neg sign bitwise_not population_count", x), x**3, x.sum(dtype=dtype)

    limits = np.iinfo(dtype)
    with jax.enable_x64(dtype == "int64"):
        assert_agrees(
            functions, np.array([0, 1, -1, 2, 7, -7, 31, 100, limits.min, limits.max]).astype(dtype)
        )


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_casts_to_integers_saturate(dtype):
    targets = ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "bfloat16"]
    with jax.enable_x64(), np.errstate(over="ignore"):
        x = np.array([*EDGES, 127.9, 128, -129, 255.5, 256, 2**31, -(2**31), 2**32, 2.0**63, -1e30]).astype(
            dtype
        )
        assert_agrees(lambda x: [(x.astype(t), x[-1].astype(t)) for t in targets], x)


def test_bitcasts():
    def bitcasts(x):
        bytes_ = lax.bitcast_convert_type(x.T, "uint8")
        return bytes_, lax.bitcast_convert_type(bytes_, "int32"), x[0, 0].view("uint32"), x.T.view("int32")

    assert_agrees(bitcasts, normal(2, 3))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32", "bool"])
def test_layout(dtype):
    def moves(x):
        pads = [(1, 2, 0), (-1, 1, 1), (2, -3, 2), (-3, -1, 1), (-4, 3, 0), (3, -4, 0), (0, 0, 3)]
        wide = jnp.broadcast_to(x[:, :1, None], (3, 5, 2))
        return (
            [lax.pad(x, x[0, 0], [(0, 1, 1), pad]) for pad in pads],
            lax.pad(x[:0], x[0, 0], [(1, 1, 2), (0, 0, 0)]),
            (x[::-1, 1::2], x.T.reshape(-1), lax.reshape(x, (2, 6), (1, 0)), jnp.tile(x, (2, 1, 2))),
            (jnp.split(x, [1, 1], 1), jnp.unstack(x[0]), jnp.stack([x[0, 0], x[1, 1]]), jnp.stack([x, x], 1)),
            (wide, wide.T, jnp.concatenate([wide, wide], 1), jnp.where(wide, x[0, 0], wide)),
            (lax.broadcasted_iota("int8", (2, 3, 2), 1), jnp.empty((0, 2), dtype), jnp.full((), 1, dtype)),
            lax.select_n(jnp.arange(4) % 3, *x),
        )

    assert_agrees(moves, (3 * normal(3, 4)).astype("int32").astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int32", "uint8"])
def test_reductions_and_sorting(dtype):
    def reductions(x):
        return (
            [f(x, axis) for f in (jnp.sum, jnp.max, jnp.min, jnp.any, jnp.all) for axis in (None, 0, 1)],
            [f(x, axis) for f in (jnp.argmax, jnp.argmin, jnp.sort, jnp.argsort) for axis in (0, 1)],
            [f(x, 1, reverse) for f in (lax.cumsum, lax.cummax, lax.cummin) for reverse in (False, True)],
            (lax.cumprod(x, 0), x.prod(0), x[:0].sum(0), lax.reduce_max(x[:0], (0,))),
            (lax.top_k(x, 3), lax.top_k(x, 8), lax.top_k(x, 0), lax.top_k(x, 2, axis=0)),
            lax.sort((x[0], x[2], jnp.arange(8)), num_keys=2),
            (jnp.searchsorted(jnp.sort(x[1]), x), jnp.nonzero(x[0], size=6)),
        )

    x = np.round(2 * normal(3, 8)).astype("int32").astype(dtype)
    if "float" in dtype:
        x[1, 2], x[1, 5], x[0, :3] = np.nan, np.inf, [-0.0, 0.0, -0.0]
    assert_agrees(reductions, x)


def test_long_sums_keep_their_accuracy():
    x = np.full((200_000, 2), 0.1, "float32")
    found = interpret(lambda x: (x.sum(0), x.T.sum(1), x.cumsum(0)[-1], x.astype("float16").mean(0)), x)
    np.testing.assert_allclose(found[:3], 20_000, 1e-6)
    np.testing.assert_array_equal(found[3], np.float16(0.1))


@pytest.mark.parametrize("mode", ["clip", "fill", "promise_in_bounds"])
def test_gather_and_scatter(mode):
    def indexed(x, i, j):
        keys = [i, i[0], (slice(None), i), (i, j), (i, slice(1, 3), j), (..., j[:, None]), (1, i), i[:0]]
        found = [with_gradient(lambda x, key=key: x.at[key].get(mode=mode))(x) for key in keys]
        for key, method in zip(keys * 2, itertools.cycle(["set", "add", "max", "min", "multiply"])):
            updates = jnp.cos(jnp.cumsum(x.at[key].get(mode="clip").ravel())).reshape(x.at[key].get().shape)
            found.append(getattr(x.at[key], method)(updates, mode=mode))
        windows = jax.vmap(lambda plane, row: lax.dynamic_slice(plane, (row, 1), (2, 2)))
        return (
            found,
            with_gradient(lambda x: jnp.take_along_axis(x, j[:, None, None], 1, mode=mode))(x),
            with_gradient(windows)(x, j),
            (x.T * 2).at[i].add(1, mode=mode),
            x[0, 0].at[i[0]].get(mode=mode),
        )

    assert_agrees(
        indexed, normal(4, 5, 3), np.array([1, 9, -1, 1], "int32"), np.array([-8, 2, 0, 4], "int32")
    )


@pytest.mark.parametrize("start", [-9, 1, 9])
def test_dynamic_slices_are_clamped(start):
    def slices(x, i):
        return lax.dynamic_slice(x, (i, 1), (2, 2)), lax.dynamic_update_slice(x + 1, x[:2, :2], (1, i))

    assert_agrees(slices, normal(4, 5), start)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8"])
def test_products(dtype):
    def products(a, b):
        formulas = ["ijk,ikj->i", "ijk,ikl->ijl", "ijk,lkj->il", "ijk,lmn->ijklmn", "ijk,ikj->"]
        wide = "int32" if dtype == "int8" else "float32"
        return (
            [jnp.einsum(formula, a, b) for formula in formulas],
            lax.dot(a[0], b[0], preferred_element_type=wide),
            (a[0, :, :0] @ b[0, :0], a[0, 0] @ b[0, ::-1], jnp.ones((70, 70), dtype) @ jnp.ones(70, dtype)),
        )

    assert_agrees(products, *(np.round(2 * x).astype(dtype) for x in (normal(2, 3, 4), normal(2, 4, 3))))


@pytest.mark.parametrize(
    "options",
    [
        dict(window_strides=(2, 1), padding=((1, 2), (-1, 0)), rhs_dilation=(1, 2)),
        dict(window_strides=(1, 1), padding=((2, 2), (0, 1)), lhs_dilation=(2, 3)),
        dict(window_strides=(1, 2), padding="SAME", feature_group_count=2),
    ],
)
def test_convolution(options):
    convolve = functools.partial(
        lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NCHW"), **options
    )
    assert_agrees(
        lambda x, w: (with_gradient(convolve)(x, w), with_gradient(lambda w: convolve(x, w))(w)),
        normal(2, 6, 7, 4),
        normal(3, 2, 4 // options.get("feature_group_count", 1), 6),
    )


def test_windows():
    def pools(x):
        window = (1, 3, 2), (1, 2, 1), ((0, 0), (1, 2), (0, 1))
        pairs = (-np.inf, lax.max), (np.inf, lax.min), (0.0, lax.add)
        found = [
            with_gradient(lambda x, pair=pair: lax.reduce_window(x, *pair, *window))(x) for pair in pairs
        ]
        return found, lax.reduce_window(x, 0.0, lax.add, *window, (1, 2, 1), (1, 1, 2))

    assert_agrees(pools, np.round(normal(2, 6, 5)))


def test_factorizations_and_transforms():
    def algebra(a):
        definite = a @ a.mT + 4 * jnp.eye(4)[None]
        flags = [
            dict(left_side=left, lower=lower, transpose_a=turn, unit_diagonal=left and turn)
            for left, lower, turn in itertools.product([False, True], repeat=3)
        ]
        return (
            (jnp.linalg.cholesky(definite), jnp.linalg.cholesky(-definite), jnp.linalg.eigh(definite)),
            (lax.linalg.lu(a), lax.linalg.lu(a[:, :3]), jnp.linalg.slogdet(a), jnp.linalg.qr(a[..., :3])),
            with_gradient(jnp.linalg.inv)(definite),
            [lax.linalg.triangular_solve(definite, a, **options) for options in flags],
            (jnp.fft.fft2(a), jnp.fft.ifft(a).imag, jnp.fft.irfft(jnp.fft.rfft(a), 4)),
        )

    assert_agrees(algebra, normal(2, 4, 4))


def test_control_flow():
    def halve(x):
        return lax.while_loop(lambda state: state[0].sum() > 1, lambda s: (s[0] / 2, s[1] + 1), (x, 0))

    def flow(x, i):
        def scan(x):
            carry, rows = lax.scan(lambda c, row: (jnp.tanh(c + row) * x[0], c), x[1], x, reverse=True)
            return rows + carry[None]

        return (
            with_gradient(scan)(x),
            (halve(9 * abs(x)), jax.vmap(halve)(9 * abs(x)), lax.scan(lambda c, row: (c, row), 0, x[:0])),
            [lax.switch(i + step, [jnp.sin, jnp.zeros_like, lambda x: x], x) for step in (-5, 0, 5)],
            with_gradient(jax.checkpoint(jax.nn.softplus))(x),
            lax.platform_dependent(x, cpu=lambda x: x + x, default=lambda x: 2 * x),
        )

    assert_agrees(flow, normal(3, 4), 1)


def test_callback():
    x = normal(3)
    assert_close(interpret(lambda x: jax.pure_callback(np.sort, x, x) + 1, x), np.sort(x) + 1)


def test_a_key_gives_the_numbers_that_xla_gives():
    def draws(words):
        key, random = jax.random.wrap_key_data(words), jax.random
        keys = random.split(key, (2, 3))
        return (
            [random.bits(key, (3, 30), dtype) for dtype in ("uint8", "uint16", "uint32", "uint64")],
            [random.key_data(k) for k in (keys.T[1:], random.fold_in(key, 7), random.key(-3))],
            jax.vmap(lambda k: random.bits(random.fold_in(random.split(k)[1], 2), (2,), "uint64"))(keys[0]),
            (random.normal(key, (50,), "float32"), random.uniform(key, (), "float16")),
            (random.randint(key, (9,), -3, 40), random.permutation(key, 9)),
        )

    with jax.enable_x64():
        assert_agrees(draws, np.array([12, 2**32 - 5], "uint32"))


def test_rejection_samplers_give_the_numbers_that_xla_gives():
    def draws(words, rates):
        key = jax.random.wrap_key_data(words)
        return jax.random.gamma(key, rates), jax.random.poisson(key, rates)

    assert_agrees(draws, np.array([1, 2], "uint32"), np.geomspace(0.2, 50, 40, dtype="float32"))
