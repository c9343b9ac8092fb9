import gzip
import struct
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from mxjax import MXNetError
from mxjax._core.formats import datasets
from tests.samples import IMPOSTORS, mutations, seeded


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


PIXELS = np.arange(12, dtype="uint8").reshape(2, 2, 3)
quick = settings(seeded, max_examples=50)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mnist")

    def load(data, name="images", count=2):
        (folder / name).write_bytes(data)
        (folder / "labels").write_bytes(idx(np.arange(count, dtype="uint8")))
        return datasets.load_mnist(folder / name, folder / "labels")

    return load


@quick
@given(hnp.arrays("uint8", hnp.array_shapes(min_dims=3, max_dims=3)), st.booleans())
def test_mnist_images_survive_a_round_trip(load, pixels, packed):
    data, name = (gzip.compress(idx(pixels)), "images.gz") if packed else (idx(pixels), "images")
    images, labels = load(data, name, len(pixels))
    assert (images.tolist(), labels.tolist()) == (pixels.tolist(), list(range(len(pixels))))


def test_an_mnist_file_past_the_limit_is_refused(load):
    with pytest.raises(MXNetError, match="over the limit of 8 GiB"):
        load(struct.pack(">4I", 0x803, 2**20, 128, 128))


@quick
@given(mutations([gzip.compress(idx(PIXELS), mtime=0)]))
def test_a_mutated_gzip_file_gives_the_right_images_or_is_refused_by_name(load, data):
    try:
        np.testing.assert_array_equal(load(data, "images.gz")[0], PIXELS)
    except MXNetError as error:
        assert "images.gz" in str(error)


@quick
@given(mutations([idx(PIXELS)]))
def test_a_mutated_file_loads_whole_or_is_refused_by_name(load, data):
    try:
        with warnings.catch_warnings(action="error"):
            assert load(data)[0].size == len(data) - 16
    except (MXNetError, UserWarning) as error:
        assert "images" in str(error)


def test_values_beyond_the_shape_give_a_warning(load):
    with pytest.warns(UserWarning, match=r"more values than its shape \(2, 2, 3\)"):
        load(idx(PIXELS) + bytes(4))


@pytest.mark.parametrize("words", IMPOSTORS)
def test_another_kind_of_file_is_named(load, words, tmp_path):
    with pytest.raises(MXNetError, match=words):
        load(IMPOSTORS[words])
    (tmp_path / "batch.bin").write_bytes(IMPOSTORS[words])
    with pytest.raises(MXNetError, match=words):
        datasets.load_cifar(tmp_path / "batch.bin", 1)
