"""At least one call of every operator, for the tests of properties that all operators share."""

import dataclasses
import zlib
from dataclasses import dataclass

import jax
import numpy as np
import pytest

import mxjax
from mxjax._core.operator.registry import OPERATORS, Operator, find
from mxjax._core.scopes import numpy_shapes
from tests.compat.replay import EVERY_CASE
from tests.ops import quantized_scenarios


@dataclass(frozen=True, eq=False)
class Call:
    operator: Operator
    settings: dict
    arrays: list
    wrt: tuple = ()
    training: bool = False
    numpy_mode: bool = False

    def __call__(self, *inputs, key=None):
        """The outputs and new state, and then the gradients of the inputs in `wrt`."""

        def forward(chosen):
            arrays = [chosen.get(i, x) for i, x in enumerate(inputs)]
            with numpy_shapes(self.numpy_mode):
                results = self.operator.call(
                    arrays,
                    self.settings,
                    key=jax.random.key(0) if key is None else key,
                    training=self.training,
                )
            return [x for x in results if x.dtype.kind == "f"], results

        if not self.wrt:
            return forward({})[1]
        floats, pullback, results = jax.vjp(forward, {i: inputs[i] for i in self.wrt}, has_aux=True)
        return *results, *pullback(floats)[0].values()

    @property
    def needs_concrete_inputs(self):
        return self.operator.is_host_step(self.settings)

    def scope(self):
        dtypes = [x.dtype.name for x in self.arrays]
        dtypes += self.operator.output_dtypes(dtypes, self.settings)
        return jax.enable_x64(any("64" in str(name) for name in dtypes))

    def with_settings(self, settings):
        return dataclasses.replace(self, settings=settings)


def _call(name, *arrays, **attrs):
    operator = find(name)
    return Call(operator, operator.parse(attrs), list(arrays), numpy_mode=operator.has_numpy_shapes)


def _unrecorded():
    """Calls of the operators whose answers are random, or come from MXNet's other builds."""
    half, image = np.full((2, 3), 0.5, "float32"), np.full((4, 5, 3), 100, "float32")
    for name, operator in OPERATORS.items():
        inputs = len(operator.declared_inputs)
        if name != operator.name or not operator.takes_key:
            continue
        if operator.function.__module__ == "mxjax.ops.samplers":
            yield _call(name, *[half] * inputs, **({} if name.endswith("_like") else {"shape": (4,)}))
        elif operator.declared_inputs[:1] == ("input1",) and name != "_npi_choice":
            parameters = dict.fromkeys(operator.scalars)
            yield _call(name, *[half, half + 1][:inputs], size=(4, 2, 3), **parameters)
    yield _call("_npi_choice", half[0], a=3, size=(4,), weighted=True)
    yield _call("_npi_choice", half[0], size=(4,))
    yield _call("_npi_multinomial", half[0] / 64, n=5, size=(4,))
    yield _call("_random_randint", low=0, high=9, shape=(4,))
    yield _call("_sample_multinomial", half, shape=(4,), get_prob=True)
    yield _call("_sample_unique_zipfian", range_max=50, shape=(2, 3))
    yield _call("_shuffle", half)
    yield _call("_sparse_retain", half, np.int32([0, 1, 1, 0]))
    yield _call("_contrib_getnnz", half)
    for name in ("flip_left_right", "flip_top_bottom", "lighting"):
        yield _call(f"_image_random_{name}", image)
    yield _call("_image_random_saturation", image, min_factor=0.5, max_factor=1.5)
    yield _call("_image_random_color_jitter", image, brightness=0.1, contrast=0.2, saturation=0.3, hue=0.1)
    for build in (*quantized_scenarios.GRAPHS.values(), quantized_scenarios.CACHED):
        symbol, inputs = build(mxjax)
        node = symbol.handle.outputs[0].node
        yield Call(node.operator, node.settings, list(inputs.values()))


def _by_operator():
    calls = {}
    for _, case in EVERY_CASE:
        operator = find(case.op)
        call = Call(
            operator, operator.parse(case.attrs), case.arrays(), case.wrt, case.train, case.numpy_mode
        )
        calls.setdefault(operator.name, []).append(call)
    for call in _unrecorded():
        calls.setdefault(call.operator.name, []).append(call)
    return calls


CALLS = _by_operator()
"""By the operator's name."""


STRIDE = 11


def parametrize_calls(metafunc, always):
    """Give a test that takes `calls` those of each operator that can be traced.

    Without `--all-cases` it gets only the first call of a fixed sample of operators, and of `always`.
    """
    if "calls" not in metafunc.fixturenames:
        return
    chosen = {name: [call for call in CALLS[name] if not call.needs_concrete_inputs] for name in CALLS}
    if not metafunc.config.getoption("--all-cases"):
        sample = [name for name in chosen if name in always or zlib.crc32(name.encode()) % STRIDE == 0]
        chosen = {name: chosen[name][:1] for name in sample}
    metafunc.parametrize("calls", [pytest.param(calls, id=name) for name, calls in chosen.items() if calls])
