import gzip
import os

import numpy as np
import pytest
import scipy.stats

import mxjax as mx
from mxjax import nd, sym, test_utils

a, b = sym.var("a"), sym.var("b")


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def test_the_tolerance_is_that_of_the_coarser_dtype():
    test_utils.assert_almost_equal(nd.array([1.0005]), np.array([1.0]))
    with pytest.raises(AssertionError, match=r"1 of 2 items.*\nat \(1,\): a = 1.0005, b = 1.0"):
        test_utils.assert_almost_equal(np.array([0, 1.0005]), np.array([0, 1.0]))


def test_some_items_or_the_nans_may_be_excused():
    test_utils.assert_almost_equal_with_err([1, 2, 3, 4], [1, 2, 3, 0], etol=0.25)
    test_utils.assert_almost_equal_ignore_nan([np.nan, 2], [1.0, 2])
    test_utils.assert_exception(
        test_utils.assert_almost_equal_with_err, AssertionError, [1, 2], [1, 0], etol=0.25
    )
    with pytest.raises(AssertionError, match="did not raise"):
        test_utils.assert_exception(int, ValueError, "1")


def test_same_array_tells_a_view_from_a_copy():
    x = nd.array([1, 0])
    assert test_utils.same_array(x, x.reshape(2)) and not test_utils.same_array(x, x.copy())
    assert test_utils.same(x, [1, 0])


def test_check_numeric_gradient_catches_a_wrong_gradient():
    location = test_utils.random_arrays((2, 2), (2, 2))
    test_utils.check_numeric_gradient(
        sym.tanh(a) * b, location, grad_nodes={"a": "add", "b": "null"}, rtol=1e-2
    )
    with pytest.raises(AssertionError, match="gradient of a"):
        test_utils.check_numeric_gradient(sym.BlockGrad(a) * b, location, rtol=1e-2)


def test_symbolic_checks_catch_wrong_answers():
    net, location = a * b, {"a": [2], "b": [3]}
    test_utils.check_symbolic_forward(net, location, [[6]])
    test_utils.check_symbolic_backward(net, location, [[10]], [[30], [20]], grad_req="add")
    assert test_utils.simple_forward(net, a=[2], b=[3]) == [6]
    with pytest.raises(AssertionError):
        test_utils.check_symbolic_forward(net, location, [[5]])
    with pytest.raises(AssertionError):
        test_utils.check_symbolic_backward(net, location, [[10]], {"b": [30]})


def test_check_consistency_compares_with_the_widest_dtype():
    runs = [dict(ctx=mx.cpu(), a=(3,), type_dict={"a": dtype}) for dtype in ("float32", "float64")]
    assert test_utils.check_consistency(sym.tanh(a), runs)["a"].dtype == np.float64
    with pytest.raises(AssertionError):
        test_utils.check_consistency([sym.tanh(a), sym.sin(a)], runs)


def test_verify_generator_tells_distributions_apart():
    buckets, chances = test_utils.gen_buckets_probs_with_ppf(scipy.stats.norm.ppf, 5)
    assert len(test_utils.verify_generator(np.random.standard_normal, buckets, chances, nsamples=1000)) == 5
    assert test_utils.mean_check(np.random.standard_normal, 0, 1, 1000)
    assert not test_utils.var_check(np.random.standard_normal, 2, 1000)
    with pytest.raises(AssertionError, match="p-values"):
        test_utils.verify_generator(np.random.standard_cauchy, buckets, chances, nsamples=1000)


def test_numpy_references():
    x = np.arange(6).reshape(2, 3)
    assert test_utils.np_reduce(x, (0, -1), True, np.sum).tolist() == [[15]]
    assert test_utils.collapse_sum_like(x, (3,)).tolist() == [3, 5, 7]
    assert np.isreal(np.linalg.eigvals(test_utils.new_matrix_with_real_eigvals_nd((2, 3, 3)))).all()
    assert test_utils.rand_ndarray(test_utils.rand_shape_nd(2, dim=1), dtype="float16").shape == (1, 1)


def test_environment_puts_variables_back():
    with test_utils.environment("MXJAX_TEST_VARIABLE", "1"):
        assert os.environ["MXJAX_TEST_VARIABLE"] == "1"
    assert "MXJAX_TEST_VARIABLE" not in os.environ


def test_get_mnist_reads_local_files_or_names_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mx.MXNetError, match="train-images-idx3-ubyte"):
        mx.test_utils.get_mnist()
    one = bytes([0, 0, 0, 1])
    for part in ("train", "t10k"):
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(b"\0\0\10\3" + one * 3 + b"\xff")
        )
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(b"\0\0\10\1" + one + b"\7"))
    mnist = mx.test_utils.get_mnist()
    assert (mnist["train_data"].tolist(), mnist["test_label"].tolist()) == ([[[[1]]]], [7])
