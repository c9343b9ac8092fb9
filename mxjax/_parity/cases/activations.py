import numpy as np

from mxjax._parity.case import Case, positive, real

KINKS = [[-30.0, -1.0, 0.0, 1.0, 30.0]]


def predicting_rrelu(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mask = np.where(x > 0, 1, 0.3).astype("float32")
    return x * mask, mask


CASES = [
    *(
        Case("Activation", [real(2, 3)], dict(act_type=kind), wrt=(0,))
        for kind in ("tanh", "sigmoid", "softsign")
    ),
    Case("Activation", [KINKS], dict(act_type="relu"), wrt=(0,), derivative=False),
    Case("Activation", [KINKS], dict(act_type="softrelu"), wrt=(0,)),
    Case("LeakyReLU", [real(2, 3, 2), positive(3)], dict(act_type="prelu"), wrt=(0, 1)),
    *(
        Case("LeakyReLU", [KINKS], dict(act_type=kind, slope=0.4), wrt=(0,), derivative=False)
        for kind in ("leaky", "elu", "selu", "gelu")
    ),
    # MXNet leaves the mask unset when it predicts.
    Case(
        "LeakyReLU",
        [real(2, 3)],
        dict(act_type="rrelu", lower_bound=0.2, upper_bound=0.4),
        formula=predicting_rrelu,
    ),
    Case("Dropout", [real(2, 3)], dict(p=0.7), wrt=(0,)),
    Case("Dropout", [real(2, 3)], dict(p=1), train=True),
]
