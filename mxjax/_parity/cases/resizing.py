from mxjax._parity.case import Case, real

RESIZE, POOL = "_contrib_BilinearResize2D", "_contrib_AdaptiveAvgPooling2D"

CASES = [
    Case(RESIZE, [real(2, 2, 3, 5)], dict(height=5, width=3), wrt=(0,)),
    Case(RESIZE, [real(1, 2, 3, 4)], dict(height=1, width=7, align_corners=False), wrt=(0,)),
    Case(RESIZE, [real(1, 1, 5, 10, dtype="float16")], dict(scale_height=1.5, scale_width=0.7)),
    Case(RESIZE, [real(1, 1, 4, 7)], dict(mode="odd_scale", scale_height=0.7, scale_width=2.5)),
    Case(RESIZE, [real(1, 2, 2, 3), real(2, 1, 3, 2)], dict(mode="like"), wrt=(0, 1)),
    Case(RESIZE, [real(1, 1, 3, 4, dtype="float64")], dict(mode="to_even_up")),
    Case(POOL, [real(2, 2, 5, 13)], dict(output_size=(3, 2)), wrt=(0,)),
    Case(POOL, [real(1, 2, 6, 2)], dict(output_size=3), wrt=(0,)),
    Case(POOL, [real(1, 2, 3, 4, dtype="float16")]),
    Case("UpSampling", [real(2, 2, 2, 3)], dict(scale=2, sample_type="nearest"), wrt=(0,)),
    Case(
        "UpSampling", [real(1, 2, 2, 4), real(1, 1, 1, 2)], dict(scale=2, sample_type="nearest"), wrt=(0, 1)
    ),
    Case(
        "UpSampling",
        [real(1, 2, 1, 2), real(1, 2, 3, 6)],
        dict(scale=3, sample_type="nearest", multi_input_mode="sum"),
        wrt=(0, 1),
    ),
    *(
        Case(
            "UpSampling",
            [real(1, 2, 2, 3), real(2, 1, kernel, kernel)],
            dict(scale=scale, sample_type="bilinear", num_filter=2),
            wrt=(0, 1),
        )
        for scale, kernel in [(2, 4), (3, 5)]
    ),
]
