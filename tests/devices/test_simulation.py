import subprocess
import sys
from pathlib import Path

import pytest


def test_placement_on_a_simulated_host_with_two_gpus(request):
    if request.config.getoption("--two-gpus"):
        pytest.skip("this run is on that host already")
    tests = Path(__file__).with_name("test_placement.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--two-gpus=cpu", tests]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout
