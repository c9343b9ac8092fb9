"""Each NumPy form gives the recorded answer to each recorded dense case that it accepts."""

import numpy as np
import pytest

from mxjax._core.numpy_forms import find_form
from mxjax._core.operator.registry import find
from mxjax._parity.answers import expected
from mxjax._parity.case import head_gradient
from tests.compat.replay import EVERY_CASE, assert_answers, parameters
from tests.numpy_forms.agreement import KEY


def form_for(case):
    operator = find(case.op)
    return find_form(operator, operator.parse(case.attrs), case.arrays())


def frozen(x):
    x = x.view()
    x.flags.writeable = False
    return x


def scattered(x):
    """The same elements, with gaps between them, in reversed and transposed order."""
    memory = np.zeros((*x.shape[::-1], 2), x.dtype)
    view = memory[(*[slice(None, None, -1)] * x.ndim, 0, ...)].T
    view[...] = x
    return frozen(view)


def run_with_form(family, case, lay_out):
    operator, inputs = find(case.op), [lay_out(x) for x in case.arrays()]
    settings = operator.parse(case.attrs)
    mode = {"key": KEY if operator.needs_key(settings, case.train) else None} if operator.takes_key else {}
    mode |= {"training": case.train} if operator.takes_training else {}
    count = len(operator.output_names(settings))
    with np.errstate(all="ignore"):
        results, pullback = form_for(case)(*inputs, **settings, **mode)
        answers = {f"output {i}": x for i, x in enumerate(results[:count])}
        answers |= {f"state {i}": x for i, x in zip(operator.state_positions(settings), results[count:])}
        if case.wrt and not pullback:  # the definition gives the gradients, and the parity test checks those
            answers |= {f"gradient {i}": expected(family, case)[f"gradient {i}"] for i in case.wrt}
        elif case.wrt:
            cotangents = [lay_out(np.asarray(head_gradient(x.shape, x.dtype))) for x in results[:count]]
            gradients = pullback([i in case.wrt for i in range(len(inputs))], *cotangents)
            assert len(gradients) == len(inputs)
            for i in case.wrt:
                answers[f"gradient {i}"] = np.zeros_like(inputs[i]) if gradients[i] is None else gradients[i]
    assert all(isinstance(x, np.ndarray) for x in answers.values())
    return answers


@pytest.mark.parametrize(("family", "case"), parameters(pair for pair in EVERY_CASE if form_for(pair[1])))
def test_a_form_gives_the_recorded_answer_whatever_the_strides(family, case):
    assert_answers(run_with_form(family, case, frozen), family, case)
    assert_answers(run_with_form(family, case, scattered), family, case)
