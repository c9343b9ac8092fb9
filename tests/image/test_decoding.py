"""Files as cameras and failed downloads leave them. The expected values are MXNet 1.9.1's."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import mxjax as mx

QUARTERS = np.kron([[0, 80], [160, 240]], np.ones((24, 40))).astype("uint8")


def encoded(kind, orientation=1):
    exif, stream = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    Image.fromarray(QUARTERS).convert("RGB").save(stream, kind, exif=exif)
    return stream.getvalue()


def corners(pixels):
    return "".join(str(round(int(value) / 80)) for value in pixels[[0, 0, -1, -1], [0, -1, 0, -1], 0])


@pytest.mark.parametrize(
    ("orientation", "turned"),
    list(enumerate(["0123", "1032", "3210", "2301", "0213", "2031", "3120", "1302", "0123"], 1)),
)
def test_a_jpeg_is_turned_where_mxnet_turns_it(orientation, turned, tmp_path):
    edited = encoded("JPEG", orientation)
    camera = edited[:2] + edited[20:]
    assert corners(mx.image.imdecode(camera).asnumpy()) == turned
    for unturned in (edited, encoded("PNG", orientation)):
        assert corners(mx.image.imdecode(unturned).asnumpy()) == "0123"
    writer = mx.recordio.MXRecordIO(tmp_path / "a.rec", "w")
    writer.write(mx.recordio.pack((0, 1.0, 0, 0), edited))
    writer.close()
    batch = mx.io.ImageRecordIter(path_imgrec=tmp_path / "a.rec", data_shape=(3, 8, 8), batch_size=1).next()
    assert corners(batch.data[0].asnumpy()[0].transpose(1, 2, 0)) == turned


def test_a_jpeg_without_its_end_decodes_with_a_warning():
    data = encoded("JPEG")
    with pytest.warns(UserWarning, match="lacks its end"):
        unended, cut = (mx.image.imdecode(data[:-count]).asnumpy() for count in (2, 30))
    np.testing.assert_array_equal(unended, mx.image.imdecode(data).asnumpy())
    np.testing.assert_array_equal(cut[:16], unended[:16])


@pytest.mark.parametrize(
    ("name", "body", "damage"),
    [
        (b"tEXt", b"a\0b", 1),
        (b"zTXt", b"XML\0\0" + zlib.compress(bytes(2_000_000)), 0),
        (b"iCCP", b"a\0\1z", 0),
    ],
    ids=["bad sum", "large", "bad profile"],
)
def test_a_pngs_metadata_is_not_read(name, body, damage):
    png = encoded("PNG")
    chunk = struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body) ^ damage)
    np.testing.assert_array_equal(mx.image.imdecode(png[:33] + chunk + png[33:]).asnumpy()[..., 0], QUARTERS)


def test_the_internal_operators_decode_resize_and_pad():
    internal = mx.nd._internal
    image = internal._cvimdecode(mx.nd.array(np.frombuffer(encoded("PNG"), "uint8"), dtype="uint8"), flag=0)
    padded = internal._cvcopyMakeBorder(internal._cvimresize(image, 2, 2), 1, 0, 0, 0)
    assert padded.asnumpy()[..., 0].tolist() == [[0, 0], [0, 80], [160, 240]]


@pytest.mark.parametrize(
    ("window", "is_view"), [((0, 2, 8, 4), True), ((1, 2, 4, 1), True), ((1, 2, 4, 4), False)]
)
def test_a_contiguous_crop_is_a_view(window, is_view):
    image = mx.nd.ones((8, 8, 3))
    mx.image.fixed_crop(image, *window)[:] = 0
    assert (image.asnumpy() == 0).sum() == is_view * 3 * window[2] * window[3]


def test_a_listed_label_is_an_ndarray(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded("PNG"))
    label, _ = mx.image.ImageIter(1, (3, 8, 8), imglist=[[3, "a.png"]], path_root=tmp_path).next_sample()
    assert (label.dtype, label.asnumpy().tolist()) == (np.float32, [3])
