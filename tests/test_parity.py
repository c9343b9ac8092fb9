"""Every way to call an operator gives MXNet's recorded outputs, gradients and state."""

import contextlib
import functools
from collections.abc import Callable
from typing import NamedTuple

import pytest

import mxjax
from mxjax._core.operator.registry import find
from mxjax._parity import routes
from mxjax._parity.functional import run_with_ops
from tests.compat.replay import EVERY_CASE, assert_answers


class Route(NamedTuple):
    run: Callable
    scope: Callable = contextlib.nullcontext
    sampled: bool = True
    """Whether it takes only its share of the sample, unless `--all-cases` is given."""


FACES = {name: functools.partial(run, mxjax) for name, run in routes.ROUTES.items()}
ROUTES = {
    "ops": Route(run_with_ops, sampled=False),
    **{
        f"{name}-{mode}": Route(run, functools.partial(mxjax.execution, mode), sampled=mode == "compiled")
        for mode in ("interpreted", "compiled")
        for name, run in FACES.items()
    },
}
STRIDE = 13
"""A sampled route takes one case in so many."""


def is_special(case):
    """Whether the runtime treats the call unlike a plain function."""
    operator = find(case.op)
    settings = operator.parse(case.attrs)
    return operator.state_in_backward or operator.starts_gradient(settings) or operator.is_host_step(settings)


def sample(turn):
    """Different cases for each turn, and the first case of each special operator."""
    special = {find(case.op): case.id for _, case in reversed(EVERY_CASE) if is_special(case)}
    return {case.id for _, case in EVERY_CASE[turn::STRIDE]} | set(special.values())


def pytest_generate_tests(metafunc):
    shares = {name: sample(turn) for turn, name in enumerate(ROUTES) if ROUTES[name].sampled}
    if metafunc.config.getoption("--all-cases"):
        shares = {}
    calls = [
        pytest.param(route, family, case, id=f"{name}-{family}-{case.id}")
        for family, case in EVERY_CASE
        for name, route in ROUTES.items()
        if routes.can_run(name.partition("-")[0], family, case)
        and (name not in shares or case.id in shares[name])
    ]
    metafunc.parametrize(("route", "family", "case"), calls)


def test_route_gives_mxnets_answer(route, family, case):
    with route.scope():
        answers = route.run(case)
    assert_answers(answers, family, case)
