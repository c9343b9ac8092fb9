import jax
import numpy as np

from mxjax.ndarray.host import from_host, to_host


def test_a_write_replaces_the_host_items_and_leaves_them_alone():
    items = np.arange(3, dtype="float32")
    array = from_host(items)
    assert to_host(array) is items
    array[:] = 7
    assert (to_host(array).tolist(), array.asnumpy().tolist(), items.tolist()) == (
        [7] * 3,
        [7] * 3,
        [0, 1, 2],
    )


def test_a_first_use_under_jit_leaks_no_tracer():
    array = from_host(np.arange(3, dtype="float32"))
    assert jax.jit(lambda x: x + array.asjax())(1.0).tolist() == [1, 2, 3]
    assert (array + 1).asnumpy().tolist() == [1, 2, 3]


def test_wide_items_stay_exact():
    assert from_host(np.array([2**40 + 1])).asjax().tolist() == [2**40 + 1]
