"""Models with seeded weights, for tests."""

import numpy as np

import mxjax


def random_array(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype("float32")


def model_of(symbol, **input_shapes):
    arguments, _, states = symbol.infer_shape(**input_shapes)
    params = {
        name: random_array(*shape, seed=i)
        for i, (name, shape) in enumerate(zip(symbol.list_arguments(), arguments))
        if name not in input_shapes
    }
    state = {name: np.ones(shape, "float32") for name, shape in zip(symbol.list_auxiliary_states(), states)}
    return mxjax.Model(symbol.handle, params, state)
