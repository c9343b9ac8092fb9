import select
import sys

import numpy as np
import pytest
from PIL import Image

from mxjax._core.formats import files
from mxjax.cli import progress
from mxjax.demo import PREFIX

pty = pytest.importorskip("pty")


@pytest.fixture(autouse=True)
def _no_delay(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "_INTERVAL", 0.01)


@pytest.fixture
def terminal(monkeypatch):
    """A function that puts standard error on a terminal, and gives one that reads up to some text."""
    screen, device = pty.openpty()
    with open(screen, "rb", 0) as reader, open(device, "w") as writer, monkeypatch.context() as patch:

        def read_to(text):
            seen = ""
            while text not in seen:
                assert select.select([reader], [], [], 30)[0], seen
                seen += reader.read(4096).decode()
            return seen

        yield lambda: patch.setattr(sys, "stderr", writer) or read_to


def test_a_terminal_gets_a_bar_that_gives_way_to_messages_and_is_wiped(terminal):
    read_to = terminal()
    with progress.Progress("Starting") as line:
        read_to(" Starting\r")
        for item in line.over("Counting", "abcd"):
            if item == "c":
                read_to("[############            ] 2/4 Counting")
                progress.print_above("a warning")
                assert "    \ra warning\r\n" in read_to("a warning\r\n")
        read_to("Counting")
    progress.print_above("end")
    assert read_to("end\r\n").endswith("    \rend\r\n")


def test_reading_a_large_file_fills_the_bar(terminal, tmp_path):
    read_to = terminal()
    (tmp_path / "large").write_bytes(bytes(4 << 20))
    with progress.Progress("Reading"), files.reading(tmp_path / "large") as stream:
        stream.read(1 << 20)
        assert "[######   " in read_to("1/4 MiB Reading")
    assert files.reading_position() == (0, 0)


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        (["inspect", PREFIX], ["Reading the model", "Building the graph", "Inferring shapes"]),
        (["run", PREFIX, "a.png", "a.png"], ["Reading the model", "Reading images", "Running the model"]),
    ],
)
def test_commands_name_their_steps_but_not_into_a_pipe(mxjax, monkeypatch, words, steps):
    Image.fromarray(np.zeros((8, 8), "uint8")).save("a.png")
    shown, show = [], progress.Progress.show
    monkeypatch.setattr(progress.Progress, "show", lambda *given: shown.append(given[1]) or show(*given))
    assert not any(step in line for line in mxjax(*words) for step in steps)
    assert [step for step in dict.fromkeys(shown) if step in steps] == steps
