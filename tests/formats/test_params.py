import io
import json
import struct
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from mxjax import MXNetError
from mxjax._core.formats import params
from mxjax._core.formats.params import SparseRecord
from tests.samples import IMPOSTORS, MXNET_FILES, mutations, seeded

EVERY_FILE = [path.read_bytes() for path in sorted(MXNET_FILES.glob("*.params"))]
DTYPES = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]


def assert_identical(got, expected):
    assert (got.dtype, got.shape, got.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


def one_array(*fields):
    """A file of one V2 record, given as (struct layout, values...) after its first four bytes."""
    return struct.pack("<3QI", 0x112, 0, 1, 0xF993FAC9) + struct.pack(*fields) + bytes(8)


@pytest.mark.parametrize(
    "path",
    [
        path
        for kind in ("dtypes", "ckpt", "gluon", "names", "npshape")
        for path in sorted(MXNET_FILES.glob(f"{kind}*.params"))
    ],
    ids=lambda path: path.stem,
)
def test_arrays_of_every_release_load_bit_for_bit(path):
    expected = np.load(path.with_name(path.stem.split("-")[0] + ".expected.npz"))
    arrays = params.load(path)
    assert set(arrays) == {name for name in expected if not name.startswith(("input:", "output:"))}
    for name, array in arrays.items():
        assert_identical(array, expected[name])


def test_names_keep_the_order_of_the_file():
    expected = np.load(MXNET_FILES / "names_1.9.1.expected.npz")
    assert list(params.load(MXNET_FILES / "names_1.9.1.params")) == list(expected)


def test_unnamed_arrays_load_as_a_list():
    expected = np.load(MXNET_FILES / "list_1.9.1.expected.npz")
    for i, array in enumerate(params.load(MXNET_FILES / "list_1.9.1.params")):
        assert_identical(array, expected[f"arr_{i}"])
    assert i == 2
    assert params.load(MXNET_FILES / "no_arrays_1.9.1.params") == []


def test_bfloat16_loads_with_its_bits():
    array = params.load(MXNET_FILES / "bfloat16_1.9.1.params")["x"]
    assert array.dtype == ml_dtypes.bfloat16
    assert_identical(array.view("uint16"), np.load(MXNET_FILES / "bfloat16_1.9.1.expected.npz")["x/bits"])


@pytest.mark.parametrize("name", ["none_0.9.5", "none_0.11.0"])
def test_an_entry_without_an_array_loads_as_none(name):
    arrays = [x if x is None else x.tolist() for x in params.load(MXNET_FILES / f"{name}.params")]
    assert arrays == json.loads((MXNET_FILES / f"{name}.expected.json").read_text())


def test_the_scalar_that_mxnet_saves_but_cannot_load_is_recovered():
    (array,) = params.from_bytes(one_array("<5if", 0, 0, 1, 0, 0, 3.0))
    assert_identical(array, np.array(3, "float32"))


def test_sparse_arrays_load_with_their_parts():
    expected = np.load(MXNET_FILES / "sparse_1.9.1.expected.npz")
    arrays = params.load(MXNET_FILES / "sparse_1.9.1.params")
    for key in expected:
        name, _, part = key.partition("/")
        array = arrays[name]
        dense = array.to_dense() if isinstance(array, SparseRecord) else array
        assert_identical(getattr(array, part) if part else dense, expected[key])


@pytest.mark.parametrize(
    "kind", ["dtypes", "bfloat16", "list", "no_arrays", "npshape", "sparse", "zero_size_v2"]
)
def test_saving_gives_the_bytes_that_mxnet_wrote(kind, tmp_path):
    original = MXNET_FILES / f"{kind}_1.9.1.params"
    params.save(tmp_path / "copy", params.load(original))
    assert (tmp_path / "copy").read_bytes() == original.read_bytes()


def test_strided_and_big_endian_arrays_are_saved_by_value():
    array = np.arange(6, dtype=">i4").reshape(2, 3).T
    assert params.from_bytes(params.to_bytes([array]))[0].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_a_stream_is_read_from_its_position():
    stream = io.BytesIO(b"junk" + params.to_bytes({"a": np.ones(2, "int8")}))
    stream.seek(4)
    assert params.read(stream)["a"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"z": np.ones(1, "complex64")}, "array 'z': MXNet has no dtype complex64"),
        ({1: np.ones(1)}, "names must be text"),
        ([None], "it is None"),
        ([np.array(1.0), SparseRecord("row_sparse", (2,), np.ones(1), np.array([0]))], "cannot hold sparse"),
    ],
)
def test_what_mxnet_could_not_read_is_not_saved(arrays, message, tmp_path):
    with pytest.raises(MXNetError, match=message):
        params.save(tmp_path / "x.params", arrays)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["sparse_1.9.1", "dtypes_0.9.5", "npshape_1.9.1"])
def test_a_file_that_is_cut_off_anywhere_says_so(name):
    data = (MXNET_FILES / f"{name}.params").read_bytes()
    for length in range(1, len(data)):
        with pytest.raises(MXNetError, match=r"model\.params .*cut off"):
            params.from_bytes(data[:length], "model.params")


@pytest.mark.parametrize(("words", "data"), [*IMPOSTORS.items(), ("symbol file", b'{"nodes": []}')])
def test_another_kind_of_file_is_named(words, data):
    with pytest.raises(MXNetError, match=f"not an MXNet .params file: .*{words}"):
        params.from_bytes(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (struct.pack("<3Q", 0x112, 0, 2**60), "arrays cannot fit"),
        (one_array("<2iq3i", 0, 1, 2**33, 1, 0, 0), "needs 34,359,738,368 bytes, but 8 are left"),
        (one_array("<2i3q3i", 0, 3, 0, 2**62, 2**62, 1, 0, 0), "is impossible"),
        (one_array("<2iq3i", 0, 1, -5, 1, 0, 0), r"shape \(-5,\) is impossible"),
        (one_array("<2i", 0, 2**31 - 1), "2,147,483,647 dimensions"),
        (one_array("<2iq3i", 0, 1, 1, 1, 0, 8), "8 is not the code of a dtype"),
        (one_array("<i", 7), "7 is not the code of a storage type"),
        (params.to_bytes({"a": [1]})[:-1] + b"\xff", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_absurd_fields_are_refused_without_allocating(data, message):
    tracemalloc.start()
    try:
        with pytest.raises(MXNetError, match=message):
            params.from_bytes(data)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def csr(indices, indptr):
    return SparseRecord("csr", (2, 3), np.arange(1.0, 4.0), np.array(indices), np.array(indptr))


def test_unsorted_sparse_indices_are_sorted_with_their_values():
    array = csr([2, 0, 1], [0, 2, 3]).checked()
    assert (array.indices.tolist(), array.data.tolist()) == ([0, 2, 1], [2, 1, 3])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (csr([0, 3, 1], [0, 2, 3]), r"column index 3 is outside the shape \(2, 3\)"),
        (csr([0, -1, 1], [0, 2, 3]), "column index -1 is outside"),
        (csr([1, 1, 1], [0, 2, 3]), "column index 1 is repeated"),
        (csr([0, 1, 2], [0, 4, 3]), "must rise from 0"),
        (csr([0, 1, 2], [0, 3]), "must be 3 integers"),
        (SparseRecord("row_sparse", (4, 2), np.ones((1, 3)), np.array([0])), r"\(1, 2\) is needed"),
    ],
)
def test_bad_sparse_indices_are_refused(array, message):
    with pytest.raises(MXNetError, match=message):
        array.checked()


def test_a_vast_sparse_array_is_not_made_dense():
    with pytest.raises(MXNetError, match="too large to make dense"):
        SparseRecord("row_sparse", (2**40, 1), np.ones((1, 1)), np.array([0])).to_dense()


@seeded
@given(
    st.dictionaries(
        st.text(),
        hnp.arrays(st.sampled_from(DTYPES), hnp.array_shapes(min_dims=0, min_side=0, max_side=3)),
        min_size=1,
        max_size=3,
    )
)
def test_dense_arrays_survive_a_round_trip(arrays):
    loaded = params.from_bytes(params.to_bytes(arrays))
    assert list(loaded) == list(arrays)
    for name, array in arrays.items():
        assert_identical(loaded[name], array)


@seeded
@given(hnp.arrays("int8", hnp.array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 2)))
def test_sparse_arrays_survive_a_round_trip(dense):
    rows, columns = dense.nonzero()
    indptr, stored = np.searchsorted(rows, np.arange(len(dense) + 1)), np.unique(rows)
    arrays = [
        SparseRecord("csr", dense.shape, dense[rows, columns], columns, indptr),
        SparseRecord("row_sparse", dense.shape, dense[stored], stored),
    ]
    for loaded in params.from_bytes(params.to_bytes(arrays)):
        assert_identical(loaded.to_dense(), dense)


@seeded
@given(mutations(EVERY_FILE))
def test_a_mutated_file_loads_within_its_size_or_is_refused_by_name(data):
    try:
        loaded = params.from_bytes(data, "x.params")
    except MXNetError as error:
        assert str(error).startswith("x.params is ")
    else:
        arrays = loaded.values() if isinstance(loaded, dict) else loaded
        assert sum(x.nbytes for x in arrays if isinstance(x, np.ndarray)) <= len(data)
