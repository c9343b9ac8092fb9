import json
import threading

import pytest

import mxjax as mx


def test_numpy_arrays_cannot_be_switched_on():
    with pytest.raises(mx.MXNetError, match="NumPy arrays"):
        mx.util.set_np()
    with pytest.raises(mx.MXNetError, match="NumPy arrays"), mx.np_array():
        pass
    assert (mx.is_np_shape(), mx.is_np_array()) == (False, False)


def test_a_function_that_needs_numpy_arrays_raises_only_when_called():
    function = mx.use_np(lambda: None)
    with pytest.raises(mx.MXNetError, match="NumPy arrays"):
        function()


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
