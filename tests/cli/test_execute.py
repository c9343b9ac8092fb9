import os
import subprocess
import sys
from pathlib import Path

import pytest

import mxjax.cli

PROGRAM = """
import multiprocessing, sys
import mxnet as mx, mxjax, numpy, neighbour
from mxnet.base import MXNetError

def report():
    print(mx.__version__, MXNetError is mxjax.MXNetError, hasattr(numpy, "float"), flush=True)

if __name__ == "__main__":
    print(sys.argv[1:], mxjax.__version__ != mx.__version__, flush=True)
    worker = multiprocessing.get_context("spawn").Process(target=report)
    worker.start()
    worker.join()
    sys.exit(3)
"""


@pytest.mark.parametrize("command, old_numpy", [(["program.py"], True), (["-m", "program"], False)])
def test_a_program_and_its_workers_import_mxnet(tmp_path, command, old_numpy):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "neighbour.py").touch()
    settings = {"PYTHONPATH": str(Path(mxjax.__file__).parents[1]), "MXJAX_OLD_NUMPY": str(int(old_numpy))}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "mxjax", "exec", *command, "-h", "--", "x"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.stdout, done.returncode) == (f"['-h', '--', 'x'] True\n1.9.1 True {old_numpy}\n", 3), (
        done.stderr
    )


def test_a_missing_script_is_named(capsys):
    assert mxjax.cli.main(["exec", "absent.py"]) == 1
    assert "'absent.py': there is no such file" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "start", "cause"),
    [
        (["-m", "absent"], "mxjax: error: cannot run 'absent'", "No module named absent"),
        (["."], "mxjax: error: cannot run '.'", "__main__"),
        (["-m", "program"], "Traceback", "No module named 'absent'"),
    ],
)
def test_only_the_programs_own_import_error_gives_a_traceback(tmp_path, command, start, cause):
    (tmp_path / "program.py").write_text("import absent")
    done = subprocess.run(
        [sys.executable, "-m", "mxjax", "exec", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(mxjax.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1 and done.stderr.startswith(start) and cause in done.stderr


def test_an_mxnet_that_is_already_imported_is_not_replaced(monkeypatch):
    monkeypatch.setitem(sys.modules, "mxnet", os)
    with pytest.raises(mxjax.MXNetError, match="already been imported"):
        mxjax.install_as_mxnet()
