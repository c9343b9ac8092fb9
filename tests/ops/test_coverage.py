import json
from fnmatch import fnmatchcase

import mxjax
from mxjax import sym
from mxjax._core.operator.registry import OPERATORS, find
from tests import program_scenarios
from tests.compat import operator_names
from tests.compat.replay import EVERY_CASE
from tests.ops import quantized_scenarios, test_images, test_numpy_samplers, test_samplers
from tests.ops.sparse import test_forms, test_graphs
from tests.symbol import test_control_flow

LEFT_OUT = {
    "MXNet's own machinery": ("_CachedOpThreadSafe", "_CrossDeviceCopy", "_CustomFunction", "_NoGradient"),
    "superseded by Custom": ("_NDArray", "_Native"),
    "host functions of mx.image": ("_cv*", "_npi_cv*", "_imdecode"),
}


def matches(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def operators_in(graph):
    """The names in a graph's JSON, and in its subgraphs."""
    for node in graph["nodes"]:
        yield node["op"]
        for subgraph in node.get("subgraphs", ()):
            yield from operators_in(subgraph)


def test_every_operator_is_among_the_calls_that_some_test_runs():
    names = {case.op for _, case in EVERY_CASE}
    names |= {*test_samplers.STATISTICALLY_TESTED, *test_images.STATISTICALLY_TESTED}
    names |= {*test_numpy_samplers.STATISTICALLY_TESTED}
    # A `Case` cannot hold a sparse input, a subgraph or a user's class.
    names |= {name for name, *_ in test_forms.CASES}
    names |= {*test_graphs.TESTED}
    names |= {build.op for build in (*quantized_scenarios.GRAPHS.values(), quantized_scenarios.CACHED)}
    x, y, z = map(sym.var, "xyz")
    program_scenarios.custom_calls(mxjax)
    graphs = [sym.Group(program(sym, x, y, z)) for program in test_control_flow.PROGRAMS]
    graphs.append(program_scenarios.STEPS["custom"](sym, x, y))
    for graph in graphs:
        # Only for these, as a program uses other operators without testing them.
        names |= {*operators_in(json.loads(graph.tojson()))} & {"_foreach", "_while_loop", "_cond", "Custom"}
    assert set(OPERATORS.values()) - set(map(find, names)) == set()


def test_the_registry_lacks_only_the_names_that_are_left_out():
    names = [name for each in operator_names.recorded() for name in each]
    patterns = [pattern for each in LEFT_OUT.values() for pattern in each]
    assert {name for name in names if name not in OPERATORS} == {x for x in names if matches(x, patterns)}


def test_the_registry_has_only_mxnets_names_and_groups_them_as_mxnet_does():
    ours = {}
    for name, operator in OPERATORS.items():
        ours.setdefault(operator, set()).add(name)
    theirs = {frozenset(OPERATORS.keys() & each) for each in operator_names.recorded()}
    plug_ins = {frozenset({"WarpCTC"})}  # which MXNet's wheels are built without
    assert set(map(frozenset, ours.values())) - plug_ins == theirs - {frozenset()}
