import threading

import jax
import numpy as np

from mxjax import nd
from mxjax._core.eager.cells import IN_PLACE
from mxjax._core.runtime.threads import OnThreads
from mxjax._core.scopes import loss_scale


def test_jobs_run_in_the_scopes_of_the_caller_and_compile_once_for_each():
    traced = []

    def scaled(arrays, shared):
        traced.append(loss_scale.value)
        return arrays[0] * (loss_scale.value or 1) + shared[0]

    run, jobs = OnThreads(jax.jit(scaled)), [[np.float32(i)] for i in range(7)]
    for scale in None, 3, None, 3:
        with loss_scale(scale):
            np.testing.assert_array_equal(run(jobs, [np.float32(1)]), np.arange(7) * (scale or 1) + 1)
    assert traced == [None, 3]
    assert len(run._programs) == 2


def test_a_reader_that_moves_an_array_to_xla_does_not_undo_a_write_in_place():
    array = nd.zeros(5)
    reader = threading.Thread(target=lambda: seen.append(array._storage.read().copy()))
    seen = []
    with IN_PLACE:
        elements = array._storage.elements()
        reader.start()
        reader.join(0.1)
        elements[0] = 1
    reader.join()
    assert seen[0][0] == 1


def test_a_view_does_not_keep_a_copy_from_before_a_write():
    array = nd.zeros(5)
    view = array[:2]
    old = view._storage.read()
    array[0] = 1
    view._storage.adopt(old, jax.numpy.array(old))
    assert view.asnumpy().tolist() == [1, 0]
