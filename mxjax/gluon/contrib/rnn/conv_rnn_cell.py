"""Cells whose linear maps are convolutions.

`input_shape` is that of one sample in `conv_layout`, where channels come first by default. The states have
the size that the input's convolution gives; `h2h_kernel` is odd, so that theirs can keep it.
"""

from collections.abc import Sequence
from typing import Any

from mxjax._core.recurrence import steps
from mxjax.gluon.nn.pooling import Sizes, per_axis, require_layout
from mxjax.gluon.parameter import ParameterDict
from mxjax.gluon.rnn.base import StateInfo
from mxjax.gluon.rnn.gated import _GatedCell

__all__ = [
    "Conv1DRNNCell",
    "Conv2DRNNCell",
    "Conv3DRNNCell",
    "Conv1DLSTMCell",
    "Conv2DLSTMCell",
    "Conv3DLSTMCell",
    "Conv1DGRUCell",
    "Conv2DGRUCell",
    "Conv3DGRUCell",
]


class _ConvCell(_GatedCell):
    _conv_layout: str
    _word: str

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = 0,
        i2h_dilate: Sizes = 1,
        h2h_dilate: Sizes = 1,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        layout = conv_layout or self._conv_layout
        require_layout(layout, len(self._conv_layout) - 2)
        self._conv_layout, self._activation, self._hidden_channels = layout, activation, hidden_channels
        i2h, h2h = (
            {key: per_axis(f"{which}_{key}", sizes, layout) for key, sizes in options.items()}
            for which, options in (
                ("i2h", {"kernel": i2h_kernel, "dilate": i2h_dilate, "stride": 1, "pad": i2h_pad}),
                ("h2h", {"kernel": h2h_kernel, "dilate": h2h_dilate, "stride": 1}),
            )
        )
        h2h["pad"] = steps.same_padding(h2h["kernel"], h2h["dilate"])
        self._options, self._state_shape = (
            {"i2h": i2h, "h2h": h2h},
            steps.convolved_shape(input_shape, layout, hidden_channels, i2h),
        )
        axis = layout.index("C") - 1
        self._in_channels = input_shape[axis]

        def filter_shape(kernel: tuple[int, ...], channels: int) -> tuple[int, ...]:
            return (*kernel[:axis], channels, *kernel[axis:])

        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        shapes = filter_shape(i2h["kernel"], self._in_channels), filter_shape(h2h["kernel"], hidden_channels)
        self._add_maps(hidden_channels, *shapes, inits)

    def _alias(self) -> str:
        return f"conv_{self._word}"

    def __repr__(self) -> str:
        mapping = f"{self._in_channels or None} -> {self._rows}"
        return f"{type(self).__name__}({mapping}, {self._activation}, {self._conv_layout})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape = (batch_size, *self._state_shape)
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in range(self._kind.states)]

    def _map(self, F: Any, which: str, x: Any, weight: Any, bias: Any) -> Any:
        name, options = f"t{self._counter}_{which}", self._options[which]
        return F.Convolution(
            x, weight, bias, num_filter=self._rows, layout=self._conv_layout, name=name, **options
        )

    def _step_options(self) -> dict[str, Any]:
        return {"axis": self._conv_layout.index("C")}


class Conv1DRNNCell(_ConvCell):
    """An Elman cell that convolves over one axis.

    It is `RNNCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCW" or "NWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv1DRNNCell((3, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3), 1)
    """

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCW"


class Conv2DRNNCell(_ConvCell):
    """An Elman cell that convolves over two axes.

    It is `RNNCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, H, W). The states have the size that the input's convolution gives. Each size is one
    number for all spatial axes, or one for each.

    Args:
        input_shape: That of one sample at one step, without the batch axis: (C, H, W) in the default layout.
        hidden_channels: The number of channels in the output and in each state.
        i2h_kernel: The size of the filters on the input.
        h2h_kernel: The size of the filters on the state. It must be odd, so that padding can keep the state's
            size.
        i2h_pad: The number of zeros added at both ends of the input's axes.
        i2h_dilate: The distance between the taps of the filters on the input.
        h2h_dilate: The same for the filters on the state.
        i2h_weight_initializer: An initializer, or its name, for the weights on the input. None takes the one
            given to `initialize`.
        h2h_weight_initializer: The same for the weights on the hidden state.
        i2h_bias_initializer: The same for the bias that goes with the input.
        h2h_bias_initializer: The same for the bias that goes with the hidden state.
        conv_layout: "NCHW", the default, or "NHWC".
        activation: The name of an activation, or a block.

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv2DRNNCell((3, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3), 1)
    """

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCHW"


class Conv3DRNNCell(_ConvCell):
    """An Elman cell that convolves over three axes.

    It is `RNNCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, D, H, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCDHW" or
    "NDHWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv3DRNNCell((3, 5, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3, 3), 1)
    """

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCDHW"


class Conv1DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over one axis.

    It is `LSTMCell` with convolutions in place of the matrix products, and has two states of shape (N,
    hidden_channels, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCW" or "NWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv1DLSTMCell((3, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3), 2)
    """

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCW"


class Conv2DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over two axes.

    It is `LSTMCell` with convolutions in place of the matrix products, and has two states of shape (N,
    hidden_channels, H, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCHW" or "NHWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv2DLSTMCell((3, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3), 2)
    """

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCHW"


class Conv3DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over three axes.

    It is `LSTMCell` with convolutions in place of the matrix products, and has two states of shape (N,
    hidden_channels, D, H, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCDHW" or
    "NDHWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv3DLSTMCell((3, 5, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3, 3), 2)
    """

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCDHW"


class Conv1DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over one axis.

    It is `GRUCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCW" or "NWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv1DGRUCell((3, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3), 1)
    """

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCW"


class Conv2DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over two axes.

    It is `GRUCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, H, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCHW" or "NHWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv2DGRUCell((3, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3), 1)
    """

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCHW"


class Conv3DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over three axes.

    It is `GRUCell` with convolutions in place of the matrix products, and has one state of shape (N,
    hidden_channels, D, H, W). The arguments are as for `Conv2DRNNCell`, and `conv_layout` is "NCDHW" or
    "NDHWC".

    Examples:
        >>> cell = mx.gluon.contrib.rnn.Conv3DGRUCell((3, 5, 5, 5), 2, i2h_kernel=3, h2h_kernel=3)
        >>> cell.initialize()
        >>> output, states = cell(nd.ones((1, 3, 5, 5, 5)), cell.begin_state(batch_size=1))
        >>> output.shape, len(states)
        ((1, 2, 3, 3, 3), 1)
    """

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCDHW"
