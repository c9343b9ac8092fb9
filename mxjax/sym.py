"""`mxjax.sym` is `mxjax.symbol`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.symbol import *  # noqa: F403

alias(__name__, "mxjax.symbol")
