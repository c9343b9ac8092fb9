"""Making `import mxnet` work, for programs that must not change."""

import functools
import os
import sys
from pathlib import Path
from types import ModuleType

from mxjax._core.errors import require
from mxjax.compatibility import old_python
from mxjax.compatibility.hooks import after_import

__all__ = ["install_as_mxnet"]

_STAND_IN = Path(__file__).parents[1] / "stand_in"


def install_as_mxnet() -> None:
    """From now on, `import mxnet` and its submodules give mxjax's, with `mxnet.__version__` "1.9.1".

    It also gives Python and NumPy back what programs of MXNet's time use, such as `collections.Mapping` and
    `np.float`. `MXJAX_OLD_PYTHON=0` and `MXJAX_OLD_NUMPY=0` in the environment leave each of them alone.
    """
    earlier = sys.modules.get("mxnet")
    require(
        earlier is None or getattr(earlier, "__file__", None) == str(_STAND_IN / "mxnet.py"),
        "another mxnet has already been imported; call install_as_mxnet() before that",
    )
    if earlier is None and sys.path[:1] != [str(_STAND_IN)]:
        sys.path.insert(0, str(_STAND_IN))
    adapt_process()


@functools.cache
def adapt_process() -> None:
    """Make this process what a program of MXNet's time expects. Modules change once they are imported."""
    after_import("logging", _separate_logs)
    if os.environ.get("MXJAX_OLD_PYTHON") != "0":
        old_python.restore()
    if os.environ.get("MXJAX_OLD_NUMPY") != "0":
        after_import("numpy", _restore_numpy)


def _restore_numpy(numpy: ModuleType) -> None:
    from mxjax.compatibility import old_numpy

    old_numpy.restore()


def _separate_logs(logging: ModuleType) -> None:
    """Scripts set the root logger to DEBUG to hear from `Module.fit`. JAX's warnings still reach stderr."""
    for name in ("jax", "jaxlib"):
        logger = logging.getLogger(name)
        logger.propagate = False
        logger.setLevel(logger.level or logging.WARNING)
    images = logging.getLogger("PIL")  # it reports each chunk of each PNG file
    images.setLevel(images.level or logging.INFO)
