import os
import socket

import pytest


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def environment(monkeypatch):
    """The process's variables, without those of any launcher that runs the tests."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(("DMLC", "OMPI", "PMI", "SLURM", "CUDA"))}
    monkeypatch.setattr(os, "environ", own)
    return own
