"""The shares and ranges here were measured on MXNet 1.9.1, with 600 draws."""

import numpy as np
import pytest

import mxjax as mx
from mxjax import recordio

BOXES = [1, 0.2, 0.2, 0.6, 0.8, 2, 0.7, 0.1, 0.9, 0.3]
ROWS, COLUMNS = np.mgrid[:100, :200]
RAMP = np.stack([COLUMNS, ROWS, np.full_like(ROWS, 50)], axis=2)
HALF = dict(rand_crop_prob=1, min_crop_scales=0.5, max_crop_scales=0.501)


@pytest.fixture
def drawn(tmp_path):
    def draw(pixels=RAMP, count=200, data_shape=(3, 100, 200), resize_mode="shrink", **options):
        writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
        writer.write(recordio.pack_img((0, [2, 5, *BOXES], 0, 0), pixels[..., ::-1], 1, ".png"))
        writer.close()
        options.update(data_shape=data_shape, batch_size=count, resize_mode=resize_mode)
        batch = mx.io.ImageDetRecordIter(path_imgrec=tmp_path / "a.rec", **options).next()
        return batch.data[0].asnumpy(), batch.label[0].asnumpy()

    return draw


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (dict(resize_mode="shrink"), [100, 200]),
        (dict(resize_mode="fit"), [150, 300]),
        (dict(resize_mode="force"), [300, 300]),
        (dict(resize=33), [33, 66]),
    ],
)
def test_an_image_lies_at_the_top_left_and_its_label_gives_its_size(drawn, options, size):
    (image,), (label,) = drawn(count=1, data_shape=(3, 300, 300), **options)
    assert label[1:3].tolist() == size
    assert (image[2, : size[0], : size[1]] == 50).all() and image[2].sum() == 50 * np.prod(size)


@pytest.mark.parametrize(
    ("bounds", "uncropped"),
    [
        (dict(min_crop_overlaps=0.4, max_crop_trials=3), 0.22),
        (dict(min_crop_object_coverages=0.9, max_crop_trials=1), 0.93),
        (dict(min_crop_sample_coverages=0.6, max_crop_trials=1), 0.66),
        (dict(max_crop_overlaps=0.1, max_crop_trials=1), 0.26),
        (dict(num_crop_sampler=2, min_crop_overlaps=(0.99, 0)), 0),
    ],
)
def test_crops_succeed_as_often_as_mxnets(drawn, bounds, uncropped):
    widths = drawn(**HALF, **bounds)[1][:, 2]
    assert set(widths) <= {70, 200} and (widths == 200).mean() == pytest.approx(uncropped, abs=0.08)


@pytest.mark.parametrize("mode", ["center", "overlap"])
def test_boxes_follow_a_crop(drawn, mode):
    images, labels = drawn(count=30, **HALF, crop_emit_mode=mode)
    for image, label in zip(images, labels):
        kind, *corners = label[6:11]
        whole = np.reshape(BOXES, (2, 5))[int(kind) - 1, 1:] * [200, 100, 200, 100]
        np.testing.assert_allclose(
            corners, ((whole - np.tile(image[:2, 0, 0], 2)) / 70.7).clip(0, 1), atol=0.02
        )


def test_boxes_follow_a_pad(drawn):
    images, labels = drawn(count=20, data_shape=(3, 200, 400), rand_pad_prob=1, max_pad_scale=2)
    assert labels[:, 2].min() < 250 and labels[:, 2].max() > 350
    for image, label in zip(images, labels):
        left, top = np.round(label[7:9] * label[2:0:-1]).astype(int)
        assert image[:, top, left].tolist() == [40, 20, 50]
        assert (image[2] == 127).sum() == label[1] * label[2] - 100 * 200


@pytest.mark.parametrize(
    ("change", "most", "lowest", "highest"),
    [
        ("hue", 18, [150, 60, 60], [150, 150, 60]),
        ("saturation", 32, [137, 97, 47], [163, 101, 73]),
        ("illumination", 32, [106, 70, 42], [187, 129, 85]),
        ("contrast", 0.5, [76, 50, 30], [225, 150, 90]),
    ],
)
def test_colors_span_mxnets_range(drawn, change, most, lowest, highest):
    options = {f"random_{change}_prob": 1, f"max_random_{change}": most}
    colors = drawn(np.full((2, 2, 3), (150, 100, 60)), data_shape=(3, 2, 2), **options)[0][:, :, 0, 0]
    np.testing.assert_allclose([colors.min(0), colors.max(0)], [lowest, highest], atol=4)
