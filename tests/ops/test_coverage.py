from pathlib import Path

from mxjax._core.operator.registry import OPERATORS, find
from tests.compat.replay import EVERY_CASE
from tests.ops import test_images, test_samplers

# A `Case` cannot hold a subgraph, a user's class or a sparse input.
TESTED_ELSEWHERE = {
    "_foreach": "symbol/test_control_flow.py",
    "_while_loop": "symbol/test_control_flow.py",
    "_cond": "symbol/test_control_flow.py",
    "Custom": "test_operator.py",
    "_contrib_getnnz": "ops/sparse/test_forms.py",
    "_sparse_retain": "ops/sparse/test_forms.py",
}


def test_every_operator_has_a_case_or_a_statistical_test():
    names = [case.op for _, case in EVERY_CASE]
    names += [*test_samplers.STATISTICALLY_TESTED, *test_images.STATISTICALLY_TESTED]
    untested = {operator.name for operator in set(OPERATORS.values()) - set(map(find, names))}
    assert untested == set(TESTED_ELSEWHERE)
    for name, path in TESTED_ELSEWHERE.items():
        assert name.split("_")[-1] in (Path(__file__).parent.parent / path).read_text(encoding="utf-8"), name


def test_the_registry_has_all_of_mxnets_operators_and_names():
    assert (len(set(OPERATORS.values())), len(OPERATORS)) == (385, 575)
