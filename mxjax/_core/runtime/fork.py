"""A process that was forked after its parent had started XLA, whose threads it would wait for in vain."""

import contextlib
import os
import traceback

import jax

from mxjax._core import jax_compat
from mxjax._core.errors import MXNetError

lacks_xla = False
_has_started = False


def require_xla(name: str) -> None:
    if lacks_xla:
        raise MXNetError(
            f"{name} needs XLA, which does not work in a process that was forked after using it; "
            "start the process with multiprocessing's 'spawn' or 'forkserver' method"
        )


def _before() -> None:
    global _has_started
    _has_started = lacks_xla or jax_compat.has_started()
    if _has_started and not lacks_xla:  # the child could not finish them
        with contextlib.suppress(RuntimeError):  # JAX has no CPU back end
            jax.block_until_ready(jax.live_arrays("cpu"))


def _in_child() -> None:
    global lacks_xla
    if _has_started and not lacks_xla:
        lacks_xla = True
        jax_compat.before_each_compilation(_refuse_ours)


def _refuse_ours(name: str) -> None:
    """Catch what bypasses the runtime, such as a call of `mxjax.ops`. Other JAX code is left alone."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    if any(module.startswith("mxjax.") and not module.startswith(_BYSTANDERS) for module in modules):
        require_xla(name)


_BYSTANDERS = (__name__, jax_compat.__name__, "mxjax.cli", "mxjax.gluon", "mxjax.__main__")
"""They are on the stack of users' own code too."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_child=_in_child)
