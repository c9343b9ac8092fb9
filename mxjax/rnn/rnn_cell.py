"""All symbolic cells, at the path where MXNet has them."""

from mxjax.rnn import base, composed, fused, gated
from mxjax.rnn.base import *  # noqa: F403
from mxjax.rnn.composed import *  # noqa: F403
from mxjax.rnn.fused import *  # noqa: F403
from mxjax.rnn.gated import *  # noqa: F403

__all__: list[str] = []
__all__ += base.__all__
__all__ += gated.__all__
__all__ += fused.__all__
__all__ += composed.__all__
