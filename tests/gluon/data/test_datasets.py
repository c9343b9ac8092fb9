import gzip
import pickle

import numpy as np
import pytest
from PIL import Image

import mxjax as mx
from mxjax.gluon import data
from tests.pictures import pictures, save_mnist, save_records


def test_parts_of_a_data_set():
    numbers = data.SimpleDataset(range(10))
    assert [list(numbers.shard(4, i)) for i in range(4)] == [[0, 1, 2], [3, 4, 5], [6, 7], [8, 9]]
    assert list(numbers.filter(lambda x: x % 2).take(2)) == [1, 3]
    assert list(data.ArrayDataset([-1], [-2]).transform_first(abs, lazy=False)) == [(1, -2)]


def test_mnist_is_read_packed_or_unpacked(tmp_path):
    paths = save_mnist(tmp_path)
    unpacked = data.vision.MNIST(tmp_path)
    for path in paths.values():
        path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    for image, label in (unpacked[1], data.vision.FashionMNIST(tmp_path)[1]):
        assert (image.shape, image.dtype, image.asnumpy()[0, 0, 0]) == ((2, 3, 1), np.uint8, 6)
        assert (label, label.dtype) == (1, np.int32)


def test_missing_files_are_named_with_their_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    with pytest.raises(mx.MXNetError, match=r"put t10k-images-idx3-ubyte\.gz, t10k-labels.*datasets.mnist"):
        data.vision.MNIST(train=False)


def test_cifar_has_its_channels_last(tmp_path):
    planes = bytes([1] * 1024 + [2] * 1024 + [3] * 1024)
    (tmp_path / "test_batch.bin").write_bytes(b"\x09" + planes)
    (tmp_path / "test.bin").write_bytes(b"\x04\x2a" + planes)
    image, label = data.vision.CIFAR10(tmp_path, train=False)[0]
    assert (image.asnumpy()[5, 5].tolist(), label) == ([1, 2, 3], 9)
    assert [data.vision.CIFAR100(tmp_path, fine, False)[0][1] for fine in (False, True)] == [4, 42]


def test_a_record_data_set_survives_pickling(tmp_path):
    records = data.vision.ImageRecordDataset(save_records(tmp_path)["path_imgrec"])
    image, label = pickle.loads(pickle.dumps(records))[3]
    np.testing.assert_array_equal(image.asnumpy(), pictures()[3])
    assert (label, len(records)) == (3, 5)


def test_folders_are_labels(tmp_path):
    for name in ("dog", "cat"):
        (tmp_path / name).mkdir()
        Image.fromarray(pictures()[0]).save(tmp_path / name / "a.PNG")
    (tmp_path / "cat" / "notes.txt").touch()
    with pytest.warns(UserWarning, match="notes.txt"):
        folders = data.vision.ImageFolderDataset(tmp_path, flag=0)
    assert folders.synsets == ["cat", "dog"]
    assert [(image.shape, label) for image, label in folders] == [((11, 14, 1), 0), ((11, 14, 1), 1)]
