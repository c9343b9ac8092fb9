import mxjax as mx
from mxjax import nd
from mxjax.gluon import contrib


def test_sparse_embedding_updates_only_the_rows_that_it_reads():
    layer = contrib.nn.SparseEmbedding(4, 1)
    layer.initialize(mx.init.One())
    trainer = mx.gluon.Trainer(layer.collect_params(), "sgd", {"learning_rate": 0.25})
    with mx.autograd.record():
        y = layer(nd.array([1, 3, 3]))
    y.backward()
    trainer.step(1)
    assert layer(nd.arange(4)).asnumpy().ravel().tolist() == [1, 0.75, 1, 0.5]
