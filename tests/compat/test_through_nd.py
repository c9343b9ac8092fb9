import pytest

import mxjax
from mxjax.ops.registry import find
from tests.compat.case import run_with_nd
from tests.compat.replay import EVERY_CASE, assert_answers, parameters

FIRST_CASES = {find(case.op): (family, case) for family, case in reversed(EVERY_CASE)}


@pytest.mark.parametrize(("family", "case"), parameters(reversed(FIRST_CASES.values())))
def test_nd_gives_mxnets_answer(family, case):
    answers = run_with_nd(mxjax, case)
    if case.formula:  # a formula gives only the outputs
        answers = {key: x for key, x in answers.items() if key.startswith("output")}
    assert_answers(answers, family, case)
