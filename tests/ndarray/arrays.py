import math

import numpy as np

from mxjax import nd


def ramp(*shape, dtype="float32"):
    return nd.array(np.arange(math.prod(shape)).reshape(shape), dtype=dtype)


def variable(items, dtype="float32", **options):
    array = nd.array(items, dtype=dtype)
    array.attach_grad(**options)
    return array


def items(array):
    return array.asnumpy().tolist()
