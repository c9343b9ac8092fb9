import io
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given

from mxjax import MXNetError
from mxjax._core.formats import exchange
from tests.samples import IMPOSTORS, mutations, seeded

ARRAYS = {
    "file": np.arange(6, dtype="int64").reshape(2, 3).T,
    "arg:é/half": np.array([1.5, -2], ml_dtypes.bfloat16),
    "scalar": np.array(True),
    "empty": np.zeros((0, 2), "float16"),
}
LOADERS = [exchange.load_npy, exchange.load_npz, exchange.load_safetensors]


def saved_by(save):
    stream = io.BytesIO()
    save(stream, np.arange(4.0))
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["npz", "safetensors"])
def test_arrays_survive_a_round_trip(kind, tmp_path):
    getattr(exchange, f"save_{kind}")(tmp_path / "x", ARRAYS)
    loaded = getattr(exchange, f"load_{kind}")(tmp_path / "x")
    assert {name: (x.dtype, x.shape, x.tolist()) for name, x in loaded.items()} == {
        name: (x.dtype, x.shape, x.tolist()) for name, x in ARRAYS.items()
    }


def test_pickled_objects_are_refused(tmp_path):
    np.savez(tmp_path / "x.npz", weights={"a": 1})
    with pytest.raises(MXNetError, match="pickled Python objects"):
        exchange.load_npz(tmp_path / "x.npz")


@pytest.mark.parametrize("load", LOADERS)
@pytest.mark.parametrize("words", IMPOSTORS)
def test_another_kind_of_file_is_named(load, words, tmp_path):
    (tmp_path / "x").write_bytes(IMPOSTORS[words])
    with pytest.raises(MXNetError, match=f"it is .*{words}"):
        load(tmp_path / "x")


def test_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(MXNetError, match=r"pip install .*\[safetensors\]"):
        exchange.save_safetensors(tmp_path / "x", {})


@seeded
@given(
    data=mutations(
        [
            saved_by(np.save),
            saved_by(np.savez),
            saved_by(np.savez_compressed),
            safetensors.numpy.save({"a": np.ones(2)}),
        ]
    )
)
def test_a_mutated_file_loads_or_is_refused_by_name(data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "mutated"
    path.write_bytes(data)
    for load in LOADERS:
        try:
            assert isinstance(load(path), dict | np.ndarray)
        except MXNetError as error:
            assert str(path) in str(error)
