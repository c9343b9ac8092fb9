import copy

import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, gluon, nd

TWO = [mx.cpu(0), mx.cpu(1)]


def test_initialization_waits_for_the_shape():
    weight = gluon.Parameter("weight", shape=(2, 0), init="ones", allow_deferred_init=True)
    weight.initialize(ctx=TWO)
    with pytest.raises(gluon.DeferredInitializationError):
        weight.data()
    weight.shape = (0, 3)
    weight._finish_deferred_init()
    assert [(x.context, x.asnumpy().tolist()) for x in weight.list_data()] == [
        (c, [[1] * 3] * 2) for c in TWO
    ]
    with pytest.raises(AssertionError, match="incompatible"):
        weight.shape = (2, 4)


def test_a_value_set_before_the_first_pass_is_kept():
    dense = gluon.nn.Dense(1)
    dense.initialize()
    dense.weight.set_data(np.array([[1.0, 2.0]]))
    assert dense(nd.ones((1, 2))).asscalar() == 3


def test_misuse_names_the_parameter_and_the_cause():
    weight = gluon.Parameter("w", grad_req="null", shape=2)
    with pytest.raises(mx.MXNetError, match="'w' has not been initialized"):
        weight.data()
    weight.initialize()
    with pytest.raises(mx.MXNetError, match=r"not initialized on context cpu\(1\)"):
        weight.data(mx.cpu(1))
    with pytest.raises(mx.MXNetError, match="grad_req='null'"):
        weight.grad()
    with pytest.warns(UserWarning, match="already initialized"):
        weight.initialize()
    with pytest.raises(ValueError, match="shape is None"):
        gluon.Parameter("w").initialize()


def backward_of_double(weight):
    with autograd.record():
        loss = weight.data() * 2
    loss.backward()
    return weight.grad().asnumpy().tolist()


def test_gradients_add_up_until_they_are_zeroed():
    weight = gluon.Parameter("w", shape=1)
    weight.initialize()
    weight.grad_req = "add"
    assert [backward_of_double(weight), backward_of_double(weight)] == [[2], [4]]
    weight.zero_grad()
    assert backward_of_double(weight) == [2]


def test_a_cast_moved_or_copied_parameter_still_gets_gradients():
    weight = gluon.Parameter("w", shape=1, init="ones")
    weight.initialize()
    weight.cast("float16")
    assert backward_of_double(weight) == [2] and weight.grad().dtype == np.float16
    weight.reset_ctx(mx.cpu(1))
    twin = copy.deepcopy(weight)
    assert backward_of_double(twin) == [2] and twin.grad().context == mx.cpu(1)
    assert weight.grad().asscalar() == 0


def test_a_dict_shares_and_completes_parameters():
    first = gluon.ParameterDict("a_")
    weight = first.get("weight", shape=(0, 2))
    assert gluon.ParameterDict("a_", first).get("weight", shape=(3, 0), dtype="float32") is weight
    assert weight.shape == (3, 2)
    with pytest.raises(AssertionError, match="lr_mult"):
        first.get("weight", lr_mult=2)
    with pytest.raises(AssertionError, match="same name"):
        first.update({"a_weight": gluon.Parameter("a_weight")})


def test_a_constant_keeps_its_value_and_has_no_gradient():
    params = gluon.ParameterDict()
    constant = params.get_constant("c", [1, 2])
    params.initialize(mx.init.Zero())
    with pytest.warns(UserWarning, match="ignored"):
        params.setattr("grad_req", "write")
    assert (constant.data().asnumpy().tolist(), constant.grad_req) == ([1, 2], "null")
    with pytest.raises(AssertionError, match="another value"):
        params.get_constant("c", [1, 3])


def test_saving_takes_the_mean_over_contexts(tmp_path):
    params = gluon.ParameterDict()
    weight = params.get("w", shape=1)
    params.initialize(mx.init.One(), TWO)
    weight.data(TWO[1])[:] = 3
    params.save(tmp_path / "p")
    assert nd.load(tmp_path / "p")["w"].asscalar() == 2
