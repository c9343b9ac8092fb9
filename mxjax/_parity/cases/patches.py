from mxjax._parity.case import Case, real, whole

WINDOW = dict(kernel=(2, 3), stride=(2, 1), dilate=(1, 2), pad=(0, 1))

CASES = [
    Case("im2col", [real(2, 2, 5, 5)], WINDOW, wrt=(0,)),
    Case("im2col", [real(1, 2, 5, 2, dtype="float64")], dict(kernel=(2, 1), stride=(2, 2))),
    Case("col2im", [real(2, 12, 6)], dict(WINDOW, output_size=(5, 5)), wrt=(0,)),
    Case("Correlation", [real(2, 2, 4, 5), real(2, 2, 4, 5)], wrt=(0, 1)),
    Case(
        "Correlation",
        [whole(1, 2, 6, 7, high=3), whole(1, 2, 6, 7, high=3)],
        dict(kernel_size=3, max_displacement=3, stride1=2, stride2=2, pad_size=2, is_multiply=False),
        wrt=(0, 1),
        derivative=False,
    ),
]
