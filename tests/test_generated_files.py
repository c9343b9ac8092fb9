from tools.generate import files


def test_generated_files_are_current():
    stale = [str(path) for path, text in files().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python -m tools.generate"
