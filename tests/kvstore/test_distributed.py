"""Whole jobs of two workers on 127.0.0.1."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mxjax as mx


def run_together(*programs):
    """The exit status, output and errors of each `(arguments, variables)`."""
    processes = [
        subprocess.Popen(
            [sys.executable, *arguments],
            cwd=Path(__file__).parents[2],
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for arguments, variables in programs
    ]
    try:
        printed = [process.communicate(timeout=240) for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [(process.returncode, *texts) for process, texts in zip(processes, printed)]


def test_a_job_as_mxnets_local_launcher_starts_it(port, environment):
    environment |= dict(DMLC_PS_ROOT_URI="127.0.0.1", DMLC_PS_ROOT_PORT=str(port), JAX_PLATFORMS="cpu")
    environment |= dict(DMLC_NUM_WORKER="2", DMLC_NUM_SERVER="1", CUDA_VISIBLE_DEVICES="4,5")
    roles = [
        {"DMLC_ROLE": role, "DMLC_TASK_ID": str(i)} for i, role in enumerate(["worker", "worker", "server"])
    ]
    scheduler, first, second, server = run_together(
        *((["-m", "tests.kvstore.worker"], environment | x) for x in [{"DMLC_ROLE": "scheduler"}, *roles])
    )
    assert scheduler == server == (0, "", "")
    assert first[0] == -signal.SIGKILL, first[2]
    assert second[2].endswith("MXNetError: the distributed store cannot go on: worker 0 has ended\n")
    expected = dict(workers=2, first=[5, 5], sum=[6, 6], rows=[0.5, -1.5, 1], weight=1.5, overflow=[1])
    expected |= {
        "on the store": [-0.25, -6.5],
        "on the workers": [-0.25, -6.5],
        "compressed": [0, -1.5],  # 0.25 is held back until the second step, and 1 and 2 are cut to 0.5
        "sparse gradient": [-1.5, -1.5, 1],
        "out of step": True,
    }
    assert [json.loads(x[1]) for x in (first, second)] == [
        expected | {"rank": i, "GPU": str(4 + i)} for i in range(2)
    ]


OVER_JAX = """
import sys, jax, mxjax as mx
address, rank = sys.argv[1], int(sys.argv[2])
jax.distributed.initialize(address, 2, rank, None, "deactivate", coordinator_bind_address=address)
store = mx.kv.create("dist_sync")
store.init(0, out := mx.nd.zeros(1))
store.pushpull(0, mx.nd.full(1, rank + 1), out)
print(store.rank, store.num_workers, out.asscalar())
"""


def test_a_program_that_starts_jax_distributed_needs_no_variables(port, environment):
    environment |= {"JAX_PLATFORMS": "cpu", "no_proxy": "127.0.0.1"}
    done = run_together(*((["-c", OVER_JAX, f"127.0.0.1:{port}", str(i)], environment) for i in range(2)))
    assert [(status, text.splitlines()[-1:]) for status, text, _ in done] == [
        (0, ["0 2 3.0"]),
        (0, ["1 2 3.0"]),
    ]


def test_a_distributed_store_does_not_quietly_run_alone(environment):
    with pytest.raises(mx.MXNetError, match="DMLC_NUM_WORKER"):
        mx.kv.create("dist_sync")
