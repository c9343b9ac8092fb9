"""Convolutional cells, the projected LSTM cell, and variational dropout."""

from mxjax.gluon.contrib.rnn import conv_rnn_cell, rnn_cell
from mxjax.gluon.contrib.rnn.conv_rnn_cell import *  # noqa: F403
from mxjax.gluon.contrib.rnn.rnn_cell import *  # noqa: F403

__all__: list[str] = []
__all__ += conv_rnn_cell.__all__
__all__ += rnn_cell.__all__
