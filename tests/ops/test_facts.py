"""What operators declare of themselves, checked against their signatures and their results."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.operator.registry import OPERATORS, Operator, operator_of
from mxjax.amp import Policy

DEFAULTS = {field.name: field.default for field in dataclasses.fields(Operator)}
MAPS, CHANNELS = (2, 3, 4, 6), (3,)
LAYERS = [
    (ops.pooling, [MAPS], {"kernel": (2, 2)}),
    (ops.instance_norm, [MAPS, CHANNELS, CHANNELS], {}),
    (ops.leaky_relu, [MAPS], {"act_type": "elu"}),
    (ops.leaky_relu, [MAPS, CHANNELS], {"act_type": "prelu"}),
    (ops.leaky_relu, [MAPS, (1,)], {"act_type": "prelu"}),
    (ops.bilinear_resize_2d, [MAPS], {"scale_height": 2, "width": 5}),
    (ops.bilinear_resize_2d, [MAPS, (2, 1, 7, 3)], {"mode": "like"}),
    (ops.adaptive_avg_pooling_2d, [MAPS], {"output_size": 3}),
    (ops.up_sampling, [MAPS, (2, 1, 2, 3)], {"scale": 2, "sample_type": "nearest"}),
    (ops.sync_batch_norm, [MAPS, *[CHANNELS] * 4], {"key": "k", "fix_gamma": False}),
]


def draw(shapes):
    random = np.random.RandomState(0)
    return [jnp.asarray(random.uniform(-(shape == MAPS), 1, shape), "float32") for shape in shapes]


def test_facts_name_inputs_and_attributes_that_exist():
    for operator in set(OPERATORS.values()):
        own = {fact: getattr(operator, fact) for fact in ("weights", "indices", "exact_inputs", "operands")}
        own = {fact: names for fact, names in own.items() if names != DEFAULTS[fact]}
        attributes = {*own.pop("operands", ()), *operator.float32_when, operator.axis_attribute} - {None}
        assert attributes <= set(operator.attributes), operator
        assert all(set(names) <= set(operator.declared_inputs) for names in own.values()), operator


def test_mixed_precision_leaves_optimizer_steps_and_creation_alone():
    steps = [op.name for op in OPERATORS.values() if op.function.__module__.startswith("mxjax.ops.updates")]
    assert {Policy().kind(name) for name in (*steps, "_zeros", "_random_normal")} == {"unchanged"}


@pytest.mark.parametrize(("function", "shapes", "attributes"), LAYERS)
def test_the_channels_last_form_gives_the_operators_result(function, shapes, attributes):
    operator, inputs = operator_of(function), draw(shapes)
    form = operator.channels_last(operator.parse(attributes), shapes)
    kept = attributes if form.func is function else {}
    got = form(*(jnp.moveaxis(x, 1, -1) if x.ndim == 4 else x for x in inputs), **kept)
    np.testing.assert_allclose(jnp.moveaxis(got, -1, 1), function(*inputs, **attributes), atol=1e-5)


@pytest.mark.parametrize(("function", "shapes", "attributes"), LAYERS[:-1])
def test_a_per_sample_operator_gives_one_sample_the_same_result(function, shapes, attributes):
    operator, inputs = operator_of(function), draw(shapes)
    assert operator.is_per_sample(operator.parse(attributes), shapes)
    alone = function(*(x[1:] if x.ndim == 4 else x for x in inputs), **attributes)
    np.testing.assert_allclose(alone, function(*inputs, **attributes)[1:], atol=1e-5)


@pytest.mark.parametrize("gamma", [(2,), (2, 3)])
def test_slopes_along_the_batch_tie_prelu_to_its_layout(gamma):
    operator = operator_of(ops.leaky_relu)
    settings = operator.parse({"act_type": "prelu"})
    assert not operator.is_per_sample(settings, [MAPS, gamma])
    assert operator.channels_last(settings, [MAPS, gamma]) is None
