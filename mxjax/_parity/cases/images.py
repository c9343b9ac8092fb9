from mxjax._parity.case import Case, Draw, real, whole


def pixels(*shape: int, dtype: str = "uint8") -> Draw:
    return whole(*shape, high=256, dtype=dtype)


def exactly(factor: float) -> dict[str, float]:
    return dict(min_factor=factor, max_factor=factor)


CASES = [
    Case("_image_to_tensor", [pixels(2, 4, 3)]),
    Case("_image_to_tensor", [pixels(2, 1, 3, 2, dtype="float64")]),
    Case("_image_normalize", [real(3, 2, 2)], dict(mean=(0.1, 0.2, 0.3), std=(1, 2, 3)), wrt=(0,)),
    Case("_image_normalize", [pixels(2, 1, 2, 3)], dict(mean=(-1.5,), std=(2,))),
    Case("_image_crop", [real(4, 5, 3)], dict(x=1, y=2, width=3, height=2), wrt=(0,)),
    Case("_image_crop", [pixels(2, 4, 5, 1)], dict(x=0, y=1, width=5, height=1)),
    Case("_image_flip_left_right", [pixels(3, 4, 3)]),
    Case("_image_flip_top_bottom", [real(2, 3, 1)]),
    Case("_image_resize", [pixels(2, 3, 5, 3)], dict(size=4, keep_ratio=True)),
    *(Case("_image_resize", [pixels(7, 5, 3)], dict(size=(8, 4), interp=interp)) for interp in range(5)),
    *(Case("_image_resize", [real(19, 5, 2)], dict(size=(3, 2), interp=interp)) for interp in range(1, 5)),
    Case("_image_resize", [pixels(6, 8, 3)], dict(size=(4, 3), interp=3)),
    Case("_image_adjust_lighting", [pixels(2, 2, 3, dtype="float32")], dict(alpha=(0.5, -1, 2)), wrt=(0,)),
    Case("_image_adjust_lighting", [pixels(2, 4, 3)], dict(alpha=(2, -1, 2))),
    Case("_image_random_brightness", [pixels(2, 4, 3)], exactly(1.375)),
    Case("_image_random_contrast", [pixels(2, 4, 3)], exactly(1.375)),
    Case("_image_random_contrast", [real(2, 4, 1)], exactly(0.5)),
    Case("_image_random_hue", [pixels(4, 6, 3, dtype="float32")], exactly(0.3)),
    Case("_image_random_hue", [pixels(4, 6, 3, dtype="float32")], exactly(1.9)),
]
