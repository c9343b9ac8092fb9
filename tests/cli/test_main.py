import subprocess
import sys


def test_the_demo_agrees_with_the_labels(mxjax):
    assert "10 of 10 held-out digits are right." in mxjax("demo")


def test_the_module_reports_an_error_in_one_line(tmp_path):
    command = [sys.executable, "-m", "mxjax", "convert", tmp_path / "gone.npz", "x.params"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == f"mxjax: error: cannot read {tmp_path / 'gone.npz'}: there is no such file\n"
