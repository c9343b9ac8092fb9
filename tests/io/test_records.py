import numpy as np
import pytest

import mxjax as mx
from tests.pictures import boxes, label_epochs, pictures, save_records


@pytest.fixture
def opened(tmp_path):
    path = save_records(tmp_path)["path_imgrec"]
    return lambda **options: mx.io.ImageRecordIter(
        **{"path_imgrec": path, "data_shape": (3, 8, 8), "batch_size": 3, **options}
    )


def first(iterator):
    return iterator.next().data[0].asnumpy()


def test_epochs_run_into_each_other(opened):
    assert label_epochs(opened(), 3) == [
        [([0, 1, 2], 0), ([3, 4, 0], 1)],
        [([1, 2, 3], 0), ([4, 0, 1], 2)],
        [([2, 3, 4], 0)],
    ]


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        ({}, [127, 54, 115, 139, 237]),
        (dict(mirror=1), [164, 246, 4, 171, 83]),
        (dict(mean_r=100, std_r=2, scale=3), [40.5, -69, 22.5, 58.5, 205.5]),
        (dict(dtype="int8", mean_r=100), [27, -46, 15, 39, 127]),
        (dict(data_shape=(1, 8, 8)), [60, 108, 99, 139, 180]),
    ],
)
def test_pixels_are_those_of_mxnet(opened, options, recorded):
    assert first(opened(batch_size=5, **options))[:, 0, 0, 1].tolist() == recorded


def test_a_quarter_turn_goes_to_the_left(opened):
    turned = first(opened(rotate=90))[2].transpose(1, 2, 0)
    np.testing.assert_array_equal(turned[1:], np.rot90(pictures()[2])[:-1])


def test_a_missing_mean_image_is_computed_and_saved(opened, tmp_path):
    plain = first(opened(batch_size=5))
    centered = first(opened(batch_size=5, mean_img=tmp_path / "mean.bin"))
    np.testing.assert_allclose(centered, plain - plain.mean(axis=0), atol=1e-4)
    assert list(mx.nd.load(tmp_path / "mean.bin")) == ["mean_img"]


@pytest.mark.parametrize(
    "options",
    [
        *({name: 1} for name in ("rand_crop", "rand_mirror", "shuffle", "pca_noise")),
        *({name: 0.5} for name in ("brightness", "contrast", "saturation", "max_random_contrast")),
        *({name: 0.3} for name in ("max_shear_ratio", "max_aspect_ratio", "min_random_scale")),
        *({name: 30} for name in ("random_h", "random_s", "random_l", "max_rotate_angle")),
        dict(random_resized_crop=1, min_random_area=0.2),
        dict(min_crop_size=2, max_crop_size=5),
    ],
    ids=str,
)
def test_each_random_option_acts_and_follows_the_seed(opened, options):
    one, same, other = (first(opened(batch_size=5, seed=seed, **options)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(one, same)
    assert (one != other).any()


def test_a_cut_off_file_raises(opened, tmp_path):
    (tmp_path / "a.rec").write_bytes((tmp_path / "a.rec").read_bytes()[:-9])
    with pytest.raises(mx.MXNetError, match="cut off"):
        opened()


def test_detection_labels_are_padded_and_mirrored(tmp_path):
    options = dict(**save_records(tmp_path, boxes), data_shape=(3, 8, 6), batch_size=1)
    label = mx.io.ImageDetRecordIter(**options, rand_mirror_prob=1).next().label[0]
    assert label.asnumpy().tolist() == [[3, 8, 6, 7, 2, 5, 0, 0.5, 0.25, 0.875, 0.75, *[-1] * 5]]


@pytest.mark.parametrize("angles", ["90,180", [90, 180]])
def test_rotate_list_picks_among_its_angles_and_overrides_rotate(opened, angles):
    turned = np.stack([first(opened(batch_size=5, rotate=angle)) for angle in (90, 180)])
    picked = first(opened(batch_size=5, rotate_list=angles, rotate=270))
    matches = (picked == turned).all(axis=(2, 3, 4))
    assert matches.any(axis=0).all() and matches.any(axis=1).all()


def test_several_files_or_a_folder_are_read_in_turn(opened, tmp_path):
    (tmp_path / "more").mkdir()
    other = save_records(tmp_path / "more", lambda i: i + 10.0)["path_imgrec"]
    for path in (f"{other};{tmp_path / 'a.rec'};", f"{other.parent};{tmp_path / 'a.rec'}"):
        assert label_epochs(opened(path_imgrec=path, batch_size=10), 1) == [
            [([*range(10, 15), *range(5)], 0)]
        ]
