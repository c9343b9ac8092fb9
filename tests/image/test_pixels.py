import io

import numpy as np
import pytest
from PIL import Image

import mxjax as mx
from tests.pictures import pictures


def encoded(pixels, kind="PNG"):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def test_decoding_gives_red_first_blue_first_or_grey():
    data = encoded(pictures()[0])
    found = [mx.img.imdecode(data, *options).asnumpy()[0, 0].tolist() for options in [(), (1, False), (0,)]]
    assert found == [[172, 47, 117], [117, 47, 172], [92]]


def test_sixteen_bits_keep_their_upper_half():
    assert mx.image.imdecode(encoded(np.array([[34400]], "uint16"))).asnumpy().tolist() == [[[134] * 3]]


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html>", "HTML"), (None, "truncated")])
def test_a_bad_image_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "a.jpg").write_bytes(encoded(pictures()[0], "PNG")[:-40] if data is None else data)
    with pytest.raises(mx.MXNetError, match=rf"a\.jpg.*{cause}"):
        mx.image.imread(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("kind", "row"),
    list(enumerate([[7, 7, 0, 1, 2], [0, 0, 0, 1, 2], [1, 0, 0, 1, 2], [1, 2, 0, 1, 2], [2, 1, 0, 1, 2]])),
)
def test_borders(kind, row):
    padded = mx.image.copyMakeBorder(mx.nd.array([[[0], [1], [2]]]), 0, 0, 2, 0, type=kind, value=7)
    assert padded.asnumpy().ravel().tolist() == row


def test_a_crop_larger_than_the_image_keeps_its_proportions():
    crop, box = mx.image.center_crop(mx.nd.array(pictures()[0], dtype="uint8"), (20, 5))
    assert (crop.shape, crop.dtype, box) == ((5, 20, 3), np.uint8, (0, 4, 14, 3))
    assert mx.image.scale_down((640, 480), (720, 120)) == (640, 106)


@pytest.mark.parametrize(
    ("zoom", "recorded"),
    [
        ({}, [0.26915, 1.38518, 3.96891, 4.58142]),
        (dict(zoom_in=True), [0.92546, 2.63112, 4.50105, 6.37098]),
        (dict(zoom_out=True), [0, 0.46394, 3.15331, 0]),
    ],
)
def test_one_image_and_a_batch_turn_as_in_mxnet(zoom, recorded):
    for shape in ((1, 3, 4), (1, 1, 3, 4)):
        turned = mx.image.imrotate(mx.nd.array(np.arange(12).reshape(shape)), 30, **zoom)
        np.testing.assert_allclose(turned.asnumpy().ravel()[:4], recorded, atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [lambda x: mx.img.imresize(x, 1, 2), lambda x: mx.img.resize_short(x, 1), mx.img.HorizontalFlipAug(1)],
)
def test_a_result_does_not_follow_later_writes_to_a_numpy_image(call):
    pixels = np.ones((2, 1, 3), "uint8")
    result = call(pixels)
    pixels[:] = 0
    np.testing.assert_array_equal(result.asnumpy(), 1)
