import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mxjax import MXNetError
from mxjax._core.formats import recordio
from tests.samples import IMPOSTORS, MXNET_FILES, mutations, seeded

REC, IDX = MXNET_FILES / "records_1.9.1.rec", MXNET_FILES / "records_1.9.1.idx"
EXPECTED = json.loads((MXNET_FILES / "records_1.9.1.expected.json").read_text())
PAYLOADS = [bytes.fromhex(record["hex"]) for record in EXPECTED]
MARK = REC.read_bytes()[:4]


def read_all(data):
    stream = io.BytesIO(data)
    return list(iter(lambda: recordio.read_record(stream, "x.rec"), None))


def test_mxnets_records_and_index_load():
    assert list(recordio.load(REC)) == PAYLOADS
    assert recordio.load_index(IDX) == {str(record["key"]): record["offset"] for record in EXPECTED}


def test_saving_gives_mxnets_bytes_and_offsets(tmp_path):
    recordio.save(tmp_path / "x.rec", PAYLOADS, tmp_path / "x.idx")
    assert (tmp_path / "x.rec").read_bytes() == REC.read_bytes()
    assert list(recordio.load_index(tmp_path / "x.idx").values()) == [record["offset"] for record in EXPECTED]


@pytest.mark.parametrize("record", [record for record in EXPECTED if "header" in record])
def test_headers_unpack_and_pack_as_mxnets_do(record):
    header, body = recordio.unpack(bytes.fromhex(record["hex"]))
    assert header._replace(label=np.asarray(header.label).tolist())._asdict() == record["header"]
    assert body.hex() == record["body_hex"]
    assert recordio.pack(header._replace(flag=99), body).hex() == record["hex"]


def test_a_file_that_is_cut_off_inside_a_record_says_so():
    data = REC.read_bytes()
    for length in set(range(len(data))) - {record["offset"] for record in EXPECTED}:
        with pytest.raises(MXNetError, match=r"x\.rec .*cut off"):
            read_all(data[:length])


@pytest.mark.parametrize("words", ["HTML", "Git LFS pointer"])
def test_another_kind_of_file_is_named(words):
    for parse in (read_all, recordio.parse_index):
        with pytest.raises(MXNetError, match=words):
            parse(IMPOSTORS[words])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: read_all(MARK + b"\xff\xff\xff\x1f"), "cut off, short of its 536,870,911 bytes"),
        (lambda: read_all(MARK + b"\0\0\0\x60"), "out of order"),
        (lambda: read_all(MARK + bytes(12)), "at byte 8: its mark is missing"),
        (lambda: recordio.parse_index(b"0\t0\n1 -8\n"), "line 2 is '1 -8'"),
        (lambda: recordio.unpack(b"short"), "too short to hold a header"),
        (lambda: recordio.unpack(b"\xff" * 24), "too short for its 4,294,967,295 labels"),
        (lambda: recordio.pack((0, 1.0, -1, 0), b""), "ids from 0"),
        (lambda: recordio.pack((0, None, 0, 0), b""), "of numbers"),
        (lambda: recordio.write_record(io.BytesIO(), "text"), "bytes, not str"),
        (lambda: recordio.index_line("a\tb", 0), "holds a tab"),
    ],
)
def test_bad_input_gets_its_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


def test_an_index_saved_on_windows_loads():
    assert recordio.parse_index(b"\xef\xbb\xbf7\t0\r\n\r\n3\t12") == {"7": 0, "3": 12}


@seeded
@given(st.lists(st.lists(st.just(MARK) | st.binary(max_size=5), max_size=5).map(b"".join), max_size=3))
def test_records_that_hold_the_mark_survive_a_round_trip(records):
    stream = io.BytesIO()
    assert sum(recordio.write_record(stream, record) for record in records) == stream.tell()
    assert read_all(stream.getvalue()) == records


@seeded
@given(mutations([REC.read_bytes(), IDX.read_bytes(), PAYLOADS[-1]]))
def test_mutated_bytes_parse_within_their_size_or_are_refused(data):
    for parse in (
        lambda: b"".join(read_all(data)),
        lambda: recordio.parse_index(data),
        lambda: recordio.unpack(data)[1],
    ):
        try:
            assert len(parse()) <= len(data)
        except MXNetError as error:
            assert any(word in str(error) for word in ("x.rec", ".idx", "too short"))
