"""Initializers that draw nothing, and the JSON of those that do."""


def initializers(mx):
    init, found = mx.init, []
    for each, name, shape in [
        (init.Bilinear(), "weight", (1, 1, 4, 3)),
        (init.Bilinear(), "weight", (1, 1, 5, 5)),
        (init.LSTMBias(2), "weight", (8,)),
        (init.Constant([1, 2]), "weight", (2, 2)),
        (init.Mixed(["a", ".*"], [init.One(), init.Constant(3)]), "b_weight", (1,)),
        (init.Load({"arg:a": mx.nd.ones(1)}), "a", (1,)),
        *((init.Constant(7), name, (1,)) for name in ("bias", "gamma", "beta", "min", "max")),
    ]:
        array = mx.nd.ones(shape) * 5
        each(init.InitDesc(name), array)
        found.append(array.asnumpy())
    every = init.Xavier(), init.MSRAPrelu(), init.Orthogonal(), init.FusedRNN(init.Normal(), 2, 1, "gru")
    return found, [each.dumps() for each in (*every, init.Constant(mx.nd.ones(2)), init.Zero())]


def bilinear(mx):
    array = mx.nd.zeros((1, 1, 3, 4))
    mx.init.Zero()(mx.init.InitDesc("x", {"__init__": mx.init.Bilinear().dumps()}), array)
    return array.asnumpy()


def fused_rnn(mx):
    flat = mx.nd.zeros(240)
    mx.init.FusedRNN(mx.init.One(), 2, 2, "lstm", True, 5.0)._init_weight(mx.init.InitDesc("x"), flat)
    return flat.asnumpy()


SCENARIOS = {each.__name__: each for each in (initializers, bilinear, fused_rnn)}
