import pickle

import numpy as np
import pytest
import scipy.sparse

import mxjax as mx


def epoch(iterator):
    batches = [(batch.data[0].asnumpy().ravel().tolist(), batch.pad) for batch in iterator]
    iterator.reset()
    return batches


@pytest.mark.parametrize(
    ("count", "size", "mode", "epochs"),
    [
        (5, 3, "pad", [[([0, 1, 2], 0), ([3, 4, 0], 1)]] * 2),
        (2, 5, "pad", [[([0, 1, 0, 1, 0], 3)]] * 2),
        (4, 2, "pad", [[([0, 1], 0), ([2, 3], 0)]] * 2),
        (5, 3, "discard", [[([0, 1, 2], 0)]] * 2),
        (4, 2, "roll_over", [[([0, 1], 0), ([2, 3], 0)]] * 2),
        (2, 5, "roll_over", [[], [], [([0, 1, 0, 1, 0], 4)]]),
        (
            5,
            3,
            "roll_over",
            [
                [([0, 1, 2], 0)],
                [([3, 4, 0], 2), ([1, 2, 3], 0)],
                [([4, 0, 1], 1), ([2, 3, 4], 0)],
                [([0, 1, 2], 0)],
            ],
        ),
    ],
)
def test_the_last_batch(count, size, mode, epochs):
    iterator = mx.io.NDArrayIter(np.arange(count), batch_size=size, last_batch_handle=mode)
    assert [epoch(iterator) for _ in epochs] == epochs


def test_a_numpy_seed_gives_mxnets_order():
    np.random.seed(0)
    iterator = mx.io.NDArrayIter(np.arange(5), batch_size=5, shuffle=True)
    assert [epoch(iterator)[0][0] for _ in range(3)] == [[2, 0, 1, 3, 4], [1, 0, 2, 4, 3], [0, 3, 4, 2, 1]]


def test_inputs_are_named_sorted_and_described():
    x = np.zeros((4, 6))
    iterator = mx.io.NDArrayIter({"b": x, "a": mx.nd.array(x, dtype="int32")}, [x, x[:, 0]], 2)
    assert iterator.provide_data == [("a", (2, 6)), ("b", (2, 6))]
    assert [entry.dtype for entry in iterator.provide_data] == [np.int32, np.float32]
    assert iterator.provide_label == [("_0_softmax_label", (2, 6)), ("_1_softmax_label", (2,))]
    assert pickle.loads(pickle.dumps(iterator.provide_data[0])).dtype == np.int32


def test_the_layout_names_the_batch_axis():
    iterator = mx.io.NDArrayIter(np.arange(6).reshape(2, 3), batch_size=2, layout="TN")
    assert epoch(iterator) == [([0, 1, 3, 4], 0), ([2, 0, 5, 3], 1)]


def test_labels_of_another_length_are_refused():
    with pytest.raises(mx.MXNetError, match="softmax_label has 3 examples, but data has 4"):
        mx.io.NDArrayIter(np.zeros(4), np.zeros(3))


def test_resize_iter_restarts_its_source():
    resized = mx.io.ResizeIter(mx.io.NDArrayIter(np.arange(3), batch_size=2), 3)
    assert epoch(resized) == epoch(resized) == [([0, 1], 0), ([2, 0], 1), ([0, 1], 0)]


def test_prefetching_joins_and_renames():
    sources = [mx.io.NDArrayIter(np.arange(3) + start, batch_size=2) for start in (0, 10)]
    joined = mx.io.PrefetchingIter(sources, [{"data": "a"}, {"data": "b"}])
    assert joined.provide_data == [("a", (2,)), ("b", (2,))]
    assert epoch(joined) == [([0, 1], 0), ([2, 0], 1)]
    assert joined.next().data[1].asnumpy().tolist() == [10, 11]


def test_prefetching_refuses_sources_of_different_lengths():
    joined = mx.io.PrefetchingIter([mx.io.NDArrayIter(np.arange(count)) for count in (1, 2)])
    with pytest.raises(mx.MXNetError, match="different numbers of examples"):
        list(joined)


def test_csr_data_is_shuffled_with_its_labels():
    data = scipy.sparse.csr_matrix(np.diag([1.0, 2, 3, 4, 5]))
    batches = list(mx.io.NDArrayIter(data, np.arange(1, 6), 2, True, "discard"))
    assert [batch.data[0].stype for batch in batches] == ["csr"] * 2
    for batch in batches:
        np.testing.assert_array_equal(batch.data[0].asnumpy().sum(axis=1), batch.label[0].asnumpy())
    with pytest.raises(NotImplementedError, match="discard"):
        mx.io.NDArrayIter(data)
