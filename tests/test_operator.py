import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd, sym


class Scale(mx.operator.CustomOp):
    """Gives `factor * data` and its number of calls. Its state counts 1 forwards and 10 backwards."""

    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def forward(self, is_train, req, in_data, out_data, aux):
        self.calls += 1
        self.assign(out_data[0], req[0], in_data[0].asnumpy() * self.factor)
        self.assign(out_data[1], req[1], self.calls)
        aux[0][:] += 1

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * self.factor)
        aux[0][:] += 10


@mx.operator.register("test_scale")
class ScaleProp(mx.operator.CustomOpProp):
    def __init__(self, factor):
        super().__init__()
        self.factor = float(factor)

    def list_outputs(self):
        return ["scaled", "calls"]

    def list_auxiliary_states(self):
        return ["count"]

    def infer_shape(self, in_shape):
        return in_shape, [in_shape[0], [1]], [[1]]

    def infer_type(self, in_type):
        return in_type, [in_type[0], np.int32], [np.float32]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Scale(self.factor)


class Difference(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] + is_train)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], in_data[0] - in_data[1])


@mx.operator.register("test_loss")
class LossProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def list_arguments(self):
        return ["data", "label"]

    def infer_shape(self, in_shape):
        return [in_shape[0], [in_shape[0][0]]], [in_shape[0]]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Difference()


def listed(arrays):
    return [x.asnumpy().tolist() for x in arrays]


def test_nd_runs_forward_and_backward_once_each_on_the_callers_state():
    x, count = nd.array([1, 2]), nd.zeros(1)
    x.attach_grad()
    with mx.autograd.record():
        scaled, calls = nd.Custom(x, count, factor=3, op_type="test_scale")
    scaled.backward()
    assert listed([scaled, calls, x.grad, count]) == [[3, 6], [1], [3, 3], [11]]


def test_a_symbol_has_the_props_names_shapes_and_dtypes():
    net = sym.Custom(data=sym.var("x"), factor=3, op_type="test_scale", name="s")
    assert (net.list_outputs(), net.list_auxiliary_states()) == (["s_scaled", "s_calls"], ["s_count"])
    assert net.infer_shape(x=(2, 3)) == ([(2, 3)], [(2, 3), (1,)], [(1,)])
    assert net.infer_type(x="float16") == ([np.float16], [np.float16, np.int32], [np.float32])


def test_an_executor_keeps_one_operator_and_one_state_for_each_node():
    inner = sym.Custom(sym.var("x") * 2, factor=3, op_type="test_scale")[0]
    executor = sym.Custom(inner + 1, factor=5, op_type="test_scale").simple_bind(mx.cpu(), x=(1,))
    executor.forward(x=nd.ones(1))
    executor.backward(executor.forward(is_train=True))
    assert listed(executor.outputs + executor.grad_arrays) == [[35], [2], [35 * 30]]
    assert listed(executor.aux_arrays) == [[12], [12]]


def test_a_custom_loss_infers_its_label_and_needs_no_head_gradient():
    net = sym.Custom(sym.var("x"), op_type="test_loss", name="loss")
    assert net.infer_shape_partial() == ([(), ()], [()], [])
    executor = net.simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True, x=nd.array([5, 7]), loss_label=nd.array([1, 2]))
    executor.backward()
    assert listed(executor.outputs + executor.grad_arrays) == [[6, 8], [4, 5], [0, 0]]


def test_a_custom_operator_runs_inside_a_loop():
    def body(x):
        return [], sym.Custom(x, sym.var("count"), factor=3, op_type="test_scale")[0]

    net = sym.contrib.while_loop(lambda x: x < 5, body, sym.var("x"), max_iterations=4)[1]
    executor = net.simple_bind(mx.cpu(), x=(1,))
    executor.forward(is_train=True, x=nd.ones(1))
    executor.backward(nd.ones(1))
    assert listed([executor.outputs[0], executor.grad_dict["x"]]) == [[9], [9]]


def test_the_functional_form_has_a_gradient_but_refuses_jit():
    def total(x):
        return mx.ops.custom(x, jnp.zeros(1), factor=3, op_type="test_scale")[0].sum()

    np.testing.assert_array_equal(jax.grad(total)(jnp.ones(2)), [3, 3])
    with pytest.raises(MXNetError, match="not under jit"):
        jax.jit(total)(jnp.ones(2))


def test_errors_name_the_operator():
    with pytest.raises(MXNetError, match="no custom operator 'nonesuch'"):
        sym.Custom(op_type="nonesuch")
    with pytest.raises(MXNetError, match="'test_scale' raised ValueError"):
        nd.Custom(nd.ones(1), nd.ones(1), factor="many", op_type="test_scale")
    with pytest.raises(MXNetError, match="takes the inputs data, label"):
        nd.Custom(nd.ones(1), op_type="test_loss")


def test_a_built_in_operator_lists_its_arguments():
    choices = "{'relu', 'sigmoid', 'softrelu', 'softsign', 'tanh'}, required"
    assert mx.operator.get_operator_arguments("Activation") == (
        2,
        ["data", "act_type"],
        ["NDArray-or-Symbol", choices],
    )


def register_sparse_triple(seen):
    class Triple(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            seen.append([in_data[0].stype, out_data[0].stype])
            self.assign(out_data[0], req[0], in_data[0] * 3)

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            seen.append([x[0].stype for x in (out_grad, in_data, out_data, in_grad)])
            self.assign(in_grad[0], req[0], in_data[0] * 5)

    @mx.operator.register("sparse_triple")
    class Description(mx.operator.CustomOpProp):
        def infer_storage_type(self, in_stype):
            return in_stype, ["csr"], []

        def infer_storage_type_backward(self, ograd_stype, in_stype, out_stype, igrad_stype, aux_stype):
            return ["default"], in_stype, out_stype, ["csr"], []

        def create_operator(self, ctx, shapes, dtypes):
            return Triple()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stype", ["csr", "default"])
@pytest.mark.parametrize("route", ["eager", "executor"])
def test_a_custom_operator_chooses_its_storage(route, stype):
    register_sparse_triple(seen := [])
    x = nd.eye(2).tostype(stype)
    x.attach_grad(stype=stype)
    if route == "eager":
        with mx.autograd.record():
            y = nd.Custom(x * 1, op_type="sparse_triple")
        y.backward()
    else:
        executor = sym.Custom(sym.var("x") * 1, op_type="sparse_triple").bind(mx.cpu(), [x], [x.grad])
        (y,) = executor.forward(True)
        executor.backward(nd.ones((2, 2)))
    assert seen == [[stype, "csr"], ["default", stype, "csr", "csr"]]
    assert y.data.asnumpy().tolist() == [3, 3] and x.grad.asnumpy().tolist() == [[5, 0], [0, 5]]


@pytest.mark.parametrize(("base", "name"), [("NumpyOp", "_native0"), ("NDArrayOp", "_ndarray0")])
def test_the_operators_before_custom_op_run_forward_and_backward(base, name):
    class Distance(getattr(mx.operator, base)):
        def list_arguments(self):
            return ["data", "label"]

        def infer_shape(self, in_shape):
            return [in_shape[0]] * 2, [in_shape[0]]

        def forward(self, in_data, out_data):
            assert isinstance(in_data[0], np.ndarray) == (base == "NumpyOp")
            out_data[0][:] = in_data[0] * 2

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = out_data[0] - in_data[1]

    with mx.name.NameManager():
        loss = Distance(need_top_grad=False)(data=sym.var("x"))
    assert loss.list_arguments() == ["x", f"{name}_label"]
    executor = loss.simple_bind(mx.cpu(), x=(2,))
    executor.forward(True, x=nd.array([1, 2]), **{f"{name}_label": nd.ones(2)})
    executor.backward()
    assert executor.outputs[0].asnumpy().tolist() == [2, 4]
    assert executor.grad_dict["x"].asnumpy().tolist() == [1, 3]
