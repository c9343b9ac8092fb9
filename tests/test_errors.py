import pytest

from mxjax._core.errors import MXNetError, import_extra


def test_an_absent_extra_says_how_to_install_it():
    with pytest.raises(MXNetError, match=r'needs absent_package.part: run  pip install "\.\[viz\]"'):
        import_extra("absent_package.part", "viz")


@pytest.mark.parametrize("line", ["from os import gone", "import gone"])
def test_an_extra_that_fails_to_import_gives_the_cause(line, tmp_path, monkeypatch):
    (tmp_path / "broken_package.py").write_text(line)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match=r"installed but does not import \(.*gone"):
        import_extra("broken_package", "viz")
