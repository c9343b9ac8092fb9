"""What a launcher tells a process through its environment: the job, its place in it, and so its GPU."""

import glob
import os
from dataclasses import dataclass

from mxjax._core.errors import listed, require

_NUMBERS = (
    "DMLC_WORKER_ID",
    "DMLC_TASK_ID",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "SLURM_PROCID",
)
_SIZES = ("DMLC_NUM_WORKER", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS")


def _number(*names: str) -> int | None:
    """The value of the first of these variables that is set."""
    for name in names:
        if text := os.environ.get(name, "").strip():
            require(text.isdecimal(), f"{name} must be a whole number from 0, not {text!r}")
            return int(text)
    return None


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


@dataclass(frozen=True)
class Job:
    host: str
    port: int
    """With `host`, where the workers meet."""
    size: int
    """The number of workers."""
    number: int | None
    """Ranks follow the order of these numbers. Some launchers count from 1, or count the servers too."""
    patience: int | None
    """The seconds of silence after which a worker counts as dead."""


def read_job() -> Job:
    host, port, size = os.environ.get("DMLC_PS_ROOT_URI", ""), _number("DMLC_PS_ROOT_PORT"), _number(*_SIZES)
    given = {"DMLC_PS_ROOT_URI": host, "DMLC_PS_ROOT_PORT": port, "DMLC_NUM_WORKER": size}
    missing = [name for name, value in given.items() if not value]
    require(
        not missing,
        f"a distributed store needs jax.distributed.initialize(), or the variables {listed(missing)}",
    )
    assert port and size
    require(port < 2**16, f"DMLC_PS_ROOT_PORT must be below 65536, not {port}")
    rank = _number("DMLC_WORKER_ID") or 0
    require(rank < size, f"DMLC_WORKER_ID is {rank}, but there are only {size} workers")
    patience = _number("PS_HEARTBEAT_TIMEOUT")
    return Job(host, port, size, _number(*_NUMBERS), 60 if patience is None else patience or None)


def local_rank() -> int | None:
    """This worker's number on its host, if the launcher shows that it may share the host with others."""
    host = os.environ.get("DMLC_PS_ROOT_URI")
    if not host or _number(*_SIZES) == 1:
        return None
    on_one_host = is_loopback(host) or os.environ.get("DMLC_JOB_CLUSTER") == "local"
    if on_one_host and (number := _number("DMLC_WORKER_ID", "DMLC_TASK_ID")) is not None:
        return number
    if (number := _number("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID")) is not None:
        return None if _number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS") == 1 else number
    hosts = _number("SLURM_STEP_NUM_NODES", "SLURM_NNODES")
    if hosts and hosts == _number("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"):
        return None
    return _number("SLURM_LOCALID", *(_NUMBERS if on_one_host else ()))


def take_own_gpu() -> None:
    """Hide the other workers' GPUs, as JAX reserves most of each GPU that it touches."""
    if os.environ.get("MXJAX_OWN_GPU") == "0" or (number := local_rank()) is None:
        return
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        gpus = visible.split(",")
    else:
        gpus = [str(i) for i in range(len(glob.glob("/dev/nvidia[0-9]*")) or number + 1)]
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[number % len(gpus)]
