"""Calls that look like slips, but that MXNet 1.9.1 runs. The expected values are its own."""

import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd, sym
from mxjax._core.formats import params

X = sym.var("x")


def gradient(symbol, heads, dtype="float32", request="write"):
    array = nd.ones(2, dtype=dtype)
    executor = symbol.bind(mx.cpu(), {"x": nd.array([1.5, 2])}, {"x": array}, request)
    executor.forward(is_train=True)
    executor.backward(heads)
    assert array.asnumpy().dtype == dtype
    return array.asnumpy().tolist()


def test_a_head_gradient_that_nothing_reads_may_have_any_size():
    assert gradient(sym.MakeLoss(X * X), nd.ones(5)) == [3, 4]
    assert gradient(sym.Group([X * X, sym.BlockGrad(X)]), [nd.ones(2), nd.ones(7)]) == [3, 4]
    with pytest.raises(MXNetError, match="head gradient"):
        gradient(X * X, nd.ones(5))
    x = nd.array([1, 2])
    x.attach_grad()
    with mx.autograd.record():
        loss = nd.MakeLoss(x * x)
    with pytest.warns(UserWarning, match="needs none"):
        loss.backward(nd.ones(5))
    assert x.grad.asnumpy().tolist() == [2, 4]


@pytest.mark.parametrize("dtype", ["float64", "float16", "int32"])
def test_a_gradient_is_cast_to_its_arrays_dtype(dtype):
    with pytest.warns(UserWarning, match="is cast"):
        assert [gradient(sym.sum(X), nd.array([3]), dtype, how) for how in ("write", "add")] == [
            [3, 3],
            [4, 4],
        ]


def test_labels_may_outnumber_the_data():
    with pytest.warns(UserWarning, match="the rest are unused"):
        batches = mx.io.NDArrayIter(np.arange(4), np.arange(10, 16), 2)
    assert [batch.label[0].asnumpy().tolist() for batch in batches] == [[10, 11], [12, 13]]


@pytest.mark.parametrize(
    ("indices", "indptr", "row"),
    [
        ([1, 1], [0, 2], [0, 3, 0]),
        ([0, 5], [0, 2], [1, 0, 0]),
        ([-1, 0], [0, 2], [2, 0, 0]),
        ([0, 1], [1, 2], [0, 2, 0]),
    ],
)
def test_malformed_indices_raise_only_in_check_format(indices, indptr, row):
    with pytest.warns(UserWarning, match="sparse"):
        array = nd.sparse.csr_matrix(([1, 2], indices, indptr), shape=(1, 3))
    assert array.asnumpy().tolist() == [row]
    array.check_format(full_check=False)
    with pytest.raises(MXNetError, match="was given"):
        array.check_format()
    nd.ones((1, 3)).copyto(array).check_format()


def test_repeated_rows_keep_the_last_and_unsorted_ones_fail_check_format():
    with pytest.warns(UserWarning, match="repeated"):
        assert nd.sparse.row_sparse_array(([[1], [2]], [1, 1]), (2, 1)).asnumpy().tolist() == [[0], [2]]
    with pytest.raises(MXNetError, match="unsorted"):
        nd.sparse.row_sparse_array(([[1], [2]], [1, 0])).check_format()


def test_files_with_repeats_load(tmp_path):
    (tmp_path / "a").write_text("1 2:1 0:1 2:5\n0\n1 1:2\n")
    with pytest.warns(UserWarning, match="line 1: index 2 is repeated"):
        batch = mx.io.LibSVMIter(data_libsvm=tmp_path / "a", data_shape=(3,), batch_size=3).next()
    assert batch.data[0].asnumpy().tolist() == [[1, 0, 6], [0, 0, 0], [0, 2, 0]]
    with pytest.warns(UserWarning, match="two arrays"):
        assert params.from_bytes(params.to_bytes({"a": [1], "b": [2]})[:-1] + b"a") == {"a": [2]}


def test_lrn_takes_an_even_size():
    result = nd.LRN(nd.arange(1, 6).reshape(1, 5, 1, 1), nsize=4, alpha=1, beta=1, knorm=0)
    np.testing.assert_allclose(result.asnumpy().ravel(), [0.8, 0.5714286, 0.4137931, 0.32, 0.4878049], 1e-6)


def pooled_mcc():
    metric = mx.metric.MCC(average="weighted")
    metric.update([nd.array([0, 1, 1])], [nd.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3]])])
    metric.update([nd.array([0, 1])], [nd.array([[0.1, 0.9], [0.2, 0.8]])])
    return round(metric.get()[1], 4)


def recurrent_with_lengths():
    layer = mx.gluon.rnn.RNN(2)
    layer.initialize()
    x = nd.ones((3, 1, 2))
    return (layer(x, sequence_length=nd.ones(1)) == layer(x)).asnumpy().all()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: mx.kv.create("my_device").type, "my_device"),
        (lambda: nd.contrib.AdaptiveAvgPooling2D(nd.ones((1, 1, 4, 4)), output_size=(2, 2, 2)).size, 1),
        (
            lambda: nd.contrib.quantize_v2(nd.array([-1, 2]), min_calib_range=-5)[0].asnumpy().tolist(),
            [-64, 127],
        ),
        (pooled_mcc, 0.1667),
        (recurrent_with_lengths, True),
        (lambda: X.optimize_for("TensorRT").list_outputs(), ["x"]),
        (lambda: nd.batch_dot(nd.ones((1, 1, 2)), nd.ones((1, 2, 1)), forward_stype="csr").asscalar(), 2),
        (
            lambda: [x.shape for x in mx.gluon.utils.split_data(nd.ones((1, 3)), 2, 0, False)],
            [(1, 3), (0, 3)],
        ),
        (lambda: mx.optimizer.LBSGD(warmup_strategy="none", batch_scale=4)._get_lbmult(80), 1),
    ],
)
def test_an_unknown_or_idle_option_warns(call, expected):
    with pytest.warns(UserWarning):
        assert call() == expected
