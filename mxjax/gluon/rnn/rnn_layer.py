"""Recurrent layers, each one call of the fused `RNN` operator."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mxjax import ndarray as nd
from mxjax._core.frontend.modes import in_mode
from mxjax._core.recurrence.steps import MODES
from mxjax.base import BadValueError, check
from mxjax.gluon.block import HybridBlock
from mxjax.gluon.block.jax_arrays import call_on_jax, has_jax_data
from mxjax.gluon.parameter import Parameter
from mxjax.gluon.rnn import rnn_cell
from mxjax.gluon.rnn.base import StateInfo, is_tensor, zero_states

__all__ = ["RNN", "LSTM", "GRU"]

_PARTS = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias", "h2r_weight")


class _RNNLayer(HybridBlock):
    def __init__(
        self,
        mode: str,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        inits: Sequence[Any],
        dtype: Any,
        projection_size: int | None = None,
        clip: tuple[float | None, float | None, bool] = (None, None, False),
        /,
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check(layout in ("TNC", "NTC"), f"layout must be 'TNC' or 'NTC', not {layout!r}")
        self._mode, self._hidden_size, self._num_layers, self._layout = mode, hidden_size, num_layers, layout
        self._dropout, self._dir, self._input_size = dropout, 2 if bidirectional else 1, input_size
        self._dtype, self._projection_size, self._clip = dtype, projection_size or None, clip
        self._use_sequence_length, self._gates = use_sequence_length, len(MODES[mode].gates)
        self.skip_states = False
        rows, width = self._gates * hidden_size, projection_size or hidden_size
        for layer, side in self._directions():
            shapes = [(rows, self._dir * width if layer else input_size), (rows, width), (rows,), (rows,)]
            shapes += [(width, hidden_size)] if projection_size else []
            for part, shape, init in zip(_PARTS, shapes, inits):
                name = f"{side}{layer}_{part}"
                param = self.params.get(name, shape=shape, init=init, dtype=dtype, allow_deferred_init=True)
                setattr(self, name, param)

    def _directions(self) -> list[tuple[int, str]]:
        return [(layer, side) for layer in range(self._num_layers) for side in "lr"[: self._dir]]

    def __repr__(self) -> str:
        parts = [f"{self._reg_params['l0_i2h_weight'].shape[1] or None} -> {self._hidden_size}", self._layout]
        parts += [f"num_layers={self._num_layers}"] * (self._num_layers != 1)
        parts += [f"dropout={self._dropout}"] * (self._dropout != 0) + ["bidirectional"] * (self._dir - 1)
        return f"{type(self).__name__}({', '.join(parts)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        # MXNet's files hold these parameters under the paths that they have in a stack of cells.
        def path(name: str) -> str:
            place, part = name.split("_", 1)
            side = f"{place[0]}_cell." if self._dir == 2 else ""
            return f"{prefix and prefix + '.'}_unfused.{place[1:]}.{side}{part}"

        return {path(name): param for name, param in self._reg_params.items()}

    def _unfuse(self) -> rnn_cell.HybridSequentialRNNCell:
        """A stack of cells that shares the parameters, and computes the same step by step."""
        check(self._projection_size is None and self._clip[0] is None, "cells neither project nor clip")
        kinds: dict[str, Any] = {"lstm": rnn_cell.LSTMCell, "gru": rnn_cell.GRUCell}
        kind = kinds.get(self._mode) or partial(rnn_cell.RNNCell, activation=self._mode.removeprefix("rnn_"))
        stack = rnn_cell.HybridSequentialRNNCell(self.prefix, self.params)

        def cell(prefix: str) -> Any:
            params = {part: self._reg_params[prefix + part] for part in _PARTS[:4]}
            inits = {f"{part}_initializer": param.init for part, param in params.items()}
            return kind(self._hidden_size, input_size=params["i2h_weight"].shape[1], prefix=prefix, **inits)

        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(rnn_cell.DropoutCell(self._dropout))
                cells = [cell(f"{side}{layer}_") for side in "lr"[: self._dir]]
                stack.add(rnn_cell.BidirectionalCell(*cells) if self._dir == 2 else cells[0])
        return stack

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The shape, layout and dtype of each state."""
        sizes = (self._projection_size or self._hidden_size, self._hidden_size)[: MODES[self._mode].states]
        return [
            {
                "shape": (self._num_layers * self._dir, batch_size, size),
                "__layout__": "LNC",
                "dtype": self._dtype,
            }
            for size in sizes
        ]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """The first states, each made by `func` from its `state_info` and from `kwargs`."""
        infos = self.state_info(batch_size)
        return in_mode([func(name=f"{self.prefix}h0_{i}", **info | kwargs) for i, info in enumerate(infos)])

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        """The outputs, or if `states` are given, the outputs and the last states."""
        if has_jax_data((inputs, states, sequence_length)):
            return call_on_jax(self, self, (inputs, states, sequence_length))
        if self._use_sequence_length:
            check(sequence_length is not None, "a layer with use_sequence_length=True needs sequence_length")
        elif sequence_length is not None:
            warnings.warn(
                "sequence_length is unused, as the layer lacks use_sequence_length=True", stacklevel=2
            )
            sequence_length = None
        if self.skip_states != (states is None):
            self.skip_states = states is None
            self._clear_cached_op()
        states = zero_states(self, inputs, self._layout) if states is None else states
        states = [states] if is_tensor(states) else list(states)
        if isinstance(inputs, nd.NDArray):
            wanted = [info["shape"] for info in self.state_info(inputs.shape[self._layout.index("N")])]
            if wanted != (given := [state.shape for state in states]):
                raise BadValueError(f"the states of {self.name} must have the shapes {wanted}, not {given}")
        return super().__call__(inputs, states, *([] if sequence_length is None else [sequence_length]))

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, inputs: Any, states: Any, sequence_length: Any = None, **params: Any
    ) -> Any:
        def by_time(x: Any) -> Any:
            return x if self._layout == "TNC" else F.swapaxes(x, 0, 1)

        names = sorted(self._reg_params, key=lambda name: name.endswith("bias"))
        output, *last = F.RNN(
            by_time(inputs),
            F._internal._rnn_param_concat(*(params[name].reshape(-1) for name in names), dim=0),
            **dict(zip(("state", "state_cell"), states)),
            sequence_length=sequence_length,
            use_sequence_length=self._use_sequence_length,
            mode=self._mode,
            state_size=self._hidden_size,
            projection_size=self._projection_size,
            num_layers=self._num_layers,
            bidirectional=self._dir == 2,
            p=self._dropout,
            state_outputs=True,
            lstm_state_clip_min=self._clip[0],
            lstm_state_clip_max=self._clip[1],
            lstm_state_clip_nan=self._clip[2],
        )
        return by_time(output) if self.skip_states else (by_time(output), last)


class RNN(_RNNLayer):
    """Layers of Elman cells (`RNNCell`), run over a whole sequence as one operator.

    `layer(x)` starts from zeros and gives the outputs. `layer(x, states)` gives the outputs and the list of
    last states. By default time comes first: (T, N, input_size) gives (T, N, directions * hidden_size). In
    either layout, a state is (num_layers * directions, N, hidden_size).

    Args:
        hidden_size: The number of features in the hidden state.
        num_layers: The number of stacked layers.
        activation: "relu" or "tanh". `RNNCell` defaults to "tanh" instead.
        layout: That of the input and the outputs: "TNC" (time, batch, features) or "NTC".
        dropout: The rate of dropout between layers, in training. None follows the last layer.
        bidirectional: Whether each layer also reads backwards, and joins both outputs.
        i2h_weight_initializer: An initializer, or its name, for the weights on the input. None takes the one
            given to `initialize`.
        h2h_weight_initializer: The same for the weights on the hidden state.
        i2h_bias_initializer: The same for the bias that goes with the input.
        h2h_bias_initializer: The same for the bias that goes with the hidden state.
        input_size: The number of features in a step's input. 0 leaves it to the first call.
        dtype: That of the parameters and the states.
        **kwargs: `prefix`, `params` and `use_sequence_length`. If that is True, the call takes
            `sequence_length`, of shape (N,), and each sequence stops at its length.

    Examples:
        >>> layer = mx.gluon.rnn.RNN(4, num_layers=2)
        >>> layer.initialize()
        >>> layer(nd.ones((5, 2, 3))).shape
        (5, 2, 4)
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        check(activation in ("relu", "tanh"), f"activation must be 'relu' or 'tanh', not {activation!r}")
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        layers = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        super().__init__(f"rnn_{activation}", *layers, inits, dtype, **kwargs)


class LSTM(_RNNLayer):
    """Layers of `LSTMCell`s, run over a whole sequence as one operator.

    The call, the shapes and the other arguments are as for `RNN`, so time comes first by default. The states
    are `[h, c]`: the output and the memory.

    Args:
        projection_size: If given, a learned matrix maps `h`, and so the outputs, to this many features.
        h2r_weight_initializer: An initializer, or its name, for that matrix.
        state_clip_min: A lower bound on the memory at each step. Give both bounds or neither.
        state_clip_max: The upper bound.
        state_clip_nan: Whether clipping turns NaN in the memory into the lower bound.

    Examples:
        >>> layer = mx.gluon.rnn.LSTM(4, bidirectional=True)
        >>> layer.initialize()
        >>> outputs, (h, c) = layer(nd.ones((5, 2, 3)), layer.begin_state(batch_size=2))
        >>> outputs.shape, h.shape
        ((5, 2, 8), (2, 2, 4))
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        layers = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        clip = state_clip_min, state_clip_max, state_clip_nan
        super().__init__(
            "lstm", *layers, (*inits, h2r_weight_initializer), dtype, projection_size, clip, **kwargs
        )


class GRU(_RNNLayer):
    """Layers of `GRUCell`s, run over a whole sequence as one operator.

    The call, the shapes and the arguments are as for `RNN`, so time comes first by default. The states are
    `[h]`.

    Examples:
        >>> layer = mx.gluon.rnn.GRU(4, layout="NTC")
        >>> layer.initialize()
        >>> layer(nd.ones((2, 5, 3))).shape
        (2, 5, 4)
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        layers = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        super().__init__("gru", *layers, inits, dtype, **kwargs)
