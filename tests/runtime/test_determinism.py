import os
import subprocess
import sys

import jax
import pytest

import mxjax as mx
from mxjax._core import determinism

VARIABLE = "MXNET_ENFORCE_DETERMINISM"


@pytest.mark.parametrize(("value", "added"), [("1", " --xla_gpu_deterministic_ops=true"), ("0", "")])
def test_importing_mxjax_passes_the_variable_on_to_xla(value, added):
    code = "import mxjax, os; print(os.environ['XLA_FLAGS'], end='')"
    environment = {**os.environ, VARIABLE: value, "XLA_FLAGS": "--other"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "--other" + added
    )


def test_calls_and_graphs_honour_it_when_it_is_set_late(monkeypatch, compiled):
    x, seen, jit = mx.nd.ones((3, 17, 1)), [], jax.jit
    graph = (mx.sym.var("x") + 2).bind(mx.cpu(), {"x": x})

    def spy(function, **options):
        seen.append(options.get("compiler_options"))
        return jit(function, **options)

    monkeypatch.setenv(VARIABLE, "1")
    monkeypatch.setattr(jax, "jit", spy)
    for run in (lambda: mx.nd.cumsum(x, axis=1)[:, 2], lambda: graph.forward()[0]):
        seen.clear()
        assert (run().asnumpy() == 3).all()
        assert {"xla_gpu_deterministic_ops": True} in seen


def test_it_warns_on_a_gpu_if_it_cannot_reach_the_users_own_programs(monkeypatch):
    jax.devices()
    monkeypatch.setenv(VARIABLE, "true")
    monkeypatch.setenv("XLA_FLAGS", "")
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with pytest.warns(UserWarning, match="does not hold under your own jax.jit"):
        determinism.extend_to_users_programs()
    assert os.environ["XLA_FLAGS"] == ""
