import numpy as np
import pytest

import mxjax as mx
from tests.pictures import label_epochs, save_mnist


@pytest.fixture
def csv(tmp_path):
    (tmp_path / "x.csv").write_text("1,1\n2,2\n3,3\n4,4\n")
    (tmp_path / "y.csv").write_text("1\n2\n3\n4\n")
    return dict(data_csv=tmp_path / "x.csv", label_csv=tmp_path / "y.csv", data_shape="(2,)", batch_size=3)


def test_the_next_epoch_goes_on_after_the_rows_that_filled_the_last_batch(csv):
    first = [([1, 2, 3], 0), ([4, 1, 2], 2)]
    assert label_epochs(mx.io.CSVIter(**csv), 4) == [first, [([3, 4, 1], 1)], [([2, 3, 4], 0)], first]


def test_without_round_batch_the_fill_is_from_the_batch_before(csv):
    iterator = mx.io.CSVIter(**csv, round_batch=0, dtype="int64", data_name="x")
    assert label_epochs(iterator, 2) == [[([1, 2, 3], 0), ([4, 2, 3], 2)]] * 2
    assert (iterator.provide_data, iterator.next().data[0].dtype) == ([("x", (3, 2))], np.int64)


def test_labels_of_another_length_are_refused(csv):
    csv["label_csv"].write_text("1\n")
    with pytest.raises(mx.MXNetError, match="the data has 4 rows, but the labels have 1"):
        mx.io.CSVIter(**csv)


def test_an_unknown_option_warns_and_a_missing_one_raises(csv):
    with pytest.warns(UserWarning, match="no option label_shap.*did you mean label_shape"):
        mx.io.CSVIter(**csv, label_shap=(1,))
    with pytest.raises(mx.MXNetError, match="CSVIter needs data_shape"):
        mx.io.CSVIter(data_csv=csv["data_csv"], batch_size=1)


def test_libsvm_gives_csr_batches(tmp_path):
    (path := tmp_path / "a.svm").write_text("1 2:5 0:4\n2\n3 1:6\n")
    batch = mx.io.LibSVMIter(data_libsvm=path, data_shape=(3,), batch_size=2).next()
    assert (batch.data[0].stype, batch.data[0].asnumpy().tolist()) == ("csr", [[4, 0, 5], [0, 0, 0]])
    assert batch.label[0].asnumpy().tolist() == [1, 2]
    second_part = mx.io.LibSVMIter(
        data_libsvm=path,
        data_shape=3,
        label_libsvm=path,
        label_shape=3,
        batch_size=1,
        num_parts=2,
        part_index=1,
    )
    assert label_epochs(second_part, 1) == [[([[0, 6, 0]], 0)]]


def test_mnist_divides_by_256_and_drops_a_short_batch(tmp_path):
    iterator = mx.io.MNISTIter(**save_mnist(tmp_path), batch_size=3, shuffle=False, num_parts=2, part_index=1)
    assert label_epochs(iterator, 1) == [[([3, 4, 5], 0)]]
    np.testing.assert_array_equal(
        iterator.next().data[0].asnumpy(), np.arange(18, 36).reshape(3, 1, 2, 3) / 256
    )


def test_a_cut_off_mnist_file_raises(tmp_path):
    paths = save_mnist(tmp_path)
    paths["image"].write_bytes(paths["image"].read_bytes()[:-1])
    with pytest.raises(mx.MXNetError, match="cut off: it has 41 of its 42 values"):
        mx.io.MNISTIter(**paths)
