"""Recurrent layers, which take a whole sequence, and cells, which take one step."""

from mxjax.gluon.rnn import rnn_cell, rnn_layer
from mxjax.gluon.rnn.rnn_cell import *  # noqa: F403
from mxjax.gluon.rnn.rnn_layer import *  # noqa: F403

__all__: list[str] = []
__all__ += rnn_cell.__all__
__all__ += rnn_layer.__all__
