"""Help with running tests: the default context, environment variables, retries and expected errors."""

import contextlib
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from mxjax.context import Context, current_context, num_gpus
from mxjax.util import getenv, setenv

__all__ = [
    "assert_exception",
    "default_context",
    "default_dtype",
    "discard_stderr",
    "environment",
    "getenv",
    "has_tvm_ops",
    "is_aarch64_run",
    "is_cd_run",
    "is_op_runnable",
    "list_gpus",
    "retry",
    "set_default_context",
    "setenv",
]


def default_context() -> Context:
    """The context that tests run in."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Make `ctx` this thread's default context."""
    Context._default_ctx.value = ctx


def default_dtype() -> type:
    """The dtype that tests use: float32."""
    return np.float32


def list_gpus() -> range:
    """The numbers of the GPUs."""
    return range(num_gpus())


def has_tvm_ops() -> bool:
    """False: no operator of mxjax is built with TVM."""
    return False


def is_op_runnable() -> bool:
    """True: every operator runs on every device."""
    return True


def is_aarch64_run() -> bool:
    """Whether this machine has a 64-bit ARM processor."""
    return platform.machine() == "aarch64"


def is_cd_run() -> bool:
    """Whether `CD_JOB=1` marks this run as part of a release."""
    return os.environ.get("CD_JOB") == "1"


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set variables for a block: `environment(name, value)` or `environment({name: value})`."""
    changes = {args[0]: args[1]} if len(args) == 2 else args[0] if len(args) == 1 else None
    if not isinstance(changes, Mapping):
        raise ValueError(f"environment takes a name and a value, or one dict, not {args!r}")
    before = {name: getenv(name) for name in changes}
    try:
        for name, value in changes.items():
            setenv(name, value)
        yield
    finally:
        for name, value in before.items():
            setenv(name, value)


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """Drop what a block writes to `sys.stderr`."""
    sys.stderr.flush()
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
        yield


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that gives a random test `n` tries to pass its assertions."""
    if n < 1:
        raise ValueError(f"retry needs at least one try, not {n}")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def tried(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return tried

    return decorate


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Raise `AssertionError` unless `f(*args, **kwargs)` raises `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{f!r} did not raise {exception_type}")
