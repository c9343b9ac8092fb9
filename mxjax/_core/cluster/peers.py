"""A worker's connections to all the others, which carry messages and notice a death."""

import collections
import contextlib
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.errors import MXNetError

_HEARTBEAT = b"\xff" * 8
"""It stands in place of a message's length."""


def send(connection: socket.socket, message: Any) -> None:
    """Send bytes after their length. Unlike in `sendall`, the timeout is on silence, not on the whole."""
    for part in (memoryview(len(message).to_bytes(8)), memoryview(message)):
        while part:
            part = part[connection.send(part) :]


def _read(connection: socket.socket, length: int) -> bytearray:
    rest = memoryview(data := bytearray(length))
    while rest:
        if not (count := connection.recv_into(rest)):
            raise ConnectionResetError("the connection was closed")
        rest = rest[count:]
    return data


def receive(connection: socket.socket, limit: int = 2**63) -> bytearray:
    while (header := _read(connection, 8)) == _HEARTBEAT:
        pass
    if (length := int.from_bytes(header)) > limit:
        raise ValueError("the other side is no worker of mxjax")
    return _read(connection, length)


class Peers:
    """Threads read and send heartbeats, so a worker that is merely slow is waited for without limit."""

    def __init__(self, rank: int, connections: Mapping[int, socket.socket], patience: int | None) -> None:
        self.rank, self.size = rank, len(connections) + 1
        self._connections, self._patience = connections, patience
        self._inboxes: dict[int, collections.deque[bytearray]] = {i: collections.deque() for i in connections}
        self._sending = {i: threading.Lock() for i in connections}
        self._lost: dict[int, str] = {}
        self._news = threading.Condition()
        self._failure: str | None = None
        self._readers = [threading.Thread(target=self._listen, args=(i,), daemon=True) for i in connections]
        for (i, connection), reader in zip(connections.items(), self._readers):
            connection.settimeout(patience)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reader.start()
            threading.Thread(target=self._beat, args=(i,), daemon=True).start()

    def _listen(self, peer: int) -> None:
        cause = "has ended"
        try:
            while True:
                message = receive(self._connections[peer])
                with self._news:
                    self._inboxes[peer].append(message)
                    self._news.notify()
        except TimeoutError:
            cause = f"has been silent for {self._patience} s (PS_HEARTBEAT_TIMEOUT)"
        except OSError:
            pass
        finally:
            with self._news:
                self._lost[peer] = cause
                self._news.notify()
            with contextlib.suppress(OSError):
                self._connections[peer].shutdown(socket.SHUT_RDWR)

    def _beat(self, peer: int) -> None:
        with contextlib.suppress(OSError):
            while True:
                time.sleep(min((self._patience or 60) / 5, 5))
                with self._sending[peer]:
                    self._connections[peer].sendall(_HEARTBEAT)

    def exchange(self, messages: Sequence[Any]) -> list[Any]:
        """Send the bytes `messages[i]` to worker `i`. Returns what each worker has sent to this one."""
        if self._failure:
            raise MXNetError(self._failure)
        try:
            for peer in sorted(self._connections, key=lambda i: (i - self.rank) % self.size):
                self._send(peer, messages[peer])
            with self._news:
                self._news.wait_for(lambda: all(self._inboxes.values()) or self._missing())
                if missing := self._missing():
                    raise MXNetError(f"the distributed store cannot go on: {' and '.join(missing)}")
                return [
                    messages[i] if i == self.rank else self._inboxes[i].popleft() for i in range(self.size)
                ]
        except BaseException as error:  # the workers are out of step for good
            self._failure = str(error) or "the distributed store was interrupted, and cannot go on"
            self._hang_up()
            raise

    def _send(self, peer: int, message: Any) -> None:
        with self._sending[peer]:
            try:
                send(self._connections[peer], message)
            except OSError:  # the reader then reports it
                with contextlib.suppress(OSError):
                    self._connections[peer].shutdown(socket.SHUT_RDWR)

    def _missing(self) -> list[str]:
        return [f"worker {i} {cause}" for i, cause in self._lost.items() if not self._inboxes[i]]

    def _hang_up(self) -> None:
        for connection in self._connections.values():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Wait until the others have read all that was sent. An abrupt end could discard the last of it."""
        self._hang_up()
        for reader in self._readers:
            reader.join(self._patience)

    def disown(self) -> None:
        """In a forked child, whose copies of the connections would hide its parent's death."""
        self._failure = "a forked process cannot use its parent's distributed store"
        for connection in self._connections.values():
            connection.close()
