import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mxjax import MXNetError, recordio
from mxjax._core.formats import images
from tests.pictures import pictures, save_records

WORKERS = """
import multiprocessing, sys
import mxjax as mx

reader = mx.recordio.MXIndexedRecordIO(*sys.argv[1:], "r")
reader.read()

def label(key):
    return mx.recordio.unpack_img(reader.read_idx(key))[0].label

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(label, [4, 0, 3] * 30, 1) == [4, 0, 3] * 30
print(mx.recordio.unpack_img(reader.read())[0].label, "jax" in sys.modules)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_forked_workers_read_without_jax_and_leave_the_parent_in_its_place(tmp_path):
    command = [sys.executable, "-c", WORKERS, *save_records(tmp_path).values()]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "1.0 False\n"


def test_records_come_back_in_order_and_again_after_reset(tmp_path):
    writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    for record in (b"one", b""):
        writer.write(record)
    writer.close()
    reader = recordio.MXRecordIO(tmp_path / "a.rec", "r")
    assert [reader.read() for _ in range(3)] == [b"one", b"", None]
    reader.reset()
    assert reader.read() == b"one"


def test_a_pickled_reader_serves_many_threads(tmp_path):
    reader = pickle.loads(pickle.dumps(recordio.MXIndexedRecordIO(*save_records(tmp_path).values(), "r")))
    keys = reader.keys * 40
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda key: recordio.unpack(reader.read_idx(key))[0].label, keys)) == keys
    with pytest.raises(KeyError, match="has no key 9"):
        reader.read_idx(9)


def test_a_writer_cannot_be_read_and_its_pickled_copy_is_closed(tmp_path):
    writer = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    with pytest.raises(MXNetError, match="it is closed"):
        pickle.loads(pickle.dumps(writer)).write(b"")
    with pytest.raises(MXNetError, match="opened with flag 'w'"):
        writer.read()


def test_a_cut_off_file_raises(tmp_path):
    index, path = save_records(tmp_path).values()
    path.write_bytes(path.read_bytes()[:700])
    reader = recordio.MXIndexedRecordIO(index, path, "r")
    for key in (1, 4):
        with pytest.raises(MXNetError, match="cut off"):
            reader.read_idx(key)


@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 1, 2, 0], 0])
def test_a_png_comes_back_as_it_was_packed(channels):
    picture = pictures()[0][..., channels]
    header, found = recordio.unpack_img(recordio.pack_img((0, [1, 2], 7, 0), picture, img_fmt=".png"))
    np.testing.assert_array_equal(found, picture)
    assert (header.label.tolist(), header.id) == ([1, 2], 7)


def test_packed_images_have_blue_first():
    record = recordio.pack_img((0, 0, 0, 0), np.tile([250, 0, 0], (8, 8, 1)))
    assert images.decode(recordio.unpack(record)[1])[0, 0].argmax() == 2
    assert recordio.unpack_img(record, 0)[1].shape == (8, 8)


def test_a_reader_closes_when_the_interpreter_has_cleared_its_module(tmp_path, monkeypatch):
    reader = recordio.MXRecordIO(save_records(tmp_path)["path_imgrec"], "r")
    monkeypatch.setattr(recordio, "_failures", None)
    reader.__del__()
    assert reader.handle.closed
