"""Sparse programs run without XLA, and a step costs what it touches."""

import numpy as np
import pytest
import scipy.sparse

import mxjax as mx
from mxjax import autograd, gluon, nd, sym
from mxjax._core.runtime.executable import Executable

MATRIX = scipy.sparse.random(24, 37, 0.2, "csr", "float32", np.random.RandomState(0))


@pytest.fixture(autouse=True)
def _auto():
    with mx.execution("auto"):
        yield


def test_a_module_trains_on_csr_batches_without_compiling(compilations):
    with compilations() as compiled:
        batches = mx.io.NDArrayIter(nd.array(MATRIX), np.ones(24), 6, last_batch_handle="discard")
        weight = sym.var("weight", shape=(37, 1), stype="row_sparse")
        scores = sym.dot(sym.var("data", stype="csr"), weight)
        module = mx.mod.Module(sym.LinearRegressionOutput(scores, name="softmax"))
        module.bind(batches.provide_data, batches.provide_label)
        module.init_params(mx.init.Zero())
        module.init_optimizer(mx.kv.create("local"), "sgd", {"learning_rate": 0.5})
        for batch in batches:
            module.prepare(batch, lambda batch: {"weight": batch.data[0].indices})
            module.forward_backward(batch)
            module.update()
        found = module.get_params()[0]["weight"].asnumpy()
    expected = np.zeros((37, 1))
    for rows in np.split(MATRIX.toarray(), 4):
        expected -= 0.5 * rows.T @ (rows @ expected - 1) / 6
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert compiled == []


def test_making_and_reading_sparse_arrays_compiles_nothing(compilations):
    with compilations() as compiled:
        matrix = nd.sparse.csr_matrix((MATRIX.data, MATRIX.indices, MATRIX.indptr), MATRIX.shape)
        part = matrix[3:9].astype("float64").asscipy()
        rows = matrix.tostype("default").tostype("row_sparse").retain(nd.array([5, 3, 5]))
    np.testing.assert_array_equal(part.toarray(), MATRIX[3:9].toarray())
    np.testing.assert_array_equal(rows.data.asnumpy(), MATRIX[[3, 5]].toarray())
    assert compiled == []


def test_a_hot_table_is_still_updated_in_place(monkeypatch):
    monkeypatch.setattr(Executable, "compile_time", 0.0)
    table = gluon.nn.Embedding(5000, 64, sparse_grad=True)
    table.initialize(mx.init.Zero())
    table.hybridize()
    trainer, addresses = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1}), []
    for _ in range(4):
        with autograd.record():
            output = table(nd.arange(4000))
        output.backward()
        trainer.step(1)
        addresses.append(np.asarray(table.weight.data().handle.borrow()).ctypes.data)
    assert len(set(addresses)) == 1
    assert table.weight.data()[3999:4001, 0].asnumpy().tolist() == [-4, 0]
