"""Gluon's recurrent cells and layers, and the contrib layers."""

from tests.compat.scenario import fill, named_array


def ready(mx, block, run):
    """Give the block its values, after a first run from which it learns its shapes."""
    block.initialize(mx.init.Zero())
    run()
    fill(mx, block)
    return {
        "repr": repr(block),
        "names": {name: p.shape for name, p in block.collect_params().items()},
        "paths": list(block._collect_params_with_prefix()),
    }


def stack(r, *cells, kind="HybridSequentialRNNCell"):
    result = getattr(r, kind)()
    for cell in cells:
        result.add(cell)
    return result


def unrolled(build, shape=(2, 3, 2), lengths=None, **options):
    def scenario(mx):
        cell, x = build(mx.gluon.rnn, mx.gluon.contrib.rnn), named_array(mx, "x", shape)
        valid = lengths and mx.nd.array(lengths)
        seen = ready(mx, cell, lambda: cell.unroll(3, x, valid_length=valid, **options))
        seen["info"] = cell.state_info(2)
        seen["result"] = cell.unroll(3, x, valid_length=valid, **options)
        return seen

    return scenario


def called(build, shape, states=False):
    def scenario(mx):
        layer, inputs = build(mx.gluon), [named_array(mx, "x", shape)]
        if states:
            inputs.append([named_array(mx, str(i), x.shape) for i, x in enumerate(layer.begin_state(2))])
        seen = ready(mx, layer, lambda: layer(*inputs))
        return {**seen, "result": layer(*inputs)}

    return scenario


def traced_network(mx):
    """Shapes are left to inference, inside a hybridized parent."""

    class Net(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            with self.name_scope():
                self.layer = mx.gluon.rnn.LSTM(2, bidirectional=True, layout="NTC")
                self.cell = mx.gluon.rnn.BidirectionalCell(mx.gluon.rnn.GRUCell(2), mx.gluon.rnn.LSTMCell(2))

        def hybrid_forward(self, F, x, lengths):
            return self.cell.unroll(3, self.layer(x), merge_outputs=True, valid_length=lengths)[0]

    net, x, lengths = Net(), named_array(mx, "x", (2, 3, 2)), mx.nd.array([3, 2])
    net.hybridize()
    seen = ready(mx, net, lambda: net(x, lengths))
    with mx.autograd.record():
        y = net(x, lengths)
    y.backward()
    return {**seen, "result": y, "gradient": net.layer.r0_i2h_weight.grad()}


def symbol_names(mx):
    r, c, steps = mx.gluon.rnn, mx.gluon.contrib.rnn, [mx.sym.var("a"), mx.sym.var("b")]
    cells = [r.RNNCell(2), r.LSTMCell(2), r.GRUCell(2), c.LSTMPCell(3, 2)]
    cells.append(r.BidirectionalCell(r.GRUCell(2), r.LSTMCell(2), "both_"))
    graphs = [mx.sym.Group(cell.unroll(2, steps)[0]) for cell in cells]
    return [(g.list_outputs(), g.list_arguments(), g.infer_shape(a=(4, 3), b=(4, 3))[:2]) for g in graphs]


def looped(mx):
    cell, x = mx.gluon.rnn.GRUCell(2, input_size=2), named_array(mx, "x", (2, 3, 2))
    ready(mx, cell, lambda: None)
    unroll = mx.gluon.contrib.rnn.rnn_cell.dynamic_unroll
    return unroll(cell, x, cell.begin_state(2), layout="NTC", valid_length=mx.nd.array([1, 3]))


def shuffled(mx):
    nn, x = mx.gluon.contrib.nn, mx.nd.arange(48)
    layers = [nn.PixelShuffle1D(3), nn.PixelShuffle2D((2, 3)), nn.PixelShuffle3D((2, 3, 2))]
    shapes = [(2, 6, 4), (1, 12, 2, 2), (1, 24, 2, 1, 1)]
    return [(repr(layer), layer(x.reshape(shape))) for layer, shape in zip(layers, shapes)]


def concurrent(g):
    result = g.contrib.nn.Concurrent(1)
    result.add(g.contrib.nn.Identity(), g.contrib.nn.SyncBatchNorm(num_devices=1, epsilon=0.1))
    return result


SCENARIOS = {
    "elman": unrolled(lambda r, c: r.RNNCell(2, "relu"), (3, 2, 2), layout="TNC", merge_outputs=True),
    "lstm": unrolled(lambda r, c: r.LSTMCell(2, activation="softsign", recurrent_activation="tanh")),
    "gru_with_lengths": unrolled(lambda r, c: r.GRUCell(2), lengths=[1, 3]),
    "projected": unrolled(lambda r, c: c.LSTMPCell(3, 2), lengths=[2, 3], merge_outputs=False),
    "stack": unrolled(
        lambda r, c: stack(
            r, r.ZoneoutCell(r.LSTMCell(2), 0.5, 0.5), r.ResidualCell(r.GRUCell(2)), r.DropoutCell(0.5)
        ),
        lengths=[2, 1],
        merge_outputs=False,
    ),
    "plain_stack": unrolled(
        lambda r, c: stack(r, r.DropoutCell(0.5), r.GRUCell(2), kind="SequentialRNNCell")
    ),
    "both_ways": unrolled(lambda r, c: r.BidirectionalCell(r.LSTMCell(2), r.GRUCell(2))),
    "both_ways_with_lengths": unrolled(
        lambda r, c: r.BidirectionalCell(r.LSTMCell(2), r.GRUCell(2)), (3, 2, 2), [2, 3], layout="TNC"
    ),
    "variational": unrolled(lambda r, c: c.VariationalDropoutCell(r.GRUCell(2), 0.5, 0, 0.5)),
    "unfused": unrolled(lambda r, c: r.GRU(2, 2, dropout=0.5, bidirectional=True)._unfuse()),
    "conv_lstm": unrolled(lambda r, c: c.Conv1DLSTMCell((1, 4), 2, 2, 3, h2h_dilate=2), (2, 3, 1, 4)),
    "conv_gru": unrolled(lambda r, c: c.Conv2DGRUCell((1, 2, 2), 1, (2, 3), 1, (0, 1)), (2, 3, 1, 2, 2)),
    "rnn_layer": called(lambda g: g.rnn.RNN(2, 2, "tanh", "NTC", 0.5), (2, 3, 2)),
    "gru_layer": called(lambda g: g.rnn.GRU(2, bidirectional=True), (3, 2, 2), states=True),
    "lstm_layer": called(lambda g: g.rnn.LSTM(3, 2, projection_size=2, input_size=2), (3, 2, 2), states=True),
    "traced_network": traced_network,
    "symbol_names": symbol_names,
    "looped": looped,
    "shuffled": shuffled,
    "concurrent": called(concurrent, (2, 2, 2)),
    "deformable": called(
        lambda g: g.contrib.cnn.DeformableConvolution(2, 2, padding=1, activation="relu"), (1, 2, 2, 2)
    ),
    "modulated": lambda mx: {
        **called(lambda g: g.contrib.cnn.ModulatedDeformableConvolution(2, 2, use_bias=False), (1, 2, 3, 3))(
            mx
        ),
        "repr": None,  # MXNet prints an empty block
    },
}
