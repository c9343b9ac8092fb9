from typing import Any

from mxjax._parity.case import Case, real


def rnn(mode: str, parameters: int, states: list[Any], **attrs: Any) -> Case:
    """Three steps of two sequences with four features, and a state of size 3."""
    inputs = [real(3, 2, 4), real(parameters, low=-0.7, high=0.7), *states]
    attrs = dict(dict(mode=mode, state_size=3, num_layers=1, state_outputs=True), **attrs)
    trains = "projection_size" not in attrs  # MXNet's CPU build has no backward pass for projections
    return Case("RNN", inputs, attrs, wrt=tuple(range(len(inputs))) * trains, train=trains)


CASES = [
    rnn("lstm", 108, [real(1, 2, 3)] * 2),
    rnn("lstm", 480, [real(4, 2, 3)] * 2, num_layers=2, bidirectional=True),
    rnn("lstm", 408, [real(4, 2, 2), real(4, 2, 3)], num_layers=2, bidirectional=True, projection_size=2),
    rnn("gru", 162, [real(2, 2, 3)], bidirectional=True),
    rnn("rnn_tanh", 51, [real(2, 2, 3)], num_layers=2, state_outputs=False),
    rnn("rnn_relu", 27, [real(1, 2, 3)]),
]
