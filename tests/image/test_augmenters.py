import random

import numpy as np
import pytest

import mxjax as mx
from mxjax import image


@pytest.mark.parametrize(
    ("augmenter", "recorded"),
    [
        (image.BrightnessJitterAug(0.5), [0.63436, 0, 0]),
        (image.ContrastJitterAug(0.5), [0.75624, 0.12188, 0.12188]),
        (image.SaturationJitterAug(0.5), [0.74369, 0.10933, 0.10933]),
        (image.HueJitterAug(0.5), [0.4325, 0.47606, -0.96397]),
        (image.RandomGrayAug(1), [0.21, 0.21, 0.21]),
        (image.LightingAug(1, np.ones(3), np.eye(3)), [2.62435, -0.61176, -0.52817]),
        (image.HorizontalFlipAug(1), [0, 0, 1]),
        (image.ColorNormalizeAug([1, 2, 3], [1, 2, 6]), [0, -1, -0.5]),
    ],
)
def test_a_seed_gives_mxnets_colors_and_the_input_stays(augmenter, recorded):
    random.seed(1)
    np.random.seed(1)
    source = mx.nd.array(np.eye(3)[None])
    np.testing.assert_allclose(augmenter(source).asnumpy()[0, 0], recorded, atol=1e-5)
    np.testing.assert_array_equal(source.asnumpy()[0], np.eye(3))


def test_the_usual_augmenters_list_their_settings():
    assert [each.dumps() for each in image.CreateAugmenter((3, 8, 9), std=np.ones(3))] == [
        '["centercropaug", {"size": [9, 8], "interp": 2}]',
        '["castaug", {"type": "float32"}]',
        '["colornormalizeaug", {"mean": null, "std": [1.0, 1.0, 1.0]}]',
    ]


@pytest.mark.parametrize(
    "augmenter", [image.DetRandomCropAug(), image.DetRandomPadAug(pad_val=0), image.DetHorizontalFlipAug(1)]
)
def test_a_box_follows_its_object(augmenter):
    random.seed(0)
    pixels, label = np.zeros((40, 50, 3)), np.array([[7, 0.2, 0.25, 0.6, 0.5]])
    pixels[10:20, 10:30] = 1
    for _ in range(10):
        changed, moved = augmenter(mx.nd.array(pixels), label)
        rows, columns = changed.asnumpy()[..., 0].nonzero()
        seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(moved[0, 1:] * np.tile(changed.shape[1::-1], 2), seen, atol=1e-9)
        assert moved[0, 0] == 7
        assert (moved != label).any()
