import numpy as np

from mxjax._parity.case import Case, Draw, positive, real


def inputs(*shape: int, dtype: str = "float32") -> list[Draw]:
    return [real(*shape, dtype=dtype), positive(3), real(3), real(3), positive(3)]


def predict(
    x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    return (x - mean) / np.sqrt(variance + np.float32(1e-3)) * gamma + beta


FREE = dict(fix_gamma=False)
ALL = (0, 1, 2)

CASES = [
    Case("BatchNorm", inputs(4, 2, 3), dict(FREE, axis=-1, momentum=0.7), wrt=ALL, train=True),
    Case("BatchNorm", inputs(2, 3, 2, 2), dict(FREE, eps=0.1, output_mean_var=True), wrt=ALL, train=True),
    Case("BatchNorm", [real(4, 3), [1, 1, 1], real(3), real(3), positive(3)], wrt=ALL, train=True),
    Case("BatchNorm", inputs(2, 3, 2), dict(FREE, use_global_stats=True), wrt=ALL, train=True),
    Case("BatchNorm", inputs(3, 2), dict(FREE, axis=0, output_mean_var=True)),
    Case("BatchNorm", inputs(4, 3, 2, dtype="float16"), FREE, wrt=(0,), train=True),
    Case("_contrib_SyncBatchNorm", inputs(2, 3, 2, 2), dict(FREE, key="a"), wrt=ALL, train=True),
    Case(
        "_contrib_SyncBatchNorm",
        inputs(4, 3),
        dict(FREE, key="b", output_mean_var=True),
        train=True,
        wrt=ALL,
        derivative=False,
    ),
    # MXNet's nd cannot pass moving statistics to the first, and has no plain kernel for the second.
    Case("BatchNorm_v1", inputs(2, 3), FREE, formula=predict),
    Case("_contrib_BatchNormWithReLU", inputs(4, 3), FREE, formula=lambda *x: np.maximum(predict(*x), 0)),
]
