import pytest

import mxjax as mx
from mxjax import nd


@pytest.fixture
def store():
    store = mx.kv.create()
    store.init(1, nd.ones(2))
    return store


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda store: store.init(1, nd.ones(2)), "already"),
        (lambda store: store.init("a", nd.ones(2)), "all integers or all strings"),
        (lambda store: store.push(2, nd.ones(2)), "not been initialised"),
        (lambda store: store.push(1, nd.ones(3)), r"shape \(2,\), not \(3,\)"),
        (lambda store: store.row_sparse_pull(1, nd.ones(2), row_ids=nd.ones(1)), "not default to default"),
        (lambda store: store.set_gradient_compression({"type": "2bit"}), "cannot compress"),
        (lambda store: store.save_optimizer_states("unused"), "set_optimizer first"),
        (lambda store: mx.kv.create("dist_async"), "no store of type"),
        (lambda store: mx.kv.create("device").set_gradient_compression({"type": "1bit"}), "must be '2bit'"),
    ],
)
def test_misuse_names_its_cause(store, misuse, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        misuse(store)


def test_the_stored_value_is_a_copy(store):
    value = nd.zeros(2)
    store.push(1, value)
    value += 1
    store.pull(1, value)
    assert value.asnumpy().tolist() == [0, 0]


def test_optimizer_states_return_from_a_file(store, tmp_path):
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
    store.push(1, nd.ones(2))
    store.save_optimizer_states(tmp_path / "states", dump_optimizer=True)
    store.set_optimizer(mx.optimizer.Adam())
    store.load_optimizer_states(tmp_path / "states")
    store.pushpull(1, out := nd.ones(2))
    assert out.asnumpy().tolist() == [-1.5, -1.5]
