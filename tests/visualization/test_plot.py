import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import mxjax as mx
from mxjax.viz import plot_network

ODD_NAMES = {  # each with its spelling in DOT
    'say "hi"': r'"say \"hi\""',
    "<b>bold</b>": '"<b>bold</b>"',
    "back\\slash\\N\\": r'"back\\slash\\N\\"',
    'escaped\\"] x [': r'"escaped\\\"] x ["',
    "scope:name:0": '"scope:name:0"',
    "a&lt;b": '"a&amp;lt;b"',
    "edge": '"edge"',
}


def odd_network():
    return mx.sym.add_n(*map(mx.sym.var, ODD_NAMES), name="<sum:0>")


def edges(drawing):
    return [line.strip() for line in drawing.body if " -> " in line]


def test_a_model_is_drawn_with_its_layers_and_shapes():
    drawing = plot_network(mx.load(mx.demo.PREFIX), "digits", "png", dtype={"data": np.float32})
    assert (drawing.format, drawing.filename) == ("png", "digits.gv")
    assert 'conv2 [label="conv2\nConvolution 3x3, 32"' in drawing.source
    assert 'conv2 -> bn2 [label=" 32x4x4(float32)"]' in edges(drawing)
    assert "conv2_weight" not in drawing.source


def test_weights_and_node_attributes_are_shown_on_request():
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    assert edges(plot_network(net)) == ["data -> fc"]
    drawing = plot_network(net, shape={"data": (5, 3)}, node_attrs={"shape": "egg"}, hide_weights=False)
    assert edges(drawing) == ['data -> fc [label=" 3"]', 'fc_weight -> fc [label=" 2x3"]']
    assert drawing.source.count("shape=egg") == 3


def test_nodes_with_one_name_stay_apart():
    net = mx.sym.relu(mx.sym.relu(mx.sym.var("data"), name="x"), name="x")
    with pytest.warns(RuntimeWarning, match="same name.*: x"):
        assert edges(plot_network(net)) == ['data -> "node 1"', '"node 1" -> "node 2"']


def test_names_are_quoted_as_text():
    drawing = plot_network(odd_network(), title='<a "title">')
    assert drawing.source.startswith(r'digraph "<a \"title\">" {')
    for spelling in ODD_NAMES.values():
        assert f"[label={spelling} " in drawing.source
    assert len(edges(drawing)) == len(ODD_NAMES) and ":" not in "".join(edges(drawing))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot program")
def test_jupyter_shows_each_name_as_it_is():
    picture = ElementTree.fromstring(plot_network(odd_network())._repr_mimebundle_()["image/svg+xml"])
    shown = [element.text for element in picture.findall(".//{*}text")]
    assert sorted(shown) == sorted([*ODD_NAMES, "<sum:0>", "add_n"])


def test_jupyter_says_how_to_install_dot(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install graphviz" in plot_network(odd_network())._repr_mimebundle_()["text/plain"]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(mx.MXNetError, match=r"pip install .*\[viz\]"):
        plot_network(odd_network())
