import hashlib
import warnings

import numpy as np
import pytest

import mxjax as mx
from mxjax.gluon.model_zoo import model_store, vision


def test_pretrained_weights_load_from_a_folder(tmp_path):
    net = vision.squeezenet1_1(classes=2)
    net.infer_shape(mx.nd.zeros((1, 3, 224, 224)))
    params = net._collect_params_with_prefix()
    saved = {path: mx.nd.array(np.full(params[path].shape, i)) for i, path in enumerate(params)}
    mx.nd.save(tmp_path / "squeezenet1.1-33ba0f93.params", saved)
    with pytest.warns(UserWarning, match="differs from the published"):
        loaded = vision.get_model("SqueezeNet1.1", classes=2, pretrained=True, root=tmp_path, ctx=mx.cpu(1))
    assert loaded.output[0].bias.data(mx.cpu(1)).asnumpy().tolist() == [51, 51]


def test_missing_weights_say_what_to_put_where(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"Copy mobilenet0\.25-9f83e440\.params") as error:
        vision.mobilenet0_25(pretrained=True, root=tmp_path)
    assert str(tmp_path) in str(error.value)


def test_a_library_can_add_its_own_models(tmp_path, monkeypatch):
    monkeypatch.setitem(model_store._model_sha1, "mine", hashlib.sha1(b"weights").hexdigest())
    path = tmp_path / f"mine-{model_store.short_hash('mine')}.params"
    path.write_bytes(b"weights")
    with warnings.catch_warnings(action="error"):
        assert model_store.get_model_file("mine", tmp_path) == str(path)


def test_purge_deletes_only_weights(tmp_path):
    (tmp_path / "a.params").touch()
    (tmp_path / "notes.txt").touch()
    model_store.purge(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_unknown_model_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"resnet9 is not supported.*mobilenetv2_0\.5"):
        vision.get_model("resnet9")
