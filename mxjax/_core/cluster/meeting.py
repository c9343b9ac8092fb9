"""How workers find each other. The scheduler hosts the meeting, or else the first worker to take its port."""

import atexit
import contextlib
import json
import os
import socket
import sys
import threading
import time
from typing import Any

from mxjax._core.cluster.launcher import Job, is_loopback, read_job, take_own_gpu
from mxjax._core.cluster.peers import Peers, receive, send
from mxjax._core.errors import MXNetError, require

JOIN_SECONDS = 600
"""How long a worker waits for the others to come."""
IDLE_SECONDS = 10
"""How long a scheduler on the loopback address waits for a first worker. There, they can do without it."""
_GREETING_SECONDS = 10


def take_role() -> None:
    """As in MXNet, a server or scheduler runs none of the program, and ends with status 0."""
    role = os.environ.get("DMLC_ROLE") or "worker"
    require(
        role in ("worker", "server", "scheduler"), f"DMLC_ROLE is worker, server or scheduler, not {role!r}"
    )
    if role == "worker":
        return take_own_gpu()
    if role == "scheduler" and "DMLC_PS_ROOT_URI" in os.environ:
        job = read_job()
        if listener := _take_port(job):
            _host(job, listener, IDLE_SECONDS if is_loopback(job.host) else JOIN_SECONDS)
    sys.exit(0)


def _tell(connection: socket.socket, **message: Any) -> None:
    send(connection, json.dumps(message).encode())


def _hear(connection: socket.socket) -> Any:
    return json.loads(receive(connection, limit=2**20))


def _take_port(job: Job) -> socket.socket | None:
    """None if another process has the port, or the address is another host's."""
    try:
        family = socket.AF_INET6 if ":" in job.host else socket.AF_INET
        return socket.create_server((job.host, job.port), family=family, backlog=job.size + 16)
    except OSError:
        return None


def _accept(listener: socket.socket, deadline: float) -> tuple[socket.socket, dict[str, Any]]:
    """The next worker to connect, and its greeting. Anything else that connects is turned away."""
    while True:
        listener.settimeout(max(deadline - time.monotonic(), 1e-3))
        connection, _ = listener.accept()
        connection.settimeout(_GREETING_SECONDS)
        with contextlib.suppress(OSError, ValueError):
            if isinstance(greeting := _hear(connection), dict) and "number" in greeting:
                return connection, greeting
        connection.close()


def _host(job: Job, listener: socket.socket, idle_seconds: float) -> None:
    """Give each worker its rank and all addresses. Returns when they end, as a launcher waits for that."""
    workers: list[tuple[socket.socket, dict[str, Any]]] = []
    with listener, contextlib.suppress(TimeoutError):
        workers.append(_accept(listener, time.monotonic() + idle_seconds))
        deadline = time.monotonic() + JOIN_SECONDS
        while len(workers) < job.size and workers[-1][1]["size"] == job.size:
            workers.append(_accept(listener, deadline))
    error = None
    if len(sizes := {job.size, *(greeting["size"] for _, greeting in workers)}) > 1:
        error = f"they disagree on DMLC_NUM_WORKER: {sorted(sizes)}"
    elif len(workers) < job.size:
        error = f"only {len(workers)} of {job.size} came within {JOIN_SECONDS} s"
    workers.sort(key=lambda worker: worker[1]["number"] or 0)
    for rank, (connection, _) in enumerate(workers):
        with contextlib.suppress(OSError):
            _tell(connection, error=error, rank=rank, addresses=[x["address"] for _, x in workers])
    for connection, _ in workers:
        with connection, contextlib.suppress(OSError):
            connection.settimeout(None)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.recv(1)


def _meet(job: Job) -> tuple[socket.socket, socket.socket, Any]:
    """The connection to the meeting's host, this worker's own listener, and the host's answer."""
    deadline = time.monotonic() + JOIN_SECONDS
    while True:
        if port := _take_port(job):
            threading.Thread(target=_host, args=(job, port, JOIN_SECONDS), daemon=True).start()
        try:
            with contextlib.ExitStack() as opened:
                host = opened.enter_context(socket.create_connection((job.host, job.port), _GREETING_SECONDS))
                listener = socket.create_server(
                    (host.getsockname()[0], 0), family=host.family, backlog=job.size
                )
                opened.enter_context(listener)
                _tell(host, number=job.number, size=job.size, address=listener.getsockname()[:2])
                host.settimeout(JOIN_SECONDS + _GREETING_SECONDS)
                answer = _hear(host)
                opened.pop_all()
                return host, listener, answer
        except OSError as error:
            if isinstance(error, socket.gaierror) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _connect(job: Job, listener: socket.socket, rank: int, addresses: list[Any]) -> dict[int, socket.socket]:
    """Call each worker of a lower rank, and be called by the others."""
    patience = job.patience or JOIN_SECONDS
    connections = {i: socket.create_connection(tuple(addresses[i]), patience) for i in range(rank)}
    for connection in connections.values():
        _tell(connection, number=rank)
    deadline = time.monotonic() + patience
    while len(connections) < job.size - 1:
        connection, greeting = _accept(listener, deadline)
        connections[greeting["number"]] = connection
    return connections


def join(job: Job) -> Peers:
    """Connect to all other workers, once they have come here too."""
    try:
        host, listener, answer = _meet(job)
        with listener:
            if answer["error"]:
                host.close()
                raise ValueError(answer["error"])
            peers = Peers(
                answer["rank"], _connect(job, listener, answer["rank"], answer["addresses"]), job.patience
            )
    except (OSError, ValueError) as error:
        raise MXNetError(f"cannot join the workers at {job.host}:{job.port}: {error}") from error
    for after_fork in (peers.disown, host.close):
        os.register_at_fork(after_in_child=after_fork)
    atexit.register(peers.close)
    return peers
