import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd, sym

a, b = sym.var("a"), sym.var("b")
PRODUCT = sym.elemwise_mul(a, b, name="product")


def listed(arrays):
    return [None if x is None else x.asnumpy().tolist() for x in arrays]


def bound(net, grad_req="write"):
    return net.bind(mx.cpu(), [nd.array([2]), nd.array([3])], [nd.ones(1), nd.ones(1)], grad_req)


def test_outputs_exist_after_bind_and_follow_later_writes_to_the_arguments():
    executor = bound(PRODUCT)
    (output,) = executor.outputs
    executor.arg_dict["a"][:] = 5
    assert executor.forward(b=np.array([4]))[0] is output
    assert output.asscalar() == 20


@pytest.mark.parametrize(("request_", "gradient"), [("write", 30), ("add", 61), ("null", 1)])
def test_grad_req_writes_adds_or_skips(request_, gradient):
    executor = bound(PRODUCT, {"a": request_, "b": "write"})
    for training in (True, False):
        executor.forward(is_train=training)
        executor.backward(nd.array([10]))
    assert listed(executor.grad_arrays) == [[gradient], [20]]


def test_only_outputs_that_pass_a_gradient_need_a_head_gradient():
    executor = bound(sym.Group([sym.make_loss(PRODUCT) * 5, sym.BlockGrad(a), a > b]))
    executor.forward(is_train=True)
    executor.backward()
    assert listed(executor.grad_arrays) == [[3], [2]]
    with pytest.raises(MXNetError, match="head gradient for product_output"):
        bound(PRODUCT).backward()


def test_moving_statistics_are_written_by_each_backward():
    executor = sym.BatchNorm(a, name="bn").simple_bind(mx.cpu(), a=(2, 1))
    mean = executor.aux_dict["bn_moving_mean"]
    executor.forward(is_train=True, a=nd.array([[1], [5]]))
    seen = [mean.asscalar()]
    for _ in range(2):
        executor.backward(executor.outputs)
        seen.append(mean.asscalar())
    assert seen == pytest.approx([0, 0.3, 0.57])


def test_an_optimizers_state_is_written_by_forward():
    executor = sym.sgd_mom_update(a, b, sym.var("mom"), lr=0.5).bind(
        mx.cpu(), [nd.ones(1)] * 2, aux_states=[nd.zeros(1)]
    )
    assert listed(executor.forward() + executor.aux_arrays) == [[0.5], [-0.5]]


def test_backward_after_predicting_uses_the_same_random_mask():
    executor = sym.Dropout(a, mode="always").simple_bind(mx.cpu(), a=(32,))
    executor.forward(a=nd.ones(32))
    executor.backward(nd.ones(32), is_train=False)
    assert listed(executor.grad_arrays) == listed(executor.outputs)


def test_float64_stays_exact():
    executor = PRODUCT.simple_bind(mx.cpu(), type_dict={"a": "float64"}, a=(1,))
    executor.forward(is_train=True, a=np.array([1 + 2**-40]), b=np.array([1.0]))
    executor.backward(executor.outputs)
    assert listed(executor.outputs + executor.grad_arrays[:1]) == [[1 + 2**-40]] * 2


def test_executors_of_one_symbol_share_what_is_compiled(caplog):
    net = sym.tanh(PRODUCT)
    first, second = bound(net), bound(net)
    first.forward()
    with jax.log_compiles():
        assert listed(second.forward()) == listed(first.outputs)
    assert not caplog.records


def test_reshape_shares_storage_and_guards_parameters():
    executor = sym.FullyConnected(a, num_hidden=1, name="fc").simple_bind(mx.cpu(), a=(3, 2))
    smaller = executor.reshape(a=(1, 2))
    executor.arg_dict["fc_weight"][:] = 2
    assert listed(smaller.forward(a=nd.ones((1, 2)))) == [[[4]]]
    assert listed(executor.forward()) == [[[4], [0], [0]]]
    assert executor.reshape(allow_up_sizing=True, a=(5, 2)).outputs[0].shape == (5, 1)
    with pytest.raises(MXNetError, match="allow_up_sizing"):
        executor.reshape(a=(5, 2))
    with pytest.raises(MXNetError, match=r"fc_weight would change from \(1, 2\) to \(1, 1\)"):
        executor.reshape(a=(3, 1))


def test_simple_bind_shares_parameters_and_buffers():
    net, buffer = sym.FullyConnected(a, num_hidden=1, no_bias=True, name="fc"), {}
    sharing = dict(shared_arg_names=["fc_weight"], shared_buffer=buffer)
    first = net.simple_bind(mx.cpu(), a=(2, 2), **sharing)
    second = net.simple_bind(mx.cpu(), a=(1, 2), shared_exec=first, **sharing)
    assert sorted(buffer) == ["a", "grad of a"]
    assert second.grad_dict["fc_weight"] is first.grad_dict["fc_weight"]
    second.arg_dict["a"][:] = 7
    assert listed([buffer["a"]]) == [[[7, 7], [0, 0]]]


def test_group2ctx_places_arrays_by_their_group():
    with mx.AttrScope(ctx_group="far"):
        far = sym.var("far")
    executor = (a * far).simple_bind(mx.cpu(), group2ctx={"far": mx.cpu(1)}, a=(1,))
    executor.backward(executor.forward(is_train=True, a=nd.array([2]), far=nd.array([3])))
    assert [x.context for x in executor.grad_arrays] == [mx.cpu(), mx.cpu(1)]
    assert listed(executor.grad_arrays) == [[18], [12]]


def test_a_monitor_sees_inner_values_and_leaves_gradients_alone():
    executor, seen = bound(sym.square(PRODUCT, name="square")), {}
    executor.set_monitor_callback(lambda name, array: seen.update({name: array.asscalar()}))
    executor.forward(is_train=True)
    executor.backward(nd.ones(1))
    assert seen == {b"product_output": 6, b"square_output": 36}
    assert listed(executor.grad_arrays) == [[36], [24]]


def test_an_output_whose_shape_depends_on_values_takes_it_on_forward():
    executor = sym.contrib.boolean_mask(a, b).bind(mx.cpu(), [nd.array([1, 2, 3]), nd.array([1, 0, 1])])
    assert listed(executor.forward()) == [[1, 3]]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: PRODUCT.bind(mx.cpu(), {"a": nd.ones(1)}), ValueError, "args lacks b"),
        (lambda: PRODUCT.bind(mx.cpu(), [nd.ones(1), nd.ones(2)]), MXNetError, "node 'product'"),
        (lambda: PRODUCT.bind(mx.cpu(1), [nd.ones(1)] * 2), MXNetError, r"a is on cpu\(0\)"),
        (
            lambda: PRODUCT.bind(mx.cpu(), [nd.ones(1)] * 2, {"a": nd.ones(2)}),
            MXNetError,
            "gradient array of a",
        ),
        (lambda: PRODUCT.simple_bind(mx.cpu()), MXNetError, "cannot decide the shapes of a"),
        (lambda: bound(PRODUCT, "sum"), ValueError, "grad_req must be"),
        (lambda: bound(PRODUCT).forward(a=nd.ones(2)), ValueError, r"a has shape \(1,\)"),
        (lambda: bound(PRODUCT).backward(nd.ones(2)), MXNetError, r"must be float32\[1\]"),
        (lambda: bound(PRODUCT).copy_params_from({"c": nd.ones(1)}), ValueError, "'c' is not among"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_a_reshaped_executor_writes_into_the_first_ones_outputs():
    executor = (mx.sym.var("a") + 1).simple_bind(mx.cpu(), a=(3,))
    executor.reshape(a=(2,)).forward()
    assert executor.outputs[0].asnumpy().tolist() == [1, 1, 0]
