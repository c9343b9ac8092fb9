"""Recurrent cells that build symbols, and the data and checkpoints that go with them."""

from mxjax.rnn import io, rnn, rnn_cell
from mxjax.rnn.io import *  # noqa: F403
from mxjax.rnn.rnn import *  # noqa: F403
from mxjax.rnn.rnn_cell import *  # noqa: F403

__all__: list[str] = []
__all__ += io.__all__
__all__ += rnn.__all__
__all__ += rnn_cell.__all__
