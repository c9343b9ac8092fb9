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
    """An Elman cell that convolves over one axis."""

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCW"


class Conv2DRNNCell(_ConvCell):
    """An Elman cell that convolves over two axes."""

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCHW"


class Conv3DRNNCell(_ConvCell):
    """An Elman cell that convolves over three axes."""

    _kind, _word, _conv_layout = steps.PLAIN, "rnn", "NCDHW"


class Conv1DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over one axis."""

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCW"


class Conv2DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over two axes."""

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCHW"


class Conv3DLSTMCell(_ConvCell):
    """An LSTM cell that convolves over three axes."""

    _kind, _word, _conv_layout = steps.LSTM, "lstm", "NCDHW"


class Conv1DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over one axis."""

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCW"


class Conv2DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over two axes."""

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCHW"


class Conv3DGRUCell(_ConvCell):
    """A gated recurrent unit that convolves over three axes."""

    _kind, _word, _conv_layout = steps.GRU, "gru", "NCDHW"
