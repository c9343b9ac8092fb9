"""`mxjax.kv` is `mxjax.kvstore`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.kvstore import *  # noqa: F403

alias(__name__, "mxjax.kvstore")
