"""The switch for JAX's persistent compilation cache."""

import os
import sys
from pathlib import Path

from mxjax._core.formats.files import PathLike

__all__ = ["enable_compilation_cache"]


def enable_compilation_cache(folder: PathLike | None = None) -> Path:
    """Keep compiled programs on disk, so that a later process does not compile them again.

    Call it before anything is compiled. It changes JAX's settings for the whole process. The folder,
    which is returned, is by default `JAX_COMPILATION_CACHE_DIR` if that is set, and otherwise
    `~/.cache/mxjax`. It holds machine code, so keep others from writing to it.
    """
    chosen = folder or os.environ.get("JAX_COMPILATION_CACHE_DIR") or os.path.expanduser("~/.cache/mxjax")
    settings = {
        "jax_compilation_cache_dir": os.fspath(chosen),
        # JAX skips programs that compile in under a second, but eager code has hundreds of those.
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    for name, value in settings.items():
        if "jax" in sys.modules:
            sys.modules["jax"].config.update(name, value)
        else:  # JAX reads these when it is imported, which many commands never do
            os.environ[name.upper()] = str(value)
    return Path(chosen)
