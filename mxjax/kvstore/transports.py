"""The two ways to sum dense arrays over workers. Each gives every worker the same bits."""

import hashlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mxjax._core.arrays import x64_scope
from mxjax._core.cluster.peers import Peers
from mxjax._core.eager.handle import wrap
from mxjax._core.eager.placement import place
from mxjax._core.errors import MXNetError, listed, require
from mxjax.ndarray import NDArray


class OverSockets:
    """Through host memory, as in MXNet. Each worker sums one slice of the data, and hands that to all."""

    def __init__(self, peers: Peers) -> None:
        self._peers, self.rank, self.size = peers, peers.rank, peers.size

    def sum(self, arrays: Sequence[NDArray], call: str) -> list[NDArray]:
        """`call` describes what the sum is for, on which the workers must agree."""
        values = [x.asnumpy() for x in arrays]
        digest = hashlib.sha256(repr([call, [(x.shape, x.dtype.name) for x in values]]).encode()).digest()
        others = [str(i) for i, x in enumerate(self._peers.exchange([digest] * self.size)) if x != digest]
        require(
            not others,
            f"worker {self.rank} is at {call}, but worker {listed(others)} is at another call, or has other "
            "shapes or dtypes; every worker must make the same calls in the same order",
        )
        for dtype in dict.fromkeys(x.dtype for x in values):
            chosen = [i for i, x in enumerate(values) if x.dtype == dtype]
            total = self._sum_flat(np.concatenate([values[i].ravel() for i in chosen]))
            for i, part in zip(chosen, np.split(total, np.cumsum([values[i].size for i in chosen]))):
                values[i] = part.reshape(values[i].shape)
        return [wrap(place(total, x.context), x.context) for total, x in zip(values, arrays)]

    def _sum_flat(self, data: np.ndarray) -> np.ndarray:
        def exchange(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [
                np.frombuffer(x, data.dtype) for x in self._peers.exchange([x.view("uint8") for x in parts])
            ]

        first, *others = exchange(np.array_split(data, self.size))
        total = first.astype("float32" if data.dtype.name in ("float16", "bfloat16") else data.dtype)
        with np.errstate(all="ignore"):
            for part in others:
                total += part
            total = total.astype(data.dtype, copy=False)
        return np.concatenate(exchange([total] * self.size))


class OverJax:
    """A collective on the first device of each process, for a program that has started `jax.distributed`."""

    def __init__(self) -> None:
        self.rank, self.size = jax.process_index(), jax.process_count()
        mesh = Mesh(np.array([jax.local_devices(i)[0] for i in range(self.size)]), "workers")
        self._by_worker = NamedSharding(mesh, PartitionSpec("workers"))
        self._add = jax.jit(
            lambda arrays: [jnp.sum(x, 0, x.dtype) for x in arrays],
            out_shardings=NamedSharding(mesh, PartitionSpec()),
        )

    def sum(self, arrays: Sequence[NDArray], call: str) -> list[NDArray]:
        with x64_scope(*(x.dtype for x in arrays)):
            stacks = [
                jax.make_array_from_single_device_arrays(
                    (self.size, *x.shape),
                    self._by_worker,
                    [jax.device_put(x.asjax()[None], jax.local_devices()[0])],
                )
                for x in arrays
            ]
            try:  # waiting keeps two collectives from overlapping in a different order on each worker
                totals = [total.addressable_data(0) for total in jax.block_until_ready(self._add(stacks))]
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                raise MXNetError(f"the workers could not complete {call}: {error}") from error
        return [wrap(place(total, x.context), x.context) for total, x in zip(totals, arrays)]
