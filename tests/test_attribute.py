import pytest

import mxjax as mx


def test_inner_scopes_and_own_attributes_win():
    with mx.AttrScope(__a__="outer", __b__="outer", __c__="outer"), mx.AttrScope(__b__="inner"):
        x = mx.sym.var("x", attr={"__c__": "own"})
    assert x.list_attr() == {"__a__": "outer", "__b__": "inner", "__c__": "own"}
    assert mx.sym.var("y").list_attr() == {}


def test_an_attribute_must_be_text():
    with pytest.raises(ValueError, match="lr_mult must be a string"):
        mx.AttrScope(lr_mult=1)
