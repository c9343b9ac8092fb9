"""The switch for JAX's persistent compilation cache."""

import contextlib
import functools
import os
import sys
from pathlib import Path
from typing import Any

from mxjax._core.formats.files import PathLike

__all__ = ["enable_compilation_cache"]

_FOLDER, _THRESHOLD = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"
_DEFAULT_THRESHOLD = 1.0


def enable_compilation_cache(folder: PathLike | None = None) -> Path:
    """Keep compiled programs on disk, so that a later process does not compile them again.

    It changes JAX's settings for the whole process. The folder, which is returned, is by default the one
    that JAX was given, as by `JAX_COMPILATION_CACHE_DIR`, and otherwise `~/.cache/mxjax`. It holds machine
    code, so keep others from writing to it.
    """
    before = _setting(_FOLDER)
    chosen = os.fspath(folder or before or _default_folder())
    _update(_FOLDER, chosen)
    if _THRESHOLD.upper() not in os.environ and _setting(_THRESHOLD) in (None, _DEFAULT_THRESHOLD):
        _update(_THRESHOLD, 0)  # eager code has hundreds of programs that compile in under a second
    if before and before != chosen and "jax" in sys.modules:  # JAX stays with the first folder that it used
        from jax.experimental.compilation_cache.compilation_cache import reset_cache

        reset_cache()
    return Path(chosen)


@functools.cache
def enable_unless_configured() -> None:
    """Turn the cache on, once, unless the user has given JAX a folder or switched it off."""
    if _setting(_FOLDER) is None and _setting("jax_enable_compilation_cache"):
        with contextlib.suppress(OSError):  # a read-only home is no reason to fail
            os.makedirs(_default_folder(), exist_ok=True)
            if os.access(_default_folder(), os.W_OK):
                enable_compilation_cache()


def _default_folder() -> str:
    return os.environ.get(_FOLDER.upper()) or os.path.expanduser("~/.cache/mxjax")


def _setting(name: str) -> Any:
    jax = sys.modules.get("jax")
    return getattr(jax.config, name) if jax else os.environ.get(name.upper())


def _update(name: str, value: Any) -> None:
    if "jax" in sys.modules:
        sys.modules["jax"].config.update(name, value)
    else:  # JAX reads these when it is imported, which many commands never do
        os.environ[name.upper()] = str(value)
