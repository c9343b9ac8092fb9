import random

import numpy as np
import pytest
from PIL import Image

import mxjax as mx
from tests.pictures import boxes, label_epochs, pictures, save_records


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        ({}, [[([0, 1, 2], 0), ([3, 4, 0], 1)]] * 2),
        (dict(last_batch_handle="discard"), [[([0, 1, 2], 0)]] * 2),
        (dict(last_batch_handle="roll_over"), [[([0, 1, 2], 0)], [([3, 4, 0], 1), ([1, 2, 3], 0)]]),
        (dict(num_parts=2, part_index=1), [[([2, 3, 2], 1)]] * 2),
        (dict(shuffle=True), [[([2, 3, 4], 0), ([0, 1, 2], 1)], [([2, 4, 3], 0), ([1, 0, 2], 1)]]),
    ],
)
def test_epochs_are_those_of_mxnet(tmp_path, options, recorded):
    random.seed(1)
    assert label_epochs(mx.image.ImageIter(3, (3, 8, 8), **save_records(tmp_path), **options), 2) == recorded


def test_images_come_from_a_list_or_a_list_file(tmp_path):
    Image.fromarray(pictures()[2]).save(tmp_path / "a.png")
    (tmp_path / "a.lst").write_text("0\t1\t2\ta.png\n")
    for source in (dict(imglist=[[[1, 2], "a.png"]]), dict(path_imglist=tmp_path / "a.lst")):
        batch = mx.image.ImageIter(1, (3, 8, 8), 2, path_root=tmp_path, **source).next()
        np.testing.assert_array_equal(batch.data[0].asnumpy()[0], pictures()[2].transpose(2, 0, 1))
        assert batch.label[0].asnumpy().tolist() == [[1, 2]]


def test_boxes_are_padded_to_the_label_shape(tmp_path):
    iterator = mx.image.ImageDetIter(1, (3, 8, 8), save_records(tmp_path, boxes)["path_imgrec"])
    assert iterator.provide_label == [("label", (1, 2, 5))]
    iterator.reshape(label_shape=(3, 5))
    assert iterator.next().label[0].asnumpy().tolist() == [[boxes(0)[2:], [-1] * 5, [-1] * 5]]
    with pytest.raises(ValueError, match="at least 3"):
        iterator.reshape(label_shape=(1, 5))


def test_boxes_are_drawn(tmp_path):
    iterator = mx.image.ImageDetIter(1, (3, 8, 8), **save_records(tmp_path, boxes), mean=True, std=True)
    drawn = list(iterator.draw_next(color=(1, 2, 3), thickness=1, mean=True, std=True))
    assert (len(drawn), drawn[0][2, 1].tolist()) == (5, [1, 2, 3])
