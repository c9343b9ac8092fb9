import numpy as np
import pytest

import mxjax as mx
from mxjax import nd, sym


def weighted_sums(F, x, state, w):
    outputs, last = F.contrib.foreach(lambda row, s: (row * F.exp(w) + s, F.tanh(s + row)), x, state)
    return [outputs, last]


def doubling(F, x, state, w):
    outputs, last = F.contrib.while_loop(
        lambda s, i: i < 2, lambda s, i: (s * w, [s * 2 + x.sum(0), i + 1]), [state, F.zeros(1)], 4
    )
    return [outputs, *last]


def nested(F, x, state, w):
    def body(row, s):
        chosen = F.contrib.cond(row.sum() > 0, lambda: row * w, lambda: s - w)
        return F.contrib.foreach(lambda item, _: (item * s.sum(), []), chosen, [])[0], s + chosen

    return list(F.contrib.foreach(body, x, state))


PROGRAMS = [weighted_sums, doubling, nested]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_graph_and_its_saved_form_give_the_outputs_and_gradients_of_the_python_loop(program):
    values = {"x": nd.array([[1, 2], [-3, 1], [0.5, 0]]), "state": nd.array([1, -1]), "w": nd.array([0.5, 2])}
    for value in values.values():
        value.attach_grad()
    with mx.autograd.record():
        expected = program(nd, **values)
    mx.autograd.backward(expected[:2])
    net = sym.load_json(sym.Group(program(sym, *map(sym.var, values))).tojson())
    executor = net.bind(mx.cpu(), values, {name: nd.zeros(x.shape) for name, x in values.items()})
    outputs = executor.forward(is_train=True)
    executor.backward([nd.ones(x.shape) for x in outputs])
    gradients = [executor.grad_dict[name] for name in values]
    for got, want in zip(
        [*outputs, *gradients], [*expected, *(x.grad for x in values.values())], strict=True
    ):
        np.testing.assert_allclose(got.asnumpy(), want.asnumpy(), rtol=1e-5, strict=True)


def recurrence():
    def step(row, state):
        return state, sym.FullyConnected(row, num_hidden=4, name="fc") + state

    return sym.contrib.foreach(step, sym.var("x"), sym.zeros((0, 4)))[0]


def test_shapes_and_dtypes_are_inferred_into_and_out_of_a_body():
    assert recurrence().list_arguments() == ["x", "fc_weight", "fc_bias"]
    assert recurrence().infer_shape(x=(5, 2, 3)) == ([(5, 2, 3), (4, 3), (4,)], [(5, 2, 4)], [])
    assert recurrence().infer_type()[0] == [np.float32] * 3


def test_a_shape_is_inferred_backwards_through_a_loop():
    rows = sym.contrib.foreach(lambda row, _: (sym.tanh(row), []), sym.var("x"), [])[0]
    assert (rows + sym.var("y")).infer_shape(y=(5, 2))[0] == [(5, 2), (5, 2)]


def test_what_was_computed_outside_a_body_stays_outside():
    scale = sym.exp(sym.var("w"))
    rows = sym.contrib.foreach(lambda row, _: (row * scale, []), sym.var("x"), [])[0]
    assert rows.get_children().list_outputs() == ["x", "exp0_output"]


def test_dropout_in_a_body_follows_the_mode_and_draws_for_each_step():
    rows = sym.contrib.foreach(lambda row, _: (sym.Dropout(row), []), sym.var("x"), [])[0]
    executor = rows.bind(mx.cpu(), [nd.ones((2, 64))])
    assert executor.forward()[0].asnumpy().min() == 1
    first, second = executor.forward(is_train=True)[0].asnumpy()
    assert set(first) == {0, 2} and not np.array_equal(first, second)


def test_moving_statistics_in_a_body_move_once_for_each_step():
    rows = sym.contrib.foreach(
        lambda x, _: (sym.BatchNorm(x, momentum=0.5, name="bn"), []), sym.var("x"), []
    )[0]
    assert rows.list_auxiliary_states() == []
    executor = rows.simple_bind(mx.cpu(), x=(2, 2, 1))
    executor.backward(executor.forward(is_train=True, x=nd.array([[[3], [5]], [[7], [9]]])))
    assert executor.arg_dict["bn_moving_mean"].asscalar() == 5


def test_float64_that_stays_inside_a_body_is_exact():
    def body(row, _):
        return ((row.astype("float64") + 2**-30) - 1).astype("float32"), []

    assert sym.contrib.foreach(body, sym.var("x"), [])[0].eval(x=nd.ones(1))[0].asscalar() == 2**-30


def test_a_body_that_ignores_a_loop_variable_is_refused():
    with pytest.raises(ValueError, match="does not use number 1"):
        sym.contrib.while_loop(lambda i, j: i < j, lambda i, j: ([], [i, i]), [sym.var("i"), sym.var("j")], 3)
