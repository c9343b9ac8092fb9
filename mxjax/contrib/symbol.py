"""`mxjax.contrib.symbol` is `mxjax.symbol.contrib`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.symbol.contrib import *  # noqa: F403

alias(__name__, "mxjax.symbol.contrib")
