"""Run one CPU program on many inputs at once, each on a thread.

That keeps the cores busier than XLA's dealing of each small operation among them.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import jax

from mxjax._core import jax_compat
from mxjax._core.cache import Cache
from mxjax._core.cores import map_on_cores


class OnThreads:
    """Maps a jitted `function(arrays, shared)` over lists of arrays.

    Scopes are per thread, so the calling thread compiles, and the others only run.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._programs = Cache(4)

    def __call__(self, jobs: Sequence[Sequence[Any]], shared: Sequence[Any]) -> list[Any]:
        common, x64 = (jax_compat.scopes_token(), _types(shared)), jax_compat.x64_is_on()
        programs = [
            self._programs.obtain((common, _types(arrays)), self._compile, arrays, shared) for arrays in jobs
        ]

        def run(program: Any, arrays: Sequence[Any]) -> Any:
            with jax.enable_x64(x64):
                return jax.block_until_ready(program(arrays, shared))

        return map_on_cores(run, programs, jobs)

    def _compile(self, *arguments: Any) -> Any:
        return self._function.lower(*arguments).compile()


def _types(arrays: Sequence[Any]) -> Hashable:
    return tuple((jax.typeof(x), getattr(x, "sharding", None)) for x in jax.tree.leaves(arrays))
