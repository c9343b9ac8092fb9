import pytest

from mxjax.cli import main


@pytest.fixture
def mxjax(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. Returns its lines with single spaces, or checks its error."""
    monkeypatch.chdir(tmp_path)

    def command(*words, error=None, status=None):
        found = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert found == (status or error is not None), printed.err or printed.out
        if error:
            assert printed.err.startswith("mxjax: error: ") and printed.err.count("\n") == 1
            assert error in printed.err
        return [" ".join(line.split()) for line in (printed.out + printed.err).splitlines()]

    return command
