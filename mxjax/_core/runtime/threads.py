"""Run one CPU program on many inputs at once, each on a thread.

That keeps the cores busier than XLA's dealing of each small operation among them.
"""

import os
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

_MOST_PROGRAMS = 8


@jax.tree_util.register_static
class _Token:
    pass


_scopes_token = jax.jit(lambda: _Token())
"""The same object for as long as the scopes that `jit` heeds, JAX's and ours, are the same."""


class OnThreads:
    """Maps a jitted `function(arrays, shared)` over lists of arrays.

    Scopes are per thread, so the calling thread compiles, and the others only run.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._programs: dict[Hashable, Any] = {}

    def __call__(self, jobs: Sequence[Sequence[Any]], shared: Sequence[Any]) -> list[Any]:
        common, x64 = (_scopes_token(), _types(shared)), jax.enable_x64.value
        programs = [self._program((common, _types(arrays)), arrays, shared) for arrays in jobs]

        def run(program: Any, arrays: Sequence[Any]) -> Any:
            with jax.enable_x64(x64):
                return jax.block_until_ready(program(arrays, shared))

        with ThreadPoolExecutor(_cores()) as pool:
            return list(pool.map(run, programs, jobs))

    def _program(self, key: Hashable, *arguments: Any) -> Any:
        if (program := self._programs.get(key)) is None:
            program = self._function.lower(*arguments).compile()
            self._programs = dict([*self._programs.items(), (key, program)][-_MOST_PROGRAMS:])
        return program


def _types(arrays: Sequence[Any]) -> Hashable:
    return tuple((jax.typeof(x), getattr(x, "sharding", None)) for x in jax.tree.leaves(arrays))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
