import pytest

import mxjax as mx


@pytest.fixture(autouse=True)
def names_from_zero():
    with mx.name.NameManager():
        yield
