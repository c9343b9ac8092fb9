import struct
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd
from mxjax._core.formats import params


def test_the_default_context_nests_and_is_per_thread():
    outer = mx.cpu(1)
    with outer, ThreadPoolExecutor(1) as pool:
        with mx.cpu(2), outer:
            assert nd.ones(1).context == outer
        assert mx.current_context() == mx.Context.default_ctx == outer
        assert pool.submit(mx.current_context).result() == mx.cpu(0)
    assert mx.current_context() == mx.cpu(0)


def test_any_cpu_number_works_and_keeps_its_label():
    count = len(jax.local_devices(backend="cpu"))
    array = nd.ones(1, mx.cpu(count)) + 1
    assert (str(array.context), array.asjax().devices()) == (f"cpu({count})", {mx.cpu(0).jax_device})


def test_a_missing_gpu_raises():
    with pytest.raises(MXNetError, match="there is no gpu"):
        nd.ones(1, mx.gpu(mx.context.num_gpus()))


def test_contexts_compare_by_type_and_number():
    assert len({mx.cpu(), mx.Context("cpu", 0), mx.Context(mx.cpu()), mx.cpu_pinned(), mx.gpu()}) == 3


def test_assigning_the_default_context_changes_it():
    with mx.cpu(1):
        mx.Context.default_ctx = mx.cpu(2)
        assert (mx.current_context(), mx.Context.default_ctx) == (mx.cpu(2), mx.cpu(2))
    assert mx.current_context() == mx.cpu(0)


def test_an_array_that_was_saved_from_a_missing_gpu_loads_on_the_cpu():
    data = params.to_bytes([params.OnGpu(np.ones(2, "float32"), 99)])
    assert struct.pack("<2i", 2, 99) in data
    (array,) = nd.load_frombuffer(data)
    assert (array.context, array.asnumpy().tolist()) == (mx.cpu(), [1, 1])
