import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mxjax as mx


def modes():
    return mx.is_np_shape(), mx.is_np_array()


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture(autouse=True)
def _classic_afterwards():
    yield
    mx.util.reset_np()


def test_numpy_mode_belongs_to_one_thread():
    mx.util.set_np()
    assert (modes(), in_thread(modes)) == ((True, True), (False, False))
    mx.util.reset_np()
    in_thread(mx.util.set_np)
    assert modes() == (False, False)


def test_numpy_shapes_can_be_switched_on_for_all_threads():
    assert mx.set_np_shape(2) is False
    assert in_thread(lambda: mx.nd.zeros((0, 2)).shape) == (0, 2)
    assert mx.set_np_shape(False) is True
    assert in_thread(modes) == (False, False)


def test_numpy_arrays_need_numpy_shapes():
    with pytest.raises(ValueError, match="need NumPy shapes"):
        mx.util.set_np(shape=False)
    mx.util.set_np()
    for switch in (lambda: mx.set_np_shape(False), mx.np_shape(False).__enter__):
        with pytest.raises(ValueError, match="reset_np"):
            switch()
    assert modes() == (True, True)


def test_a_decorated_class_runs_its_own_and_its_inherited_members_in_numpy_mode():
    class Base:
        seen = property(lambda self: modes())

        def method(self):
            return modes()

    @mx.use_np
    class Derived(Base):
        static = staticmethod(modes)

    assert [Derived().seen, Derived().method(), Derived().static()] == [(True, True)] * 3
    assert [Base().method(), mx.use_np_array(modes)()] == [(False, False), (False, True)]


def test_the_shape_mode_nests_and_belongs_to_one_thread():
    seen = []
    with mx.np_shape():
        thread = threading.Thread(target=lambda: seen.append(mx.is_np_shape()))
        thread.start()
        thread.join()
        seen += [mx.set_np_shape(False), mx.is_np_shape(), mx.use_np_shape(mx.is_np_shape)()]
    assert [*seen, mx.is_np_shape()] == [False, True, False, True, False]


def test_numpy_shapes_allow_empty_and_scalar_arrays():
    vector = mx.nd.ones(2)
    with mx.np_shape():
        made = [mx.nd.zeros((0, 3)), vector[0], vector.tile(0), vector.sum(), mx.nd.random.uniform()]
    assert [x.shape for x in made] == [(0, 3), (), (0,), (1,), (1,)]
    assert vector[0].shape == (1,)
    with pytest.raises(mx.MXNetError, match="positive"):
        vector.tile(0)


def test_inference_spells_unknown_lengths_by_the_mode():
    symbol = mx.sym.sin(mx.sym.var("x"))
    with mx.np_shape():
        found = [symbol.infer_shape_partial(**given)[1] for given in ({}, {"x": ()}, {"x": (-1, 0)})]
    assert found == [[None], [()], [(-1, 0)]]
    assert symbol.infer_shape_partial(x=(-1, 0))[1] == [(0, 0)]


def test_an_executor_keeps_the_mode_that_it_was_bound_in():
    with mx.np_shape():
        joined = mx.sym.concat(mx.sym.zeros((0, 2)), mx.sym.ones((1, 2)), dim=0)
        executor = joined.bind(mx.cpu(), {})
    assert executor.forward()[0].asnumpy().tolist() == [[1, 1]]


def test_a_saved_variable_keeps_its_unknown_lengths_in_the_other_mode():
    text = mx.sym.var("x", shape=(0, 10)).tojson()
    with mx.np_shape():
        symbol = mx.sym.load_json(text)
        assert symbol.infer_shape_partial()[0] == [(-1, 10)]
        text = symbol.tojson()
    assert json.loads(text)["attrs"]["is_np_shape"] == ["int", 1]
    assert mx.sym.load_json(text).infer_shape_partial()[0] == [(0, 10)]


def test_a_layer_defers_its_shapes_with_numpy_shapes_too():
    with mx.np_shape():
        layer = mx.gluon.nn.Dense(2)
        layer.initialize("ones")
        assert layer(mx.nd.ones((1, 3))).asnumpy().tolist() == [[3, 3]]
