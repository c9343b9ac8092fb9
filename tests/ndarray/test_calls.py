import threading

import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, autograd, nd
from tests.ndarray.arrays import items, ramp

LARGE = (64, 256)


def address(array):
    return np.asarray(array.handle.borrow()).ctypes.data


def test_attributes_come_by_position_by_name_or_as_text():
    x = ramp(2, 2)
    results = nd.sum(x, 1, True), nd.sum(data=x, axis=[1], keepdims=1), x.sum(axis="(1,)", keepdims="True")
    assert [items(y) for y in results] == [[[1], [5]]] * 3
    with pytest.raises(TypeError, match="both by position and by name"):
        nd.sum(x, 1, axis=1)


def test_out_receives_the_result_and_is_returned():
    outs = [nd.zeros((2, 1)), nd.zeros((2, 2))[1].reshape(2, 1)]
    assert nd.split(ramp(2, 2), 2, out=outs) is outs
    assert [items(x) for x in outs] == [[[0], [2]], [[1], [3]]]


@pytest.mark.parametrize("out", [dict(shape=3), dict(shape=2, dtype="int32"), dict(shape=2, dtype="float64")])
def test_out_must_fit(out):
    with pytest.raises(MXNetError, match=r"relu.*the result is float32\[2\]"):
        nd.relu(ramp(2), out=nd.zeros(**out))


def test_a_sampler_takes_shape_dtype_and_context_from_out():
    out = nd.zeros(3, mx.cpu(2), "float64")
    nd.random.uniform(1, 2, out=out)
    assert out.asnumpy().min() >= 1
    assert (out.asjax().dtype, out.asjax().devices()) == (np.float64, {mx.cpu(2).jax_device})


@pytest.mark.parametrize(("item", "expected"), [(1, 7), (np.inf, 0)])
def test_all_finite_without_init_output_only_ever_writes_zero(item, expected):
    out = nd.array([7])
    nd.all_finite(nd.array([item]), init_output=False, out=out)
    assert items(out) == [expected]


def test_an_update_writes_its_state_but_the_weight_only_through_out():
    weight, momentum = nd.ones(1), nd.zeros(1)
    new = nd.sgd_mom_update(weight, nd.ones(1), momentum, lr=0.5, momentum=0.5)
    assert (items(new), items(weight), items(momentum)) == ([0.5], [1], [-0.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ramp(2) + ramp(3), r"broadcast_add\(float32\[2\], float32\[3\]\)"),
        (lambda: ramp(2) + ramp(2, dtype="int32"), "does not promote"),
        (lambda: nd.sum(ramp(2), axes=0), "sum: unknown attribute 'axes'"),
        (lambda: ramp(2, dtype="int32") / 0, "_div_scalar.*zero"),
        (lambda: nd.clip(ramp(2), ramp(1), 1), "a_min must be a number"),
        (lambda: nd.concat([ramp(2), ramp(2)]), r"\*arrays"),
        (lambda: nd.concat(ramp(2), dim=0, num_args=2), "num_args is 2"),
        (lambda: nd.gather_nd(ramp(2)), "takes 2 inputs"),
        (lambda: nd.relu(), "takes 1 input"),
    ],
)
def test_a_bad_call_names_the_operator_and_the_cause(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


def test_cpu_contexts_mix_and_the_first_input_decides():
    total = nd.ones(2, mx.cpu(1)) + nd.arange(2, ctx=mx.cpu(2))
    assert (items(total), total.context) == ([1, 2], mx.cpu(1))
    assert total.asjax().devices() == {mx.cpu(1).jax_device}


def test_a_changing_scalar_index_or_rate_never_compiles_again(compilations, compiled):
    x, weight = ramp(9, 7), nd.ones(7)

    def step(i):
        x[i] = x[i + 1] * i + x[i : i + 2, i].sum() + x[[i]][0]
        x[1:, i] = i / 2
        nd.sgd_update(weight, nd.random.uniform(0, i, (7,)), lr=1 / i, wd=i, out=weight)
        nd.clip(weight, -i, i + 0.5)

    with compilations() as first:
        step(1), step(1)  # which finds its arrays in XLA
    with compilations() as later:
        for i in range(2, 7):
            step(i)
    assert first
    assert later == []


def test_bookkeeping_compiles_nothing(compilations):
    with compilations() as seen:
        x = nd.array(np.ones((11, 13)))
        x.attach_grad()
        x.copy().as_in_context(mx.cpu(1)).copyto(nd.zeros((11, 13)))
        x.reshape(13, 11).asjax()
        x[3].asnumpy()
        x[:] = 2
        x.backward()
        mx.random.seed(1)
        nd.waitall()
    assert seen == []
    assert x.grad.asnumpy().sum() == 11 * 13


def test_spellings_of_one_attribute_share_their_code(compilations):
    x = ramp(2, 3)
    x.transpose(axes=(1, 0))
    with compilations() as seen:
        shapes = {x.transpose(axes=axes).shape for axes in ([1, 0], "(1,0)", np.array([1, 0]))}
    assert (shapes, seen) == ({(3, 2)}, [])


WRITES = [
    lambda x: x.__setitem__(1, x[2] + 1),
    lambda x: x[1].__iadd__(1),
    lambda x: nd.sgd_update(x, nd.ones(LARGE), lr=1, out=x),
]


@pytest.mark.parametrize("write", WRITES)
def test_repeated_writes_reuse_the_buffer(write, compiled):
    x = nd.zeros(LARGE)
    write(x)
    x.sum().wait_to_read()
    write(x)
    x.sum().wait_to_read()
    x.asnumpy()
    before = address(x)
    write(x)
    assert address(x) == before


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(
    "take", [nd.NDArray.asjax, nd.NDArray.copy, nd.identity, lambda x: x.reshape(-1).asjax()]
)
def test_a_value_that_was_handed_out_survives_later_writes(write, take, back_end):
    x = ramp(*LARGE)
    write(x)
    taken, expected = take(x), x.asnumpy()
    x[3] = -1
    write(x)
    np.testing.assert_array_equal(np.asarray(taken).reshape(LARGE), expected)


def test_a_write_may_read_its_own_target_twice(back_end):
    x = nd.ones((1, 16384))
    for _ in range(2):
        x += x
        x += x.reshape(-1)
    assert set(items(x)[0]) == {16}


def test_a_failed_write_loses_nothing(back_end):
    x = nd.zeros((1, 16384))
    x += 1
    with pytest.raises(MXNetError, match="the result is"):
        x += nd.ones((2, 1))
    assert x.asnumpy().sum() == 16384


def test_one_thread_reads_while_another_writes(back_end):
    x, sums = nd.zeros(LARGE), []
    reader = threading.Thread(target=lambda: sums.extend(x.sum().asscalar() for _ in range(200)))
    reader.start()
    while reader.is_alive():
        x[0, 0] += 1
    assert len(sums) == 200
    assert sums == sorted(sums)


def test_dropout_follows_the_training_mode():
    x = nd.ones(64)
    assert set(items(nd.Dropout(x))) == {1}
    with autograd.train_mode():
        assert set(items(nd.Dropout(x))) == {0, 2}


def test_an_operator_without_attributes_warns_of_any():
    with pytest.warns(UserWarning, match="ones_like has no attributes, and ignores dtype") as caught:
        assert nd.ones_like(ramp(2), dtype="int64").dtype == np.float32
    assert caught[0].filename == __file__


def test_an_index_out_of_range_is_also_an_index_error():
    with pytest.raises(IndexError, match=r"gather_nd.*index 5") as caught:
        mx.nd.gather_nd(mx.nd.ones((2, 3)), mx.nd.array([[5], [0]]))
    assert isinstance(caught.value, mx.MXNetError)


def test_moving_blocks_of_an_empty_array_raises():
    with pytest.raises(mx.MXNetError, match="empty"):
        mx.nd.depth_to_space(mx.nd.array(np.zeros((1, 4, 0, 2))), 2)
