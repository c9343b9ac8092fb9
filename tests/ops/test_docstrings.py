import re

import mxjax.ops  # noqa: F401 (fills the registry)
from mxjax._core.operator.docstrings import NEW_STATE, Docstring
from mxjax._core.operator.registry import OPERATORS

DOCS = {operator: Docstring.parse(operator.function.__doc__) for operator in OPERATORS.values()}


def explained(doc):
    """The names in `Args:`, with any repeats."""
    lines = re.findall(r"(?m)^    (\S[^:\n]*):", doc.args)
    return sorted(name.lstrip("*") for line in lines for name in line.split(", "))


def test_every_operator_explains_exactly_its_parameters():
    wrong = {x.name: explained(doc) for x, doc in DOCS.items() if explained(doc) != sorted(x.parameters)}
    assert not wrong
    assert all(text.strip() for doc in DOCS.values() for text in doc.entries().values())


def test_every_operator_has_a_summary_of_one_line_and_says_what_it_returns():
    assert not [x.name for x, doc in DOCS.items() if "\n" in doc.description.partition("\n\n")[0]]
    assert not [x.name for x, doc in DOCS.items() if not doc.returns]


def test_new_state_is_told_where_the_front_ends_look_for_it():
    silent = {x.name for x, doc in DOCS.items() if x.state and not NEW_STATE.search(doc.returns)}
    never_change_it = {"_contrib_quantized_batch_norm", "_sg_mkldnn_conv"}
    have_none = {"multi_sgd_update", "preloaded_multi_sgd_update"}
    assert silent == never_change_it | have_none


def test_a_hundred_operators_have_an_example():
    assert sum(">>> " in doc.examples for doc in DOCS.values()) >= 100
