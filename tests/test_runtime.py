import mxjax as mx


def test_features_describe_mxjax():
    features = mx.runtime.Features()
    assert (features.is_enabled("dist_kvstore"), features.is_enabled("MKLDNN")) == (True, False)
