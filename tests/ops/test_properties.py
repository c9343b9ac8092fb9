"""Properties of every operator, each tried on the operator's first case."""

import jax
import numpy as np
import pytest

from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find
from mxjax._core.operator.rules import merge
from mxjax._core.scopes import numpy_shapes
from mxjax._parity.case import head_gradient
from mxjax._parity.functional import as_function, needs_64_bits
from tests.compat.replay import EVERY_CASE, assert_same, parameters

pytestmark = pytest.mark.usefixtures("strict_promotion")


def first_of_each_operator(cases):
    return parameters({find(case.op): (family, case) for family, case in reversed(cases)}.values())


COMPILED = [(f, c) for f, c in EVERY_CASE if not find(c.op).is_host_step(find(c.op).parse(c.attrs))]
SMOOTH = [(f, c) for f, c in COMPILED if c.wrt and c.derivative]


@pytest.mark.parametrize(("family", "case"), first_of_each_operator(COMPILED))
def test_jit_and_vmap_agree_with_the_plain_call(family, case):
    function, arrays = as_function(case), case.arrays()
    with jax.enable_x64(needs_64_bits(case)):
        plain = function(*map(jax.device_put, arrays))
        batched = jax.jit(jax.vmap(function, axis_size=2))(*(np.stack([x, x]) for x in arrays))
    for want, got in zip(plain, batched, strict=True):
        assert_same(np.asarray(got)[1], want)


@pytest.mark.parametrize(("family", "case"), first_of_each_operator(SMOOTH))
def test_gradient_agrees_with_finite_differences(family, case):
    operator, function = find(case.op), as_function(case)
    count = len(operator.output_names(operator.parse(case.attrs)))
    arrays = [x.astype("float64") if x.dtype.kind == "f" else x for x in case.arrays()]
    directions = {i: np.random.RandomState(i).uniform(-1, 1, arrays[i].shape) for i in case.wrt}

    def along(step):
        outputs = function(
            *(x + step * directions[i] if i in directions else x for i, x in enumerate(arrays))
        )
        return sum((x.astype("float64") * head_gradient(x.shape, "float64")).sum() for x in outputs[:count])

    with jax.enable_x64(True):
        measure = jax.jit(jax.value_and_grad(along))
        slope = (float(measure(1e-6)[0]) - float(measure(-1e-6)[0])) / 2e-6
        assert float(measure(0.0)[1]) == pytest.approx(slope, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(("family", "case"), parameters(COMPILED))
def test_dtype_rule_is_true_with_64_bits_switched_on(family, case):
    operator, arrays = find(case.op), case.arrays()
    stated = operator.output_dtypes([x.dtype.name for x in arrays], operator.parse(case.attrs))
    with jax.enable_x64(True):
        real = jax.eval_shape(as_function(case), *arrays)
    assert stated == [x.dtype.name for x in real[: len(stated)]]


@pytest.mark.parametrize(("family", "case"), parameters(COMPILED))
def test_shape_rule_agrees_with_real_shapes_whichever_one_is_hidden(family, case):
    operator, arrays = find(case.op), case.arrays()
    settings = operator.parse(case.attrs)
    names = operator.given_inputs(settings, len(arrays)), operator.output_names(settings)
    with jax.enable_x64(True):
        real = [x.shape for x in (*arrays, *jax.eval_shape(as_function(case), *arrays)[: len(names[1])])]
    node = Node("node", operator, tuple(Entry(Node(name)) for name in names[0]), case.attrs)
    entries = (*node.inputs, *node.outputs)
    dtypes = {entry.node: x.dtype.name for entry, x in zip(node.inputs, arrays)}
    for hidden in (None, *node.inputs[:4]):
        given = {entry.node: shape for entry, shape in zip(node.inputs, real) if entry != hidden}
        with numpy_shapes(case.numpy_mode):
            inferred = infer(Graph(node.outputs or node.inputs), given, dtypes).shapes
        for entry, shape in zip(entries, real):
            assert (
                inferred[entry] == shape
                if hidden is None
                else merge(inferred[entry], shape, entry.name) == shape
            )
