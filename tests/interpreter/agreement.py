"""Compare the NumPy back end with XLA."""

import jax
import numpy as np

from mxjax._core.interpreter import Interpreter

TOLERANCE = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 2e-5, "complex64": 2e-5, "float64": 1e-12}


def normal(*shape, dtype="float32", seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def read_only(tree):
    def lock(x):
        if isinstance(x, np.ndarray):
            x = x.view()
            x.flags.writeable = False
        return x

    return jax.tree.map(lock, tree)


def call(interpreter, *values, extras=None):
    extras, values = read_only((extras, values))
    run = interpreter.specialize(extras, values)
    assert run is not None
    with np.errstate(all="ignore"):
        return run(extras, *values)


def interpret(function, *values):
    return call(Interpreter(lambda _, *values: function(*values)), *values)


def assert_close(got, want):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for (path, x), y in zip(jax.tree.leaves_with_path(got), jax.tree.leaves(want)):
        label, y = jax.tree_util.keystr(path), np.asarray(y)
        assert (type(x), x.shape, x.dtype) == (np.ndarray, y.shape, y.dtype), label
        if tolerance := TOLERANCE.get(y.dtype.name):
            wide = np.result_type(y.dtype, np.float32)
            np.testing.assert_allclose(x.astype(wide), y.astype(wide), tolerance, tolerance, err_msg=label)
        else:
            np.testing.assert_array_equal(x, y, label)


def assert_agrees(function, *values):
    assert_close(interpret(function, *values), jax.jit(function)(*values))


def with_gradient(function):
    """`function`'s result, and the gradient of its first argument for a cotangent that varies."""

    def both(x, *others):
        result, pullback = jax.vjp(lambda x: function(x, *others), x)
        ramp = jax.lax.iota("float32", result.size).reshape(result.shape) % 5 - 1
        return result, *pullback(ramp.astype(result.dtype))

    return both
