import jax
import numpy as np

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
