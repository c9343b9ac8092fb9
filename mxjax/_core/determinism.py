"""`MXNET_ENFORCE_DETERMINISM`, which asks a GPU for the same bits in every run."""

import os
import sys
import warnings

_OPTION = "xla_gpu_deterministic_ops"


def _is_wanted() -> bool:
    return os.environ.get("MXNET_ENFORCE_DETERMINISM", "").strip().lower() not in ("", "0", "false")


def compiler_options() -> dict[str, bool]:
    """For the programs that mxjax compiles itself. These hold even if the variable is set late."""
    return {_OPTION: True} if _is_wanted() else {}


def extend_to_users_programs() -> None:
    """Set XLA's flag, the only way to reach a user's own `jax.jit`. XLA reads flags only as it starts."""
    flags = os.environ.get("XLA_FLAGS", "")
    if not _is_wanted() or _OPTION in flags:
        return
    if jax := sys.modules.get("jax"):
        from mxjax._core.jax_compat import has_started

        if has_started():
            if jax.default_backend() == "gpu":
                warnings.warn(
                    "MXNET_ENFORCE_DETERMINISM does not hold under your own jax.jit, because JAX has started "
                    f"already. Set it and import mxjax first, or set XLA_FLAGS=--{_OPTION}=true",
                    stacklevel=1,
                )
            return
    os.environ["XLA_FLAGS"] = f"{flags} --{_OPTION}=true".lstrip()
