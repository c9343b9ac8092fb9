"""The launcher's variables, and workers as threads on 127.0.0.1."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mxjax import MXNetError, context, nd
from mxjax._core.cluster import launcher, meeting
from mxjax._core.cluster.launcher import Job
from mxjax._core.cluster.peers import Peers
from mxjax.kvstore.transports import OverSockets

JOB = {"DMLC_PS_ROOT_URI": "head", "DMLC_PS_ROOT_PORT": "9091", "DMLC_NUM_WORKER": "8"}


@pytest.mark.parametrize(
    ("variables", "number", "gpus"),
    [
        ("", None, "a,b,c"),
        ("DMLC_TASK_ID=1 DMLC_JOB_CLUSTER=local SLURM_PROCID=0 SLURM_LOCALID=0", 1, "b"),
        ("DMLC_TASK_ID=1 DMLC_JOB_CLUSTER=local MXJAX_OWN_GPU=0", 1, "a,b,c"),
        ("DMLC_TASK_ID=1", 1, "a,b,c"),
        ("OMPI_COMM_WORLD_RANK=6 OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3", 6, "c"),
        ("PMI_RANK=6 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1", 6, "a,b,c"),
        ("SLURM_PROCID=7 SLURM_LOCALID=3 SLURM_NTASKS=8 SLURM_NNODES=2", 7, "a"),
        ("SLURM_PROCID=7 SLURM_LOCALID=0 SLURM_NTASKS=8 SLURM_NNODES=8", 7, "a,b,c"),
    ],
)
def test_a_workers_number_and_gpu_come_from_its_launcher(environment, variables, number, gpus):
    environment |= JOB | {"CUDA_VISIBLE_DEVICES": "a,b,c"} | dict(x.split("=") for x in variables.split())
    for _ in range(2):  # a worker's own children do it again
        meeting.take_role()
    assert launcher.read_job() == Job("head", 9091, 8, number, 60)
    assert environment["CUDA_VISIBLE_DEVICES"] == gpus


def test_a_worker_may_name_its_only_gpu_by_its_local_rank(environment, monkeypatch):
    environment |= JOB | {"SLURM_LOCALID": "2"}
    monkeypatch.setattr(context, "accelerators", lambda: ["own"])
    assert [context._device.__wrapped__(True, i) for i in (0, 2)] == ["own", "own"]
    with pytest.raises(MXNetError, match=r"no gpu\(1\)"):
        context._device.__wrapped__(True, 1)


@pytest.mark.parametrize(
    ("name", "value"), [("DMLC_TASK_ID", "one"), ("DMLC_WORKER_ID", "8"), ("DMLC_PS_ROOT_PORT", "70000")]
)
def test_a_bad_variable_is_named(environment, name, value):
    environment |= JOB | {name: value}
    with pytest.raises(MXNetError, match=name):
        launcher.read_job()


def test_a_scheduler_without_workers_ends_cleanly(environment, port, monkeypatch):
    environment |= JOB | {
        "DMLC_ROLE": "scheduler",
        "DMLC_PS_ROOT_URI": "127.0.0.1",
        "DMLC_PS_ROOT_PORT": str(port),
    }
    monkeypatch.setattr(meeting, "IDLE_SECONDS", 0)
    with pytest.raises(SystemExit, match="0"):
        meeting.take_role()


def in_threads(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def test_three_workers_sum_arrays_of_any_dtype_and_all_see_one_end(port):
    workers = in_threads(meeting.join, [Job("127.0.0.1", port, 3, number, 60) for number in (3, 4, 2)])
    assert [peers.rank for peers in workers] == [1, 2, 0]
    values = [np.arange(10**6, dtype="float32"), np.int64([2**60 + 1]), np.float16([[1, 2]]), np.float32([7])]
    arrays = [nd.array(x, dtype=x.dtype) for x in values]
    for totals in in_threads(lambda peers: OverSockets(peers).sum(arrays, "a test"), workers):
        for total, value in zip(totals, values, strict=True):
            np.testing.assert_array_equal(total.asnumpy(), 3 * value, strict=True)
    workers.pop(0).close()
    for peers in workers:
        with pytest.raises(MXNetError, match="worker 1 has ended"):
            peers.exchange([b""] * 3)


def test_workers_without_numbers_get_ranks_and_a_stray_connection_gets_none(port):
    job = Job("127.0.0.1", port, 2, None, 60)
    listener = meeting._take_port(job)
    with ThreadPoolExecutor(1) as pool, socket.create_connection(("127.0.0.1", port)) as stray:
        stray.sendall(b"GET / HTTP/1.0\r\n\r\n")
        accepted = pool.submit(meeting._accept, listener, meeting.time.monotonic() + 0.1)
        assert isinstance(accepted.exception(), TimeoutError)
    listener.close()
    workers = in_threads(meeting.join, [job, job])
    assert sorted(peers.rank for peers in workers) == [0, 1]
    workers[0].close()


def test_a_worker_that_never_comes_is_reported(port, monkeypatch):
    monkeypatch.setattr(meeting, "JOIN_SECONDS", 0.2)
    with pytest.raises(MXNetError, match="only 1 of 2 came"):
        meeting.join(Job("127.0.0.1", port, 2, 0, 60))


def test_a_silent_worker_counts_as_dead():
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        peers = Peers(0, {1: socket.create_connection(frozen.getsockname())}, patience=0.2)
        with pytest.raises(MXNetError, match=r"worker 1 has been silent for 0\.2 s"):
            peers.exchange([b"", b"gradients"])
