"""A name from a file cannot drive the terminal."""

import logging
import warnings

import numpy as np
import pytest

import mxjax as mx
from mxjax._core.errors import printable
from mxjax.cli import main

NAME = "a\x1b[2J\x9b\u202e"
SHOWN = "a\\x1b[2J\\x9b\\u202e"


@pytest.fixture
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    symbol = mx.sym.FullyConnected(mx.sym.var(f"{NAME}x"), num_hidden=1, no_bias=True, name=NAME)
    weights = {f"{NAME}_weight": mx.nd.ones((1, 2)), f"{NAME}_spare": mx.nd.ones(1)}
    mx.model.save_checkpoint("net", 0, symbol, weights, {})
    np.save("x.npy", np.ones((1, 2), "float32"))
    (tmp_path / "labels.txt").write_text(NAME, encoding="utf-8")
    return mx.sym.load("net-symbol.json")


def assert_escaped(text):
    assert SHOWN in text and not {"\x1b", "\x9b", "\u202e"} & set(text), ascii(text)


@pytest.mark.parametrize(
    "command",
    [
        "inspect net",
        "inspect net --shape y=1",
        "run net x.npy",
        "run net x.npy --labels labels.txt",
        "run net",
    ],
)
def test_commands_escape_names(net, capsys, command):
    main(command.split())
    assert_escaped("".join(capsys.readouterr()))


def test_descriptions_escape_names(net, capsys):
    mx.viz.print_summary(net)
    block = mx.gluon.SymbolBlock(net, [mx.sym.var(f"{NAME}x")])
    for text in capsys.readouterr().out, net, net.debug_str(), block, block.collect_params():
        assert_escaped(str(text))


def test_warnings_errors_and_logs_escape_names(net, caplog):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_escaped(repr(mx.load("net")))
    assert_escaped(" ".join(str(x.message) for x in caught))
    assert_escaped(str(mx.MXNetError(f"no {NAME}")))
    monitor, executor = mx.mon.Monitor(1), net.simple_bind(mx.cpu(), **{f"{NAME}x": (1, 2)})
    monitor.install(executor)
    monitor.tic()
    executor.forward()
    with caplog.at_level(logging.INFO):
        monitor.toc_print()
    assert_escaped(" ".join(caplog.messages))


def test_the_spaces_and_joiners_of_other_scripts_stay():
    text = "柴\u3000犬, n\xa0°1, \u0645\u06cc\u200c\u0631\u0648\u0645"
    assert printable(f"{text}\r\n") == f"{text}\\r\\n"
