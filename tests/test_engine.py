import mxjax as mx


def test_bulk_restores_the_size():
    with mx.engine.bulk(10):
        assert mx.engine.set_bulk_size(3) == 10
    assert mx.engine.set_bulk_size(0) == 0
