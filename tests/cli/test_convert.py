from pathlib import Path

import numpy as np
import pytest

from mxjax.demo import PREFIX
from tests.samples import MXNET_FILES


@pytest.mark.parametrize("kind", ["dtypes", "bfloat16", "list", "npshape"])
def test_a_trip_through_npz_gives_mxnets_bytes(mxjax, kind):
    original = MXNET_FILES / f"{kind}_1.9.1.params"
    mxjax("convert", original, "x.npz")
    mxjax("convert", "x.npz", "x.params")
    assert Path("x.params").read_bytes() == original.read_bytes()


def test_a_list_keeps_its_order_through_safetensors(mxjax):
    mxjax("convert", MXNET_FILES / "list_1.9.1.params", "x.safetensors")
    mxjax("convert", "x.safetensors", "x.params")
    assert Path("x.params").read_bytes() == (MXNET_FILES / "list_1.9.1.params").read_bytes()


def test_a_checkpoint_is_found_by_its_prefix(mxjax):
    assert mxjax("convert", PREFIX, "x.npz") == ["Wrote 14 arrays to x.npz"]
    assert np.load("x.npz")["arg:fc2_weight"].shape == (10, 32)


def test_sparse_arrays_become_dense_with_a_warning(mxjax):
    assert (
        "warning: these sparse arrays" in mxjax("convert", MXNET_FILES / "sparse_1.9.1.params", "x.npz")[-1]
    )
    expected = np.load(MXNET_FILES / "sparse_1.9.1.expected.npz")
    for name, array in np.load("x.npz").items():
        np.testing.assert_array_equal(array, expected[name], strict=True)


def test_an_unknown_suffix_is_refused(mxjax):
    mxjax("convert", PREFIX, "x.h5", error="end it with one of .params, .npz, .safetensors")
