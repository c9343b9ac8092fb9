import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import mxjax as mx


def test_two_processes_sum_their_gradients():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cluster = dict(DMLC_PS_ROOT_URI="127.0.0.1", DMLC_PS_ROOT_PORT=str(port), DMLC_NUM_WORKER="2")
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.kvstore.worker"],
            cwd=Path(__file__).parents[2],
            env=os.environ | cluster | {"DMLC_WORKER_ID": str(rank)},
            stdout=subprocess.PIPE,
        )
        for rank in range(2)
    ]
    try:
        printed = [worker.communicate(timeout=240)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    expected = dict(workers=2, first=[5, 5], sum=[6, 6], rows=[0.5, -1.5, 1], weight=1.5)
    expected |= {
        "on the store": [-0.25, -6.5],
        "on the workers": [-0.25, -6.5],
        "compressed": [0, -1.5],  # 0.25 is held back until the second step, and 1 and 2 are cut to 0.5
        "sparse gradient": [-1.5, -1.5, 1],
    }
    assert [json.loads(text.splitlines()[-1]) for text in printed] == [
        expected | {"rank": i} for i in range(2)
    ]


def test_a_distributed_store_does_not_quietly_run_alone(monkeypatch):
    monkeypatch.delenv("DMLC_NUM_WORKER", raising=False)
    with pytest.raises(mx.MXNetError, match="DMLC_NUM_WORKER"):
        mx.kv.create("dist_sync")
