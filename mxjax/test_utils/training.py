"""Checks of optimizers and Gluon blocks, and an iterator for timing a training loop."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax.test_utils.arrays import rand_ndarray
from mxjax.test_utils.comparison import assert_almost_equal, compare_ndarray_tuple

__all__ = ["DummyIter", "check_gluon_hybridize_consistency", "compare_optimizer"]


class DummyIter:
    """A data iterator that repeats the first batch of `real_iter` for ever."""

    def __init__(self, real_iter: Any) -> None:
        self.real_iter, self.batch_size = real_iter, real_iter.batch_size
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label
        self.the_batch = next(real_iter)

    def __iter__(self) -> Self:
        return self

    def next(self) -> Any:
        """The batch."""
        return self.the_batch

    __next__ = next

    def reset(self) -> None:
        """Do nothing, as every epoch is the same."""


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Assert that two optimizers take the same step from random weights and gradients.

    `opt1` gets dense arrays, one at a time. With `ntensors` above 1, `shape` is a list of shapes, and
    `opt2` gets all the arrays in one call.
    """
    shapes = [shape] if ntensors == 1 else shape
    weights = [rand_ndarray(s, w_stype, density=1, dtype=dtype) for s in shapes]
    grads = [rand_ndarray(s, g_stype, dtype=dtype) for s in shapes]
    plain_weights, plain_grads = ([nd.array(x.asnumpy(), dtype=dtype) for x in xs] for xs in (weights, grads))
    plain_states = [opt1.create_state_multi_precision(i, x) for i, x in enumerate(plain_weights)]
    states = [opt2.create_state_multi_precision(i, x) for i, x in enumerate(weights)]
    if compare_states:
        compare_ndarray_tuple(plain_states, states)
    for i, arrays in enumerate(zip(plain_weights, plain_grads, plain_states)):
        opt1.update_multi_precision(i, *arrays)
    together = list(range(len(shapes))), weights, grads, states
    opt2.update_multi_precision(*(items[0] if ntensors == 1 else items for items in together))
    if compare_states:
        compare_ndarray_tuple(plain_states, states, rtol, atol)
    compare_ndarray_tuple(plain_weights, weights, rtol, atol)


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[nd.NDArray],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Assert that a block gives the same output and input gradients once hybridized, as `numpy_func` does."""
    net = net_builder()
    net.initialize()

    def run() -> list[np.ndarray]:
        inputs = [x.copy() for x in data_l]
        if not test_grad:
            return [net(*inputs).asnumpy()]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            output = net(*inputs)
        output.backward()
        return [output.asnumpy(), *(x.grad.asnumpy() for x in inputs)]

    plain = run()
    net.hybridize()
    compare_ndarray_tuple(run(), plain, rtol, atol)
    if numpy_func:
        assert_almost_equal(plain[0], numpy_func(*(x.asnumpy() for x in data_l)), rtol, atol)
