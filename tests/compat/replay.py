"""The recorded cases as pytest's parameters, and their comparison as assertions."""

import pytest

import mxjax.ops  # noqa: F401  (registers the operators)
from mxjax._parity.answers import compare, compare_arrays
from mxjax._parity.case import families

EVERY_CASE = [(family, case) for family, cases in families().items() for case in cases]


def parameters(cases):
    return [pytest.param(family, case, id=f"{family}-{case.id}") for family, case in cases]


def assert_same(got, want, label=""):
    fault = compare_arrays(got, want).fault
    assert not fault, f"{label} {fault}"


def assert_answers(got, family, case):
    fault = compare(got, family, case).fault
    assert not fault, fault
