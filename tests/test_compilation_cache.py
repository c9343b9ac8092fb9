import os
import subprocess
import sys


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
