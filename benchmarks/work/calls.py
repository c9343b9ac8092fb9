"""Eager `nd` calls, and SciPy's forms of the sparse ones."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from work import Run
from work.networks import classifier
from work.values import noise, seeded, whole

Inputs = Callable[[Any], list[Any]]


def nd_call(inputs: Inputs, call: Callable[..., Any], mx: Any) -> Run:
    """One eager call on arrays that exist already."""
    arrays = [x if hasattr(x, "stype") else mx.nd.array(x) for x in inputs(mx)]

    def run() -> list[Any]:
        result = call(mx.nd, *arrays)
        result.wait_to_read()
        return [result]

    return run


def sparse_matrix(count: int = 1_000_000) -> Any:
    """20,000 x 50,000, with about `count` items stored."""
    import scipy.sparse

    random = np.random.RandomState(0)
    places = random.randint(0, 20_000, count), random.randint(0, 50_000, count)
    return scipy.sparse.csr_matrix((random.rand(count).astype("float32"), places), shape=(20_000, 50_000))


def with_csr(*shape: int, count: int = 1_000_000) -> Inputs:
    return lambda mx: [mx.nd.sparse.csr_matrix(sparse_matrix(count)), noise(*shape)]


def with_scipy(shape: tuple[int, ...], call: Callable[[Any, Any], Any]) -> Run:
    matrix, dense = sparse_matrix(), noise(*shape)
    return lambda: [call(matrix, dense)]


def resnet_gradients(mx: Any) -> list[np.ndarray]:
    symbol = classifier(mx, "resnet50_v2")
    return [seeded("", shape) for shape in symbol.infer_shape(data=(1, 3, 224, 224))[0][1:]]


def sequences(mx: Any) -> list[np.ndarray]:
    return [noise(128, 64, 512), whole(128, 64) + 1]


def boxes(mx: Any) -> list[np.ndarray]:
    random = np.random.RandomState(0)
    corners, scores = random.rand(5000, 2), random.permutation(5000)[:, None] + 1
    return [np.hstack([np.zeros((5000, 1)), scores, corners, corners + 0.1 * random.rand(5000, 2)])[None]]


def distinct(mx: Any) -> list[np.ndarray]:
    return [np.random.RandomState(0).permutation(640_000).reshape(64, 10_000)]


def tiny_chain(nd: Any, x: Any) -> Any:
    for _ in range(25):
        x = nd.relu(x * 0.5 + x) - x
    return x


ND_CALLS = {
    "csr x dense": (with_csr(50_000, 64), lambda nd, a, b: nd.dot(a, b)),
    "csr x vector": (with_csr(50_000, 1), lambda nd, a, b: nd.dot(a, b)),
    "broadcast_mul(csr, row)": (with_csr(1, 50_000), lambda nd, a, b: nd.broadcast_mul(a, b)),
    "multi_all_finite": (resnet_gradients, lambda nd, *xs: nd.multi_all_finite(*xs, num_arrays=len(xs))),
    "SequenceMask": (sequences, lambda nd, x, n: nd.SequenceMask(x, n, use_sequence_length=True)),
    "SequenceReverse": (sequences, lambda nd, x, n: nd.SequenceReverse(x, n, use_sequence_length=True)),
    "SequenceLast": (sequences, lambda nd, x, n: nd.SequenceLast(x, n, use_sequence_length=True)),
    "softmax": (lambda mx: [noise(4096, 1024)], lambda nd, x: nd.softmax(x)),
    "LayerNorm": (
        lambda mx: [noise(4096, 1024), noise(1024), noise(1024)],
        lambda nd, *xs: nd.LayerNorm(*xs),
    ),
    "topk": (distinct, lambda nd, x: nd.topk(x, k=10)),
    "sort": (distinct, lambda nd, x: nd.sort(x)),
    "argsort": (distinct, lambda nd, x: nd.argsort(x)),
    "adam_update": (
        lambda mx: [np.abs(noise(4_000_000))] * 4,
        lambda nd, *xs: nd.adam_update(*xs, lr=1e-3, out=xs[0]),
    ),
    "box_nms": (boxes, lambda nd, x: nd.contrib.box_nms(x)),
}

SCIPY = {
    "csr x dense": functools.partial(with_scipy, (50_000, 64), lambda a, b: a @ b),
    "csr x vector": functools.partial(with_scipy, (50_000, 1), lambda a, b: a @ b),
    "broadcast_mul(csr, row)": functools.partial(with_scipy, (1, 50_000), lambda a, b: a.multiply(b)),
}
