import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given

from mxjax import MXNetError
from mxjax._core.formats import archives, checkpoints, params
from tests.samples import IMPOSTORS, mutations, seeded

SYMBOL = b'{"nodes": [{"op": "null", "name": "w", "inputs": []}], "heads": [[0, 0]]}'


def weights(mark):
    return params.to_bytes({"arg:w": np.array([mark])})


def mark_of(*arguments, **options):
    return checkpoints.read(*arguments, **options).arrays["arg:w"].item()


def tar_of(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def zip_of(members, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return stream.getvalue()


def npz_of(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


PAIR = {"m-symbol.json": SYMBOL, "m-0000.params": weights(2)}
SAGEMAKER = tar_of(
    {
        "./out/model/._model-symbol.json": b"\0\5\26\7",
        "./out/model/model-shapes.json": b'[{"name": "data", "shape": [1, 3]}]',
        "./out/model/model-symbol.json": SYMBOL,
        "./out/model/model-0002.params": weights(2),
        "./out/model/model-0001.params": weights(1),
    }
)
COMPRESSED = gzip.compress(SAGEMAKER, mtime=0)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "réseau [1] #2"
    folder.mkdir()
    (folder / "net-v1.0-symbol.json").write_bytes(SYMBOL)
    for epoch in (0, 9999, 10000):
        (folder / f"net-v1.0-{epoch:04d}.params").write_bytes(weights(epoch))
    (folder / "net-v1.0-best-20000.params").write_bytes(weights(-1))
    return folder


@pytest.mark.parametrize("name", ["", "net-v1.0", "net-v1.0-symbol.json"])
def test_the_newest_epoch_is_the_default(folder, name):
    assert mark_of(folder / name) == 10000
    assert mark_of(folder / name, epoch=0) == 0
    assert mark_of(folder / name, folder / "net-v1.0-best-20000.params") == -1


def test_a_params_file_finds_its_symbol(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert mark_of("net-v1.0-9999.params") == 9999


def test_a_folder_with_one_pair_of_any_names_loads(tmp_path):
    (tmp_path / "deploy.json").write_bytes(SYMBOL)
    (tmp_path / "hyperparams.json").write_bytes(b'{"epochs": 3}')
    (tmp_path / "iter_100.params").write_bytes(weights(7))
    assert mark_of(tmp_path) == 7
    (tmp_path / "iter_200.params").write_bytes(weights(8))
    with pytest.raises(MXNetError, match=r"name one: iter_100\.params, iter_200\.params"):
        checkpoints.read(tmp_path)


def test_a_folder_with_several_models_lists_them(folder):
    (folder / "other-symbol.json").write_bytes(SYMBOL)
    with pytest.raises(MXNetError, match=r"several models.*net-v1.0-symbol.json, other-symbol.json"):
        checkpoints.read(folder)


@pytest.mark.parametrize(
    ("names", "epoch", "message"),
    [
        (["net-v1.0"], 3, r"no .*net-v1.0-0003.params; the epochs there are 0, 9999, 10000"),
        (["net-v1.0"], "3", "epoch must be a whole number"),
        (["net"], None, "no such file or folder.*the prefixes there are net-v1.0"),
        (["gone-symbol.json"], None, "gone-symbol.json: there is no such file"),
        (["net-v1.0", "gone.params"], None, "gone.params: there is no such file"),
        (["net-v1.0-0000.params", "net-v1.0-symbol.json"], None, "swapped"),
        (["net-v1.0", "net-v1.0-0000.params"], 0, "not both"),
        (["net-v1.0-best-20000.params"], None, "holds no graph"),
        ([".."], None, "has no symbol file"),
    ],
)
def test_a_wrong_name_gets_its_cause(folder, names, epoch, message):
    with pytest.raises(MXNetError, match=message):
        checkpoints.read(*(folder / name for name in names), epoch=epoch)


@pytest.mark.parametrize("data", [SAGEMAKER, COMPRESSED], ids=["tar", "gzip"])
def test_an_archive_is_read_in_place(data, tmp_path):
    path = tmp_path / "model.tar.gz"
    path.write_bytes(data)
    assert (mark_of(path), mark_of(path, epoch=1)) == (2, 1)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("message", "data"),
    [
        *IMPOSTORS.items(),
        ("cut off", COMPRESSED[:-30]),
        ("cut off", SAGEMAKER[:4620]),
        ("cut off", zip_of(PAIR)[:-30]),
        ("several models", tar_of({"a.mar": zip_of(PAIR), "b.mar": zip_of(PAIR)})),
        ("limit of 3 deep", zip_of({"a": zip_of({"b": zip_of({"c": zip_of(PAIR)})})})),
        ("no symbol file.*mxjax convert", tar_of({"model_algo-1": weights(1)})),
        ("damaged", COMPRESSED[:-8] + bytes(8)),
        ("not a tar archive", gzip.compress(SYMBOL)),
        ("has no symbol file .* it holds model.pth", tar_of({"model.pth": b""})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_gets_its_cause(message, data, tmp_path):
    (tmp_path / "model.tar.gz").write_bytes(data)
    with pytest.raises(MXNetError, match=f"model.tar.gz.*{message}"):
        checkpoints.read(tmp_path / "model.tar.gz")


def test_an_archive_that_is_cut_between_members_does_not_give_an_older_epoch(tmp_path):
    members = {"m-symbol.json": SYMBOL, "m-0001.params": weights(1), "m-0002.params": weights(2)}
    for length in (2048, 2100):
        (tmp_path / "model.tar").write_bytes(tar_of(members)[:length])
        with pytest.raises(MXNetError, match="cut off"):
            checkpoints.read(tmp_path / "model.tar")


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_UNPACKED_BYTES"])
@pytest.mark.parametrize("data", [SAGEMAKER, zip_of({**PAIR, "synset.txt": b""})], ids=["tar", "zip"])
def test_an_archive_past_a_limit_is_refused(limit, data, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, 2)
    (tmp_path / "model.tar").write_bytes(data)
    with pytest.raises(MXNetError, match="limit"):
        checkpoints.read(tmp_path / "model.tar")


@seeded
@given(data=mutations([COMPRESSED, zip_of(PAIR), zip_of(PAIR, zipfile.ZIP_STORED)]))
def test_a_mutated_archive_gives_the_right_weights_or_is_refused_by_name(data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "mutated.tar.gz"
    path.write_bytes(data)
    try:
        assert mark_of(path) == 2
    except MXNetError as error:
        assert str(path) in str(error)


def test_a_failed_save_replaces_neither_file(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(MXNetError, match="complex"):
        checkpoints.save(folder / "net-v1.0", 0, "{}", {"arg:w": np.array([1j])})
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


ARCHIVES = {
    "mar": zip_of({"MAR-INF/MANIFEST.json": b"{}", "__MACOSX/._m-symbol.json": b"\0", **PAIR}),
    "backslashes": zip_of({f"model\\{name}": data for name, data in PAIR.items()}),
    "linear learner": gzip.compress(tar_of({"model_algo-2": zip_of({}), "model_algo-1": zip_of(PAIR)})),
    "topic model": tar_of(
        {"model_algo-1": zip_of({"symbol.json": SYMBOL, "params": weights(2), "meta.json": b"{}"})}
    ),
    "tar in zip": zip_of({"output/model.tar.gz": COMPRESSED}),
    "MXNet 2": zip_of({**PAIR, "m-0000.params": npz_of(**{"arg:w": [2]})}),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_each_kind_of_archive_is_read_in_place_or_from_its_folder(kind, tmp_path):
    path = tmp_path / "model.mar"
    path.write_bytes(ARCHIVES[kind])
    assert (mark_of(path), mark_of(tmp_path), checkpoints.read_arrays(path)["arg:w"]) == (2, 2, 2)
    assert list(tmp_path.iterdir()) == [path]


def test_arrays_without_a_graph_are_found(tmp_path):
    (tmp_path / "k.tar").write_bytes(tar_of({"state_1f": weights(9), "model_algo-1": weights(3)}))
    (tmp_path / "model_algo-1").write_bytes(weights(4))
    assert [checkpoints.read_arrays(tmp_path / name)["arg:w"] for name in ("k.tar", "model_algo-1")] == [3, 4]


def test_params_of_mxnet_2_load(tmp_path):
    (tmp_path / "m-symbol.json").write_bytes(SYMBOL)
    (tmp_path / "m-0000.params").write_bytes(npz_of(**{"arg:w": np.array([5], ">f4")}))
    assert mark_of(tmp_path / "m") == mark_of(tmp_path / "m-0000.params") == 5
    parts = dict(data=[7.0], indices=[1], indptr=[0, 0, 1], shape=[2, 2], format=b"csr")
    dense, sparse = params.from_bytes(npz_of(arr_0=[1], **{f"arr_1/{k}": v for k, v in parts.items()}))
    assert (dense.tolist(), sparse.to_dense().tolist()) == ([1], [[0, 0], [0, 7]])
    with pytest.raises(MXNetError, match="pickled"):
        params.from_bytes(npz_of(w=np.array([{}])))
    with pytest.raises(MXNetError, match="no dtype str"):
        params.from_bytes(npz_of(w=["text"]))
