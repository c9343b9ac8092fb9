import copy
import pickle

import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd
from tests.ndarray.arrays import items, ramp, variable


def test_array_is_float32_for_host_data_and_keeps_the_dtype_of_arrays():
    assert nd.array(np.arange(2)).dtype is np.float32
    assert nd.array(ramp(2, dtype="int8")).dtype is np.int8
    assert nd.array(jnp.arange(2)).dtype is np.int32


def test_numpy_data_is_copied_in_and_out():
    source = np.zeros(4096, "float32")
    array = nd.array(source)
    source[:] = 1
    array.asnumpy()[:] = 2
    assert not array.asnumpy().any()


@pytest.mark.parametrize("source", [[[1], [1, 2]], "text", [None], None, [1j]])
def test_what_is_no_array_is_refused(source):
    with pytest.raises(MXNetError, match="cannot make an array"):
        nd.array(source)


def test_64_bit_values_stay_exact_without_the_global_flag():
    whole = nd.array([[2**40 + 1, 3]], dtype="int64")
    whole[0, 1] = 2**50 + 1
    assert items(whole.reshape(-1)[1] + 2) == [2**50 + 3]
    assert items(nd.array([1], dtype="float64") * 0.1) == [0.1]
    assert items(nd.ones(1).astype("float64") / 3) == [1 / 3]
    assert jnp.ones(1).dtype == np.float32


def test_printing_is_mxnets():
    assert repr(ramp(2, 2)) == "\n[[0. 1.]\n [2. 3.]]\n<NDArray 2x2 @cpu(0)>"


def test_only_one_item_has_a_truth_value_or_is_a_scalar():
    assert (bool(nd.ones(1)), bool(nd.zeros(1)), bool(nd.array([]))) == (True, False, False)
    assert (nd.full((1, 1), 2.5).asscalar(), float(nd.full(1, 2.5)), int(nd.full(1, 2.5))) == (2.5, 2.5, 2)
    for convert in (bool, nd.NDArray.asscalar):
        with pytest.raises(ValueError, match=r"\(2,\)"):
            convert(ramp(2))


def test_arithmetic_takes_a_number_on_either_side():
    x = nd.array([1, 2])
    assert [items(y) for y in (3 - x, np.float32(4) / x, 3**x, -x, x > 1, nd.lesser(1, x))] == [
        [2, 1],
        [4, 2],
        [3, 9],
        [-1, -2],
        [0, 1],
        [0, 1],
    ]
    assert (nd.maximum(1, 2), nd.equal(1, 1)) == (2, 1)
    with pytest.raises(TypeError, match="ndarray"):
        x + np.ones(2)


def test_augmented_assignment_changes_every_alias():
    x = ramp(2, 2)
    row, flat, detached, copied = x[1], x.reshape(-1), x.detach(), x.copy()
    x += 1
    row *= 10
    assert items(flat) == [1, 2, 30, 40]
    assert items(detached) == [[1, 2], [30, 40]]
    assert items(copied) == [[0, 1], [2, 3]]


def test_inplace_forms_are_views_and_the_others_copies():
    x = ramp(2, 1)
    x.expand_dims(0)[:] = 5
    assert items(x) == [[0], [1]]
    x.squeeze(inplace=True)[0] = 5
    x.expand_dims(0, inplace=True).flatten(inplace=True)[0, 1] = 6
    assert items(x) == [[5], [6]]


def test_reshape_takes_codes_in_every_spelling():
    x = ramp(2, 3, 4)
    shapes = [x.reshape(0, -1), x.reshape((-3, 0)), x.reshape(shape=[-1]), x.reshape(-1, 0, reverse=True)]
    assert [y.shape for y in shapes] == [(2, 12), (6, 4), (24,), (6, 4)]
    with pytest.raises(ValueError, match=r"\(5, 5\)") as caught:
        x.reshape(5, 5)
    assert isinstance(caught.value, MXNetError)


def test_broadcast_method_adds_leading_axes():
    assert items(ramp(2).broadcast_to((2, 2))) == [[0, 1], [0, 1]]
    with pytest.raises(ValueError, match="cannot broadcast"):
        ramp(2).broadcast_to((3, 3))


def test_copyto_casts_and_crosses_contexts():
    target = nd.zeros(2, mx.cpu(1), "int32")
    assert nd.array([1.9, -1.9]).copyto(target) is target
    assert (items(target), target.context) == ([1, -1], mx.cpu(1))
    assert target.asjax().devices() == {mx.cpu(1).jax_device}
    with pytest.raises(MXNetError, match="shape"):
        ramp(3).copyto(target)


def test_a_read_only_array_refuses_writes():
    array = nd.NDArray(jnp.ones(2), writable=False)
    with pytest.raises(MXNetError, match="read-only"):
        array[0][:] = 1


@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "bool"])
def test_pickles_and_deep_copies_keep_the_items_but_not_the_gradient(dtype):
    x = variable([[0, 1 / 3]], dtype)
    for y in (pickle.loads(pickle.dumps(x[0])), copy.deepcopy(x)[0]):
        assert (items(y), y.dtype, y.grad) == (items(x)[0], x.dtype, None)


def test_the_state_of_an_array_that_mxnet_pickled_opens():
    array = nd.NDArray(None)
    record = "c9fa93f9 00000000 01000000 0200000000000000 01000000 00000000 00000000 0000803f 00000040"
    array.__setstate__({"handle": bytearray.fromhex(record)})
    assert items(array) == [1, 2]


def test_save_and_load_keep_names_order_and_dtypes(tmp_path):
    path = tmp_path / "arrays.params"
    nd.save(path, {"b": nd.array([2**40], dtype="int64"), "a": ramp(2, 2)[1]})
    for loaded in (nd.load(path), nd.load_frombuffer(path.read_bytes())):
        assert [(name, items(x)) for name, x in loaded.items()] == [("b", [2**40]), ("a", [2, 3])]
    with pytest.raises(TypeError, match="only NDArrays"):
        nd.save(path, [np.ones(2)])
    nd.save(path, ramp(2))
    assert [items(x) for x in nd.load(path)] == [[0, 1]]


def test_dlpack_works_with_capsules_and_with_arrays():
    x = nd.array([2**40, 1], dtype="int64")
    capsule = nd.to_dlpack_for_read(x)
    assert items(nd.from_dlpack(capsule)) == np.from_dlpack(x).tolist() == [2**40, 1]
    assert items(nd.from_dlpack(np.array([0.1]))) == [0.1]
    with pytest.raises(MXNetError, match="not used yet"):
        nd.from_dlpack(capsule)
    with pytest.raises(MXNetError, match="cannot be written"):
        x.to_dlpack_for_write()


def test_from_numpy_keeps_the_dtype_and_freezes_what_it_shares():
    source = np.array([0.1])
    assert items(nd.from_numpy(source)) == [0.1]
    assert not source.flags.writeable


def test_creation_functions():
    assert items(nd.full(2, 3.9, dtype="int32")) == [3, 3]
    assert items(nd.arange(2, repeat=2)) == [0, 0, 1, 1]
    assert items(nd.linspace(0, 1, 2, endpoint=False)) == [0, 0.5]
    assert items(nd.eye(2, 3, 1)) == [[0, 1, 0], [0, 0, 1]]
    assert nd.empty((0, 3)).shape == (0, 3)
    for shape in [(), (0, 3), -1]:
        with pytest.raises(MXNetError, match="at least 1"):
            nd.zeros(shape)


def test_arrays_that_are_filled_alike_are_independent():
    first, second = nd.zeros(2), nd.zeros(2)
    first += 1
    assert items(second) == items(nd.zeros(2)) == [0, 0]


def test_functions_built_from_operators():
    assert items(nd.concatenate([ramp(1, 2), ramp(1, 2)], axis=1)) == [[0, 1, 0, 1]]
    assert nd.moveaxis(ramp(1, 2, 3), 0, -1).shape == (2, 3, 1)
    assert [items(x) for x in nd.split_v2(ramp(4), (1,))] == [[0], [1, 2, 3]]
    with pytest.raises(ValueError, match="equal sections"):
        nd.split_v2(ramp(4), 3)
    assert [items(x) for x in nd.histogram(ramp(4), 2)] == [[2, 2], [0, 1.5, 3]]
    assert items(nd.onehot_encode(nd.array([1]), nd.zeros((1, 3)))) == [[0, 1, 0]]


def test_contrib_tells_finite_from_infinite_and_nan():
    x = nd.array([1, -np.inf, np.nan])
    found = [items(test(x)) for test in (nd.contrib.isfinite, nd.contrib.isinf, nd.contrib.isnan)]
    assert found == np.eye(3).tolist()


def test_contrib_adamw_wrappers_agree_with_each_other():
    one, many = ([nd.ones(2), nd.ones(2), nd.zeros(2), nd.zeros(2)] for _ in range(2))
    nd.contrib.adamw_update(*one, 0.5, lr=0.1, eta=1, wd=0.25, out=one[0])
    nd.contrib.multi_adamw_update(*([x] for x in many), 0.5, [0.1], [0.25], [1], out=[many[0]])
    for arrays in (one, many):
        np.testing.assert_allclose(arrays[0].asnumpy(), 0.75 - 0.1 * 0.1 / 0.001**0.5, rtol=1e-4)
        np.testing.assert_allclose(arrays[2].asnumpy(), 0.05, rtol=1e-5)


def test_a_reshape_is_the_same_once_it_is_compiled():
    array = mx.nd.array([1, 2, 3, 2**40 + 1], mx.cpu(1), "int64")
    results = [array.reshape(2, 2).asjax() for _ in range(40)]
    assert all(x.tolist() == results[0].tolist() and x.sharding == array.asjax().sharding for x in results)


def test_adding_to_a_read_only_array_is_a_value_error():
    array = mx.nd.NDArray(mx.nd.ones(1).handle, writable=False)
    with pytest.raises(ValueError, match="read-only"):
        array += 1
