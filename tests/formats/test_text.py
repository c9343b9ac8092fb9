import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mxjax import MXNetError
from mxjax._core.formats import text

seeded = settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def saved(tmp_path):
    def save(contents):
        path = tmp_path / "données #1.txt"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize(
    "contents",
    ["\ufeff10,2\r\n\r\n3,4", "010, +2\r3.0,4.\r", "1.0e+01,2,\n,,\n3,4,,\n \n", '"10","2"\n"",""\n3,4\n'],
)
def test_csv_reads_as_a_person_means_it(saved, contents, dtype):
    rows = text.load_csv(saved(contents), 2, dtype)
    assert (rows.tolist(), rows.dtype) == ([[10, 2], [3, 4]], dtype)


def test_csv_keeps_the_largest_integers_exact(saved):
    assert text.load_csv(saved(f"{2**63 - 1},{2**53 + 1}"), 2, "int64").tolist() == [[2**63 - 1, 2**53 + 1]]


@pytest.mark.parametrize(
    ("contents", "dtype", "message"),
    [
        ("x,y\n1,2", "float32", "line 1: column 1 is 'x'.*header"),
        ("1,2\n\n1,5;2,5", "float32", "line 3: it has semicolons"),
        ("1\t2", "float32", "line 1: it has tabs"),
        ("1,2\n,2", "float32", "line 2: column 1 is empty"),
        ("1,2\n1,", "float32", "line 2: column 2 is empty"),
        ('1,"2,000"', "float32", "column 2 has a comma inside quotes"),
        ("1,10k", "float32", "line 1: column 2 is '10k'"),
        ("1,2,3\n4", "float32", "line 1: it has 3 numbers, but the shape needs 2"),
        ("1,1e50", "float32", "outside the range of float32"),
        ("1,1.9", "int32", "1.9 is not a whole number"),
        ("1,3e9", "int32", "outside the range of int32"),
        ("1,nan", "int64", "outside the range of int64"),
        ("<html>\n", "float32", "HTML"),
        ("\n\n<!DOCTYPE html>\n", "float32", "line 3: the file is an HTML"),
        ("1,2".encode("utf-16"), "float32", "not UTF-8"),
        ("\n", "float32", "has no rows"),
    ],
)
def test_csv_faults_name_the_line_and_the_cause(saved, contents, dtype, message):
    with pytest.raises(MXNetError, match=message):
        text.load_csv(saved(contents), 2, dtype)


def test_lines_are_counted_across_chunks(saved, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 6)
    assert text.load_csv(saved("1,2\r\n\r\n" * 9), 2).shape == (9, 2)
    with pytest.raises(MXNetError, match="line 19:"):
        text.load_csv(saved("1,2\r\n\r\n" * 9 + "x"), 2)


def test_too_long_a_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 4)
    monkeypatch.setattr(text, "MAX_LINE", 8)
    with pytest.raises(MXNetError, match="line 1: it is over the limit"):
        text.load_csv(saved("1," * 20), 20)


def test_a_folder_is_read_in_the_order_of_its_names(tmp_path):
    for name, contents in {"b": "2", "a": "1", ".DS_Store": "x"}.items():
        (tmp_path / name).write_text(contents)
    assert text.load_csv(tmp_path, 1).tolist() == [[1], [2]]


def test_libsvm_takes_weights_queries_comments_and_unsorted_indices(saved):
    contents = "\ufeff# title\r\n+1:0.5 qid:3 02:1.0e+01\t0:010 # 1:1\r\n\r\n-2\r\n3 1:.5 "
    features, labels = text.load_libsvm(saved(contents), 3)
    assert features.to_dense().tolist() == [[10, 0, 10], [0, 0, 0], [0, 0.5, 0]]
    assert (features.indices.tolist(), labels.tolist()) == ([0, 2, 1], [1, -2, 3])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 3:1", "index 3 is too large for 3 columns; indices count from 0"),
        ("1 -1:1", "'-1:1' is not index:value"),
        ("1 2", "'2' is not index:value"),
        ("1 0:10k", "'0:10k' is not index:value"),
        ("1 0:1e50", "the value of index 0 is outside"),
        ("1,2 0:1", "the label is '1,2'"),
    ],
)
def test_libsvm_faults_name_the_line_and_the_cause(saved, line, message):
    with pytest.raises(MXNetError, match=f"line 3: {message}"):
        text.load_libsvm(saved(f"1 0:1\n\n{line}\n"), 3)


def test_an_image_list_has_labels_between_key_and_name(saved):
    entries = text.load_image_list(saved("\ufeff7\t1\t2.5\tmy cat.jpg\r\n\r\n"))
    assert {key: (labels.tolist(), name) for key, (labels, name) in entries.items()} == {
        7: ([1, 2.5], "my cat.jpg")
    }
    with pytest.raises(MXNetError, match="line 2: the key 7 is repeated"):
        text.load_image_list(saved("7\t1\ta.jpg\n7\t1\tb.jpg"))


tables = st.lists(st.lists(st.floats(width=32), min_size=3, max_size=3), min_size=1, max_size=4)


@seeded
@given(tables, st.sampled_from(["\n", "\r\n", "\r", "\n\n"]), st.permutations(range(3)))
def test_any_table_comes_back_from_both_formats(saved, rows, end, order):
    csv = end.join(",".join(map(repr, row)) for row in rows)
    np.testing.assert_array_equal(text.load_csv(saved(csv), 3), rows)
    libsvm = end.join(" ".join(["1", *(f"{i}:{row[i]!r}" for i in order)]) for row in rows)
    np.testing.assert_array_equal(text.load_libsvm(saved(libsvm), 3)[0].to_dense(), rows)


@seeded
@given(st.integers(0, 15), st.integers(0, 2), st.text(',:;"#e.-+19 \t\0\x0c\x85\ufeffxé', max_size=3))
def test_a_damaged_line_is_refused_or_shifts_no_other(saved, at, cut, inserted):
    def damaged(line):
        return line[:at] + inserted + line[at + cut :]

    for dtype in ("float32", "int64"):
        with contextlib.suppress(MXNetError):
            rows = text.load_csv(saved(f"1,2,3\n{damaged('10,20.0,3e+01')}\n4,5,6"), 3, dtype)
            assert rows[::2].tolist() == [[1, 2, 3], [4, 5, 6]]
    with contextlib.suppress(MXNetError):
        features, labels = text.load_libsvm(saved(f"7 0:1\n{damaged('1 qid:1 0:2 2:3')}\n8 1:4"), 3)
        assert features.to_dense()[[0, -1]].tolist() == [[1, 0, 0], [0, 4, 0]]
        assert labels[[0, -1]].tolist() == [7, 8]
