from typing import Any

import numpy as np

from mxjax._parity.case import Case, positive, real

ALL = (0, 1, 2)


def convolution(
    data: tuple[int, ...], weight: tuple[int, ...], op: str = "Convolution", **attrs: Any
) -> Case:
    filters = weight[0] if op != "Deconvolution" else weight[1] * attrs.get("num_group", 1)
    attrs = dict(kernel=weight[2:], num_filter=filters, no_bias=False, **attrs)
    return Case(op, [real(*data), real(*weight), real(filters)], attrs, wrt=ALL)


def pooling(data: tuple[int, ...], op: str = "Pooling", **attrs: Any) -> Case:
    return Case(op, [positive(*data) if attrs.get("pool_type") == "lp" else real(*data)], attrs, wrt=(0,))


def channels_last_convolution(data: np.ndarray, weight: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(data, weight.shape[1:3], (1, 2))
    return np.einsum("nhwcij,fijc->nhwf", windows, weight)


CASES = [
    convolution((2, 3, 6, 5), (4, 3, 3, 2), stride=(2, 1), pad=(1, 0)),
    convolution((2, 2, 9), (3, 2, 3), dilate=(2,), pad=(3,)),
    convolution((1, 4, 4, 4, 3), (6, 2, 2, 3, 1), num_group=2, stride=(1, 2, 2)),
    convolution((2, 4, 5, 5), (3, 4, 1, 1), stride=(2, 2), pad=(1, 1)),
    convolution((2, 3, 6, 6), (3, 1, 3, 3), num_group=3, stride=(2, 2), pad=(1, 1)),
    convolution((2, 3, 6, 6), (6, 1, 3, 2), num_group=3, dilate=(2, 1)),
    convolution((2, 3, 5, 5), (2, 3, 3, 3), "Convolution_v1", pad=(1, 1)),
    Case(
        "Convolution",
        [real(2, 4, 5, 3), real(2, 2, 3, 3)],
        dict(kernel=(2, 3), num_filter=2, no_bias=True, layout="NHWC"),
        formula=channels_last_convolution,
    ),
    convolution((2, 3, 3, 4), (3, 2, 3, 2), "Deconvolution", stride=(2, 3), pad=(1, 0), adj=(1, 2)),
    convolution((2, 4, 5), (4, 3, 3), "Deconvolution", num_group=2, stride=(2,)),
    convolution((1, 2, 3, 3), (2, 3, 2, 3), "Deconvolution", dilate=(2, 1), stride=(1, 2)),
    convolution((1, 2, 3, 3), (2, 2, 3, 3), "Deconvolution", stride=(2, 2), target_shape=(6, 5)),
    convolution((1, 3, 3, 3), (3, 1, 4, 4), "Deconvolution", stride=(2, 2), pad=(1, 1), num_group=3),
    pooling((2, 2, 6, 5), kernel=(3, 3), stride=(2, 2), pad=(1, 1)),
    pooling((1, 2, 3), kernel=(2,), stride=(2,), pad=(1,), pooling_convention="full"),
    pooling(
        (1, 2, 6, 4), kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type="avg", pooling_convention="full"
    ),
    pooling((1, 2, 3, 4, 4), kernel=(2, 3, 3), pad=(1, 1, 0), pool_type="avg", count_include_pad=False),
    pooling((1, 5, 5, 2), kernel=(2, 2), stride=(2, 2), pool_type="sum", layout="NHWC"),
    pooling((1, 2, 6), kernel=(3,), pool_type="lp", p_value=3),
    pooling((2, 2, 3, 4), global_pool=True, kernel=(7, 7), pad=(1, 1)),
    pooling((2, 2, 3, 4), global_pool=True, pool_type="avg"),
    pooling((1, 2, 5), kernel=(3,), stride=(2,), pad=(0, 0, 0), pooling_convention="same"),
    Case("Pooling", [np.ones((1, 1, 3, 3), "float32")], dict(kernel=(2, 2)), wrt=(0,), derivative=False),
    pooling((1, 2, 5, 4), "Pooling_v1", kernel=(2, 2), stride=(2, 2), pad=(1, 1), pooling_convention="full"),
    pooling(
        (1, 2, 5, 4), "Pooling_v1", kernel=(2, 3), stride=(2, 2), pool_type="avg", pooling_convention="full"
    ),
    Case("Pooling_v1", [np.ones((1, 1, 3, 3), "float32")], dict(kernel=(2, 2)), wrt=(0,), derivative=False),
]
