from typing import Any

from mxjax._parity.case import Case, real, whole


def head(op: str, inputs: list[Any], **attrs: Any) -> Case:
    return Case(op, inputs, attrs, wrt=(0,), train=True, derivative=False)


IGNORE = dict(use_ignore=True, ignore_label=1)
PIXELS = [[0, 1, 2, 1], [2, 2, 1, 0]]

CASES = [
    head("SoftmaxOutput", [real(3, 4), [0, 7, 3]], grad_scale=2, smooth_alpha=0.3),
    head("SoftmaxOutput", [real(3, 4), [0, 1, 3]], normalization="valid", ignore_label=1),
    head("SoftmaxOutput", [real(2, 4, 3), PIXELS], preserve_shape=True, normalization="batch", **IGNORE),
    head("SoftmaxOutput", [real(2, 4, 3), PIXELS], normalization="batch"),
    *(
        head("SoftmaxOutput", [real(2, 3, 2, 2), PIXELS], multi_output=True, normalization=kind, **IGNORE)
        for kind in ("null", "batch", "valid")
    ),
    head("SVMOutput", [real(3, 4), whole(3, high=4)], margin=0.5, regularization_coefficient=2),
    head("SVMOutput", [real(3, 4), whole(3, high=4)], use_linear=True),
    head("LinearRegressionOutput", [real(2, 3, 2), real(2, 3, 2)], grad_scale=3),
    head("LinearRegressionOutput", [real(3, 1), real(3)]),
    head("LogisticRegressionOutput", [real(2, 3), whole(2, 3, high=2)]),
    head("MAERegressionOutput", [[[1, 2], [0, -4]], [[0, 0], [0, 0]]]),
    head("MakeLoss", [real(2, 3)], grad_scale=3),
    head("MakeLoss", [real(2, 3)], normalization="batch"),
    head("MakeLoss", [real(2, 3)], normalization="valid", valid_thresh=-0.5),
    head("MakeLoss", [real(2, 3)], normalization="valid", valid_thresh=5),
    head("make_loss", [real(2, 3)]),
]
