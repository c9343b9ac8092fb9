"""mxjax under MXNet's name. `mxjax.install_as_mxnet()` puts this folder on `sys.path`.

Being a file, it is also found by worker processes, which inherit that path.
"""

from typing import Any

import mxjax
from mxjax._core.aliases import alias_submodules
from mxjax.compatibility import adapt_process

__version__ = "1.9.1"
__path__: list[str] = []
__all__ = list(mxjax.__all__)


def __getattr__(name: str) -> Any:
    globals()[name] = getattr(mxjax, name)
    return globals()[name]


def __dir__() -> list[str]:
    return dir(mxjax)


alias_submodules(__name__, "mxjax")
adapt_process()
