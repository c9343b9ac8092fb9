import numpy as np

from mxjax._parity.case import Case, real

LENGTHS = np.array([[0, 1], [3, 2]], "int32")

CASES = [
    Case("softmax", [real(2, 3, 2)], dict(axis=1, temperature=2.5), wrt=(0,)),
    Case("softmax", [real(2, 3, 2), LENGTHS], dict(axis=1, use_length=True), wrt=(0,)),
    Case("softmax", [real(2, 3, dtype="float16")], dict(dtype="float32"), wrt=(0,)),
    Case("softmin", [real(3, 2)], dict(axis=0, temperature=0.5), wrt=(0,)),
    Case("log_softmax", [real(2, 4, low=-50, high=50)], dict(temperature=3), wrt=(0,)),
    Case("log_softmax", [real(4)], dict(dtype="float64")),
    Case("SoftmaxActivation", [real(2, 3)], wrt=(0,)),
    Case("SoftmaxActivation", [real(2, 3, 2)], wrt=(0,), derivative=False),
    Case("SoftmaxActivation", [real(2, 3, 2, 2)], dict(mode="channel"), wrt=(0,)),
]
