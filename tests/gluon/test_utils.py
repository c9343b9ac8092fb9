import hashlib
import http.server
import threading

import numpy as np
import pytest

import mxjax as mx
from mxjax import nd
from mxjax.gluon import utils

BODY = b"weights"
DIGEST = hashlib.sha1(BODY).hexdigest()


def test_an_uneven_batch_gives_the_first_contexts_more():
    contexts = [mx.cpu(1), mx.cpu(0)]
    parts = utils.split_and_load(np.arange(3)[None], contexts, batch_axis=1, even_split=False)
    assert [(x.context, x.asnumpy().tolist()) for x in parts] == list(zip(contexts, ([[0, 1]], [[2]])))
    with pytest.raises(ValueError, match="even_split=False"):
        utils.split_data(nd.ones(3), 2)


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("limit, scaled", [(2.5, [1.5, 2]), (10, [3, 4])])
def test_clipping_scales_all_arrays_alike(check, limit, scaled):
    arrays = [nd.array([3]), nd.array([4], mx.cpu(1), "float16")]
    assert float(utils.clip_global_norm(arrays, limit, check)) == 5
    assert [x.asscalar() for x in arrays] == scaled


def test_clipping_warns_of_an_infinite_norm():
    with pytest.warns(UserWarning, match="nan or inf"):
        assert utils.clip_global_norm([nd.array([np.inf])], 1) == np.inf


@pytest.fixture
def server(monkeypatch):
    """A server on this machine that answers each request with the next of its `bodies`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(self.server.bodies.pop(0))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}/net.params?v=1"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def test_download_retries_and_then_reuses_the_file(server, tmp_path):
    server.bodies = [BODY[:3], b"corrupt", BODY, b"unasked"]
    for _ in range(2):
        assert utils.download(server.url, tmp_path, sha1_hash=DIGEST) == str(tmp_path / "net.params")
    assert ((tmp_path / "net.params").read_bytes(), server.bodies) == (BODY, [b"unasked"])


def test_a_cut_download_leaves_the_earlier_file(server, tmp_path):
    server.bodies = [BODY[:3]]
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(mx.MXNetError, match="4 bytes early"):
        utils.download(server.url, tmp_path / "old", overwrite=True, retries=0)
    assert [x.read_bytes() for x in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: utils.split_data(mx.nd.ones(2), 0), "num_slice must be positive"),
        (lambda: utils.split_and_load([1], mx.cpu()), "list of contexts, not Context"),
        (lambda: utils.clip_global_norm(mx.gluon.ParameterDict(), 1), "not ParameterDict"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


@pytest.mark.filterwarnings("error")
def test_the_helpers_keep_sparse_storage():
    wide = nd.eye(3, 50).tostype("csr")
    parts = utils.split_and_load(wide, [mx.cpu(0), mx.cpu(1)], even_split=False)
    assert [x.indices.asnumpy().tolist() for x in parts] == [[0, 1], [2]]
    for check_isfinite in (True, False):
        rows = nd.sparse.row_sparse_array(([[3.0, 4]], [7]), shape=(50, 2))
        utils.clip_global_norm([rows, wide * 0], 2.5, check_isfinite)
        assert (rows.indices.asnumpy().tolist(), rows.data.asnumpy().tolist()) == ([7], [[1.5, 2]])
