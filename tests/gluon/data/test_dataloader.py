import threading

import numpy as np
import pytest

import mxjax as mx
from mxjax.gluon import data


@pytest.mark.parametrize(
    "options", [{}, dict(num_workers=2), dict(num_workers=1, auto_reload=True, prefetch=0)]
)
def test_batches_keep_their_order_and_dtype(options):
    examples = data.ArrayDataset(mx.nd.array(np.arange(10).reshape(5, 2)), np.arange(5))
    loader = data.DataLoader(examples, 2, **options)
    for _ in range(2):
        batches = list(loader)
        assert [y.asnumpy().tolist() for _, y in batches] == [[0, 1], [2, 3], [4]]
    assert (batches[1][0].asnumpy().tolist(), batches[1][1].dtype, len(loader)) == (
        [[4, 5], [6, 7]],
        np.int64,
        3,
    )


def test_a_workers_error_reaches_the_loop():
    with pytest.raises(ZeroDivisionError):
        list(data.DataLoader(data.SimpleDataset([1, 0]).transform(lambda x: 1 // x), 1, num_workers=2))


def test_a_stuck_worker_times_out():
    release = threading.Event()
    loader = data.DataLoader([1], 1, batchify_fn=lambda _: release.wait(), num_workers=1, timeout=0.01)
    with pytest.raises(mx.MXNetError, match="longer timeout"):
        list(loader)
    release.set()


def test_examples_of_different_shapes_are_refused():
    with pytest.raises(mx.MXNetError, match=r"differ in shape \(\(1,\), \(2,\)\)"):
        list(data.DataLoader([[1], [1, 2]], 2))


def test_a_short_batch_rolls_over():
    sampler = data.BatchSampler(data.SequentialSampler(5), 3, "rollover")
    assert [(len(sampler), list(sampler)) for _ in range(2)] == [
        (1, [[0, 1, 2]]),
        (2, [[3, 4, 0], [1, 2, 3]]),
    ]


def test_a_numpy_seed_gives_mxnets_order():
    np.random.seed(1)
    assert list(data.RandomSampler(5)) == [2, 1, 4, 0, 3]
