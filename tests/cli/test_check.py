import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from mxjax import MXNetError
from mxjax._parity import own
from mxjax._parity.answers import compare_arrays, expected
from mxjax._parity.case import families
from mxjax._parity.plan import Call, Request, chosen_cases
from mxjax._parity.replay import Replay

FLAWED = """
import contextlib, os, time, types
import numpy as np

class Array:
    def __init__(self, values, dtype="float32"):
        self.values = np.array(values, dtype)
    def asnumpy(self):
        return self.values

class Operators:
    def _zeros(shape, dtype="float32"):
        print("chatter")
        return Array(np.zeros(shape), dtype)
    def _ones(shape, dtype="float32"):
        return Array(np.full(shape, 2), dtype)
    def _full(**attrs):
        os.write(2, b"\\x1b[2Jfatal")
        os.kill(os.getpid(), 9)
    def _set_value(**attrs):
        os._exit(3)

class Public:
    def shape_array(data):
        time.sleep(600)
    def size_array(data):
        return Array([data.values.size], "int64")

cpu = lambda number: contextlib.nullcontext()
nd = types.SimpleNamespace(array=Array, _internal=Operators, op=Public)
autograd = types.SimpleNamespace(pause=lambda train_mode: contextlib.nullcontext())
"""
DENSE = Call("dense", families()["dense"][0], "ops")


def test_mxjax_passes_in_xla_on_the_chosen_device(mxjax):
    routes = ["--route", "ops", "--route", "executor", "--execution", "compiled"]
    lines = mxjax("check", "dens?", "--quick", "--device", "cpu:1", *routes, "--report", "report.json")
    assert lines[-2:] == ["Calls ran: 2 in XLA.", "2 passed, 0 failed"]
    assert any(line.startswith("dense 2 2 2 0 ") for line in lines)
    report = json.loads(Path("report.json").read_text())
    assert (report["ok"], report["device"], report["jax"]) == (True, "cpu:1", jax.__version__)
    assert [(x["route"], x["gradients"]) for x in report["calls"]] == [
        ("ops", [0, 1, 2]),
        ("executor", [0, 1, 2]),
    ]


def test_another_module_needs_no_jax_and_may_crash_or_hang(tmp_path):
    (tmp_path / "flawed.py").write_text(FLAWED)
    for name in ("jax", "ml_dtypes", "scipy"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    words = ["check", "creation", "--module", "flawed", "--timeout", "1", "--report", "report.json"]
    done = subprocess.run(
        [sys.executable, "-m", "mxjax", *words],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "\\x1b[2Jfatal" in done.stdout and "\x1b" not in done.stdout and "chatter\n" not in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["ok"], report["complete"]) == (False, True)
    assert report["total"]["calls"] == len(families()["creation"])
    found = {x["operator"]: f"{x['status']}: {x['detail']}" for x in reversed(report["calls"])}
    assert found["_zeros"] == found["size_array"] == "passed: "
    assert found["_ones"].startswith("differed: output 0 has 2")
    assert found["_eye"].startswith("raised: AttributeError")
    assert found["_full"].startswith("crashed: the process ended with signal 9")
    assert found["shape_array"] == "crashed: it took more than the limit of 1 s (--timeout)"
    assert found["_set_value"].startswith("listed: crashed: the process ended with status 3")


def test_an_interrupted_run_keeps_its_report(mxjax, monkeypatch):
    Path("flawed.py").write_text(FLAWED)
    calls = Replay.__iter__

    def interrupted(replay):
        yield from itertools.islice(calls(replay), 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(Replay, "__iter__", interrupted)
    lines = mxjax("check", "dense", "--module", "flawed", "--report", "report.json", status=130)
    assert f"The run stopped after 1 of {len(families()['dense'])} calls." in lines
    report = json.loads(Path("report.json").read_text())
    assert (report["ok"], report["complete"], len(report["calls"])) == (False, False, 1)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("window", "no family is called 'window'; use activations"),
        ("--module absent", "cannot check absent: ModuleNotFoundError: No module named 'absent'"),
        ("--module mxnet --route ops", "the only route for another module is nd"),
        ("--module mxnet --execution compiled", "applies only to mxjax"),
        ("--route ops --execution interpreted", "does not apply to the route ops"),
        ("--timeout 0", "--timeout is above 0"),
    ],
)
def test_what_cannot_be_checked_is_refused(mxjax, words, error):
    mxjax("check", *words.split(), error=error)


def test_a_quick_run_has_every_family():
    quick = chosen_cases(Request(quick=True))
    assert all(0 < len(quick[name]) <= 1 + len(cases) // 10 for name, cases in families().items())


@pytest.mark.parametrize(("device", "error"), [("tpu", "JAX finds no tpu"), ("cpu:99", "there is no cpu:99")])
def test_a_missing_device_is_not_replaced_by_another(device, error):
    with pytest.raises(MXNetError, match=error):
        own.Own(Request(device=device))


def test_a_result_from_another_device_or_from_numpy_proves_nothing(monkeypatch):
    target = own.Own(Request(device="cpu:1", execution="interpreted"))
    assert target.check(DENSE._replace(route="nd")).back_end == "numpy"
    target._on_cpu = False
    with pytest.raises(MXNetError, match="it ran in NumPy"):
        target.check(DENSE._replace(route="nd"))
    monkeypatch.setattr(
        own, "run_with_ops", lambda case, read: read(jax.device_put(np.ones(1), jax.devices()[0]))
    )
    with pytest.raises(MXNetError, match="a result is on"):
        target.check(DENSE)


@pytest.mark.parametrize(
    ("precision", "error", "error_at_highest", "status"),
    [
        ("tensorfloat32", 3e-3, 0, "rounded"),
        ("tensorfloat32", 3e-3, 3e-3, "differed"),
        ("tensorfloat32", 0.1, 0, "differed"),
        (None, 3e-3, 0, "differed"),  # a CPU has no TF32
    ],
)
def test_tf32_excuses_a_small_error_that_full_precision_removes(
    monkeypatch, precision, error, error_at_highest, status
):
    def run(case, read):
        off = error_at_highest if jax.config.jax_default_matmul_precision == "highest" else error
        return {key: x + np.float32(off) for key, x in expected("dense", case).items()}

    monkeypatch.setattr(own, "run_with_ops", run)
    with jax.default_matmul_precision(precision):
        assert own.Own(Request(device="cpu")).check(DENSE).status == status


@pytest.mark.parametrize(
    ("got", "want", "dtype", "fault"),
    [
        ([np.nan, np.inf, 100.01], [np.nan, np.inf, 100], "float32", ""),
        ([0, 100.02], [0, 100], "float32", "has 100.02 at [1], not 100.0"),
        ([0, np.nan], [0, 1], "float32", "has nan at [1], not 1.0"),
        ([1], [np.nan], "float32", "has 1.0 at [0], not nan"),
        ([1e30], [np.inf], "float32", "has 1e+30 at [0], not inf"),
        ([-np.inf], [np.inf], "float32", "has -inf at [0], not inf"),
        ([0, 2**60 + 1], [0, 2**60], "int64", f"has {2**60 + 1} at [1], not {2**60}"),
        ([[1]], [1], "bool", "is bool[1, 1], not bool[1]"),
    ],
)
def test_the_comparison_names_the_worst_element(got, want, dtype, fault):
    assert compare_arrays(np.array(got, dtype), np.array(want, dtype)).fault == fault
