from mxjax._parity.case import Case, real

AFFINE = dict(transform_type="affine", target_shape=(3, 4))

CASES = [
    Case("BilinearSampler", [real(2, 2, 3, 4), real(2, 2, 4, 3)], wrt=(0, 1)),
    Case("BilinearSampler", [real(1, 2, 3, 4, dtype="float64"), real(1, 2, 2, 2, dtype="float64")]),
    Case("GridGenerator", [real(2, 6)], AFFINE, wrt=(0,)),
    Case("GridGenerator", [real(2, 2, 3, 4)], dict(transform_type="warp"), wrt=(0,)),
    Case(
        "SpatialTransformer",
        [real(2, 2, 4, 5), real(2, 6, low=-1, high=1)],
        dict(AFFINE, sampler_type="bilinear"),
        wrt=(0, 1),
    ),
]
