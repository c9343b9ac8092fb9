"""Holds a NumPy form to its operator's definition."""

import jax
import numpy as np

from mxjax._core.numpy_forms import find_form
from mxjax._parity.answers import TOLERANCE

KEY = np.array([7, 11], np.uint32)


def assert_close(found, wanted):
    assert isinstance(found, np.ndarray)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    if tolerance := TOLERANCE.get(found.dtype.name):
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, wanted)


def assert_agrees(operator, inputs, attributes, training=False):
    """A form takes this dense call, and gives the definition's results and gradients."""
    settings = operator.parse(attributes)
    form = find_form(operator, settings, inputs)
    assert form, "no NumPy form takes this call"
    inputs = [np.array(x) for x in inputs]
    for x in inputs:
        x.flags.writeable = False
    mode = {"key": KEY if operator.needs_key(settings, training) else None} if operator.takes_key else {}
    mode |= {"training": training} if operator.takes_training else {}
    with np.errstate(all="ignore"):
        results, pullback = form(*inputs, **settings, **mode)
    count = len(operator.output_names(settings))
    floats = [i for i, x in enumerate(inputs) if x.dtype.kind == "f"] if pullback else []
    random = np.random.default_rng(0)
    cotangents = [random.standard_normal(x.shape).astype(x.dtype) for x in results[:count]]

    def definition(chosen):
        given = [chosen.get(i, jax.numpy.asarray(x)) for i, x in enumerate(inputs)]
        wanted = operator.call(given, settings, key=jax.random.wrap_key_data(KEY), training=training)
        return {i: x for i, x in enumerate(wanted[:count]) if x.dtype.kind == "f"}, wanted

    @jax.jit
    def reference(chosen):
        outputs, pull, wanted = jax.vjp(definition, chosen, has_aux=True)
        return wanted, pull({i: cotangents[i] for i in outputs})[0]

    with jax.enable_x64(any(x.dtype.itemsize == 8 for x in (*inputs, *results))):
        wanted, gradients = jax.device_get(reference({i: inputs[i] for i in floats}))
    for found, expected in zip(results, wanted, strict=True):
        assert_close(found, expected)
    if floats:
        for x in (*results, *cotangents):
            x.flags.writeable = False
        with np.errstate(all="ignore"):
            found = pullback([i in floats for i in range(len(inputs))], *cotangents)
        assert len(found) == len(inputs)
        for i in floats:
            assert_close(np.zeros_like(inputs[i]) if found[i] is None else found[i], gradients[i])
