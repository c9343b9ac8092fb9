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
    """Layers of Elman cells, with `activation` "relu" or "tanh", and `dropout` between the layers."""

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
    """Layers of LSTM cells, with `dropout` between them. They may project the output, and clip the memory."""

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
    """Layers of gated recurrent units, with `dropout` between them."""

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
