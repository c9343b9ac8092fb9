"""`mxjax.mod` is `mxjax.module`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.module import *  # noqa: F403

alias(__name__, "mxjax.module")
