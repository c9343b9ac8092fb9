from types import SimpleNamespace

import pytest

import mxjax
from mxjax._core.operator.registry import find
from tests.compat.case import run_with_nd
from tests.compat.replay import EVERY_CASE, assert_same, expected, parameters

FIRST_CASES = {
    find(case.op): (family, case)
    for family, case in reversed(EVERY_CASE)
    if not case.op.startswith("_sparse_")  # those are in nd.sparse, which run_with_nd does not search
}
# A backward step compiles a second program, and the tape treats most operators alike.
WITH_GRADIENTS = {
    operator
    for position, operator in enumerate(FIRST_CASES)
    if position % 10 == 0 or operator.state_in_backward or operator.loss_head or operator.host
}


@pytest.mark.parametrize(("family", "case"), parameters(reversed(FIRST_CASES.values())))
def test_nd_gives_mxnets_answer(family, case):
    wrt = case.wrt if find(case.op) in WITH_GRADIENTS else ()
    call = SimpleNamespace(**{**vars(case), "wrt": wrt}, arrays=case.arrays)
    got = run_with_nd(mxjax, call)
    want = {key: x for key, x in expected(family, case).items() if wrt or not key.startswith("gradient")}
    assert sorted(key for key in got if key in want or not case.formula) == sorted(want)
    for key in want:
        assert_same(got[key], want[key], key)
