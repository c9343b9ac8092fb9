from mxjax._parity.case import Case, real

CASES = [
    Case("FullyConnected", [real(2, 3, 2), real(4, 6), real(4)], dict(num_hidden=4), wrt=(0, 1, 2)),
    Case(
        "FullyConnected",
        [real(2, 3, 2), real(4, 2)],
        dict(num_hidden=4, flatten=False, no_bias=True),
        wrt=(0, 1),
    ),
    Case(
        "FullyConnected",
        [real(3, dtype="float64"), real(2, 1, dtype="float64")],
        dict(num_hidden=2, no_bias=True),
    ),
]
