import errno
import os
import subprocess
import sys

import pytest

from mxjax import MXNetError
from mxjax._core.formats import files

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")


def test_a_full_disk_is_raised_and_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "модель #1.params"
    files.write_bytes(path, b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(MXNetError, match=r"модель #1\.params: No space left"):
        files.write_bytes(path, b"later")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_a_killed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "x"
    path.write_bytes(b"earlier")
    script = (
        "import os, sys; from mxjax._core.formats import files\n"
        "with files.replacing(sys.argv[1]) as f: f.write(bytes(100000)); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == b"earlier"


def test_formats_do_not_import_jax():
    script = "import sys, mxjax.cli; from mxjax._core.formats import recordio; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@posix
def test_a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_own(tmp_path):
    (tmp_path / "usual").touch()
    files.write_bytes(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    (tmp_path / "new").chmod(0o640)
    files.write_bytes(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o640


@posix
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    files.write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        files.write_bytes(tmp_path / "pipe", b"new")
        assert pipe.read() == b"new"


@pytest.mark.parametrize(
    ("path", "reading", "writing"),
    [
        ("gone/x", "no such file", "folder does not exist"),
        (".", "is a folder", "is a folder"),
        ("s3://bucket/x", "not URLs", "not URLs"),
        (3, "not int", "not int"),
    ],
)
def test_a_bad_path_gets_its_cause(path, reading, writing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MXNetError, match=reading), files.reading(path):
        pass
    with pytest.raises(MXNetError, match=writing):
        files.write_bytes(path, b"")
