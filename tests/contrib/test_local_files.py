"""Data sets and embeddings come from local files, and a missing one is named with its folder."""

import bz2
import struct
import sys
import types
import zipfile
from pathlib import Path

import pytest

import mxjax as mx
from mxjax import test_utils
from mxjax.contrib.text import embedding
from mxjax.gluon.contrib.data import text


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))


def pack(path, members):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def test_wikitext_gives_runs_and_their_next_tokens():
    pack(
        "datasets/wikitext-2/wikitext-2-v1.zip",
        {"wikitext-2/wiki.train.tokens": " \n = b a = \n\n a c a b\nd e\n"},
    )
    Path("datasets/wikitext-2/wiki.valid.tokens").write_bytes(b"\xef\xbb\xbfa q b\r\n")
    train = text.WikiText2(seq_len=3)
    assert train.vocabulary.idx_to_token == ["<unk>", "<eos>", *"a=bcde"] and train.frequencies["a"] == 3
    assert len(train) == 4 and [x.asnumpy().tolist() for x in train[1]] == [[3, 1, 2], [1, 2, 5]]
    valid = text.WikiText2(segment="validation", vocab=train.vocabulary, seq_len=3)
    assert [x.asnumpy().tolist() for x in valid[0]] == [[2, 0, 4], [0, 4, 1]]


def test_glove_is_read_from_its_archive():
    pack("embeddings/glove/glove.6B.zip", {"glove.6B.50d.txt": "a 1 2\nb 3 4\n"})
    glove = embedding.create("GloVe", pretrained_file_name="glove.6B.50d.txt", reserved_tokens=["<pad>"])
    assert glove.get_vecs_by_tokens(["b", "<pad>", "z"]).asnumpy().tolist() == [[3, 4], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"a 1 2\nb 3\n", "line 2 .* has 1 numbers, not 2"), (b"a 1 x\n", "line 1 "), (b"\xff 1 2", "not utf8")],
)
def test_a_damaged_embedding_is_explained(contents, cause):
    Path("fasttext").mkdir()
    Path("fasttext/own.vec").write_bytes(contents)
    with pytest.raises(mx.MXNetError, match=cause):
        embedding.FastText("own.vec", ".")


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (text.WikiText103, "wiki.train.tokens or wikitext-103-v1.zip in .*wikitext-103"),
        (embedding.FastText, "wiki.simple.vec or wiki.simple.zip in .*fasttext"),
        (lambda: embedding.GloVe("glove.6B.50.txt"), "not a published file.*glove.6B.50d.txt"),
        (test_utils.get_cifar10, "cifar/train.rec.*cifar10.zip, in .*data"),
        (test_utils.get_mnist_pkl, "mnist.pkl.gz in .*data"),
        (lambda: test_utils.download_model("net", "zoo"), "net-symbol.json.* in .*zoo"),
        (lambda: test_utils.get_zip_data("here", "its site", "a.zip"), "a.zip, from its site, in .*here"),
    ],
)
def test_a_missing_file_is_named_with_its_folder(load, message):
    with pytest.raises(mx.MXNetError, match=message):
        load()


def test_the_mnist_iterators_unpack_their_archive():
    images, labels = (
        struct.pack(">4I", 2051, 2, 2, 2) + bytes([128] * 8),
        struct.pack(">2I", 2049, 2) + b"\7\7",
    )
    parts = {"images-idx3-ubyte": images, "labels-idx1-ubyte": labels}
    pack("data/mnist.zip", {f"{kind}-{name}": x for kind in ("train", "t10k") for name, x in parts.items()})
    batch = test_utils.get_mnist_iterator(2, (4,))[1].next()
    assert (batch.data[0].asnumpy().tolist(), batch.label[0].asnumpy().tolist()) == ([[0.5] * 4] * 2, [7, 7])


def test_unpacking_keeps_what_is_there_and_stays_in_its_folder():
    Path("a.bz2").write_bytes(bz2.compress(b"first"))
    test_utils.get_bz2_data(".", "a", "its site", "a.bz2")
    pack("b.zip", {"a": "second", "c/d": "third"})
    test_utils.get_zip_data(".", "its site", "b.zip")
    assert (Path("a").read_text(), Path("c/d").read_text()) == ("first", "third")
    pack("c/e.zip", {"x/../../f": ""})
    with pytest.raises(mx.MXNetError, match="outside its folder"):
        test_utils.get_zip_data("c", "its site", "e.zip")


def test_the_tensorboard_callback_writes_each_metric(monkeypatch):
    written = []
    writer = types.SimpleNamespace(add_scalar=lambda *args, **named: written.append((args, named)))
    monkeypatch.setitem(sys.modules, "mxboard", types.SimpleNamespace(SummaryWriter=lambda folder: writer))
    error = mx.metric.MAE()
    error.update(mx.nd.ones(1), mx.nd.zeros(1))
    mx.contrib.tensorboard.LogMetricsCallback("logs", "train")(mx.model.BatchEndParam(3, 0, error, None))
    assert written == [(("train-mae", 1), {"global_step": 3})]
