"""The rules for JAX's primitives, on the edges that no operator's case reaches. JAX is the reference."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from mxjax.export.onnx.builder import Builder, placeholder
from mxjax.export.onnx.jaxprs import trace
from mxjax.export.onnx.proto import to_proto
from tests.export.operators import session
from tests.seeded import random_array

BLOCK = random_array(4, 5, 6)
SPECIAL = np.float32([0, -0.0, 1e-8, -0.3, 0.5, -2.5, 1, -1, 3e10, 0.9999, np.inf, -np.inf, np.nan])
WHOLE = np.int32([0, 1, -1, 7, -7, 33, 2**31 - 1, -(2**31)])
PLACES = np.int32([[0, 1], [3, 5], [-1, 2], [0, 1], [2, 9]])
WINDOWS = lax.GatherDimensionNumbers((0, 2), (2,), (2, 0))
UPDATES = lax.ScatterDimensionNumbers((0, 2), (2,), (2, 0))
SQUARES = random_array(2, 7, 7)


def windows(x, places, mode):
    return lax.gather(x, places, WINDOWS, (2, 5, 1), mode=mode)


def product_of_svd(a):
    u, s, vt = jnp.linalg.svd(a, full_matrices=False)
    return s, (u * s[..., None, :]) @ vt


CALLS = {
    "special functions": (
        lambda x: [
            f(x) for f in (lax.log1p, lax.expm1, lax.cbrt, lax.erf_inv, lax.lgamma, lax.round, lax.sign)
        ],
        SPECIAL,
    ),
    "rounding": (lambda x: [lax.reduce_precision(x, 5, 10), lax.exp2(x)], SPECIAL),
    "searching": (
        lambda x: [jnp.searchsorted(jnp.sort(x), x, side) for side in ("left", "right")],
        SPECIAL[2:-3],
    ),
    "angles": (lambda x: lax.atan2(x[:, None], x[None]), SPECIAL),
    "bits": (
        lambda x: [
            bits := lax.bitcast_convert_type(x, "int32"),
            lax.bitcast_convert_type(bits, "float32"),
            lax.bitcast_convert_type(x.astype("float16"), "int16"),
        ],
        SPECIAL,
    ),
    "neighbours": (lambda x: lax.bitcast_convert_type(jnp.nextafter(x, 0.7), "int32"), SPECIAL[2:-1]),
    "saturation": (lambda x: [x.astype("int8"), x.astype("uint8"), x.astype(bool)], SPECIAL),
    "integers": (
        lambda x: [
            f(x[:, None], x[None])
            for f in (lax.div, lax.rem, lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
        ],
        WHOLE,
    ),
    "NaN in reductions": (lambda x: [x.max(), x.min(), x.argmax(), x.argmin(), jnp.maximum(x, 0)], SPECIAL),
    "gather": (lambda x, i: [windows(x, i, mode) for mode in ("clip", "fill")], BLOCK, PLACES),
    "scatter": (
        lambda x, i: [
            f(x, i, 2 * windows(x, i, "clip"), UPDATES, mode=mode)
            for f, mode in ((lax.scatter_add, "drop"), (lax.scatter_max, "clip"), (lax.scatter_mul, "drop"))
        ],
        BLOCK,
        PLACES,
    ),
    "moving windows": (
        lambda x, i: lax.dynamic_update_slice(
            x, lax.dynamic_slice(x, (i[0], 1, i[1]), (2, 3, 4)), (i[1], 0, i[0])
        ),
        BLOCK,
        PLACES[1],
    ),
    "padding": (lambda x: lax.pad(x, 9.0, [(1, -2, 1), (-6, 3, 0), (0, 1, 2)]), BLOCK),
    "pooling": (
        lambda x: lax.reduce_window(
            x, np.inf, lax.min, (2, 1, 3), (1, 2, 2), [(1, 0)] * 3, (1, 2, 1), (2, 1, 1)
        ),
        BLOCK,
    ),
    "running totals": (
        lambda x: [lax.cumprod(x, 1, reverse=True), lax.cummax(x, 2), lax.cumsum(x, 0)],
        BLOCK,
    ),
    "sorting": (lambda x: lax.sort((jnp.round(x), -x, x), 1, num_keys=2), BLOCK),
    "branches": (
        lambda x, i: [lax.switch(k, [jnp.sin, jnp.cos, lambda y: y], x) for k in i[:, 0]],
        BLOCK,
        PLACES,
    ),
    "batched loops": (
        jax.vmap(lambda x: lax.while_loop(lambda y: y < 20, lambda y: 2 * y + 3, x)),
        BLOCK[0, 0] * 2,
    ),
    "factorizations": (
        lambda a: [*jnp.linalg.qr(a), *lax.linalg.lu(a), *product_of_svd(a[:, :5]), jnp.linalg.eigvalsh(a)],
        SQUARES,
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_primitive_gives_jaxs_answer(name):
    function, *arrays = CALLS[name]
    g = Builder()
    g.root.inputs = [placeholder(x.shape, x.dtype, f"x{i}") for i, x in enumerate(arrays)]
    g.root.outputs = trace(g, function, *g.root.inputs)
    proto = to_proto(g, ["y"] * len(g.root.outputs))
    found = session(proto).run(None, {f"x{i}": x for i, x in enumerate(arrays)})
    for got, wanted in zip(found, jax.tree.leaves(jax.jit(function)(*arrays)), strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(got, wanted, *((1e-4, 1e-5) if got.dtype.kind == "f" else (0, 0)))
