import pytest

from tests.compat.replay import EVERY_CASE, assert_answers, parameters, run_with_ops


@pytest.mark.parametrize(("family", "case"), parameters(EVERY_CASE))
def test_operator_gives_mxnets_answer(family, case):
    assert_answers(run_with_ops(case), family, case)
