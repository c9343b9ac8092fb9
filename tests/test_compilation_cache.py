import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mxjax import compilation_cache
from mxjax._core import jax_compat
from mxjax._core.runtime.compiling import Compiled

THRESHOLD = "jax_persistent_cache_min_compile_time_secs"


def test_a_second_run_of_the_command_line_compiles_nothing(tmp_path):
    def run():
        environment = {
            **os.environ,
            "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
            "MXJAX_EXECUTION": "compiled",
        }
        subprocess.run(
            [sys.executable, "-m", "mxjax", "demo"], env=environment, check=True, capture_output=True
        )
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.glob("*-cache")}

    first = run()
    assert first and run() == first


@pytest.fixture
def settings(monkeypatch, tmp_path):
    """JAX's settings as in a new process, apart from the real ones, which other tests run under."""
    values = SimpleNamespace(
        jax_compilation_cache_dir=None, jax_enable_compilation_cache=True, **{THRESHOLD: 1.0}
    )
    values.update = lambda name, value: setattr(values, name, value)
    monkeypatch.setattr(
        compilation_cache, "sys", SimpleNamespace(modules={"jax": SimpleNamespace(config=values)})
    )
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    compilation_cache.enable_unless_configured.cache_clear()
    return values


@pytest.mark.parametrize(
    "on_cpu, given, folder, threshold",
    [
        (False, {}, "~/.cache/mxjax", 0),
        (False, {THRESHOLD: 5}, "~/.cache/mxjax", 5),
        (False, {"jax_compilation_cache_dir": "mine"}, "mine", 1),
        (False, {"jax_enable_compilation_cache": False}, None, 1),
        (True, {}, None, 1),
    ],
)
def test_an_accelerators_first_program_turns_it_on_unless_the_user_has_chosen(
    settings, monkeypatch, on_cpu, given, folder, threshold
):
    vars(settings).update(given)
    monkeypatch.setattr(jax_compat, "default_is_cpu", lambda: on_cpu)
    Compiled("nothing", lambda: None, False)()
    assert settings.jax_compilation_cache_dir == (folder and os.path.expanduser(folder))
    assert getattr(settings, THRESHOLD) == threshold


def test_it_stays_off_where_its_folder_cannot_be_made(settings, tmp_path):
    (tmp_path / ".cache").touch()
    compilation_cache.enable_unless_configured()
    assert settings.jax_compilation_cache_dir is None
