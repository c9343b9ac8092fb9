"""The cells and the sentence iterator of `mx.rnn`."""

import random

import numpy as np

from tests.compat.scenario import named_array


def flat(nested):
    return [x for part in nested for x in flat(part)] if isinstance(nested, list) else [nested]


def nesting(nested):
    return list(map(nesting, nested)) if isinstance(nested, list) else "symbol"


def stack(r, *cells):
    result = r.SequentialRNNCell()
    for cell in cells:
        result.add(cell)
    return result


def unrolled(build, shape=(2, 3, 2), named=False, **options):
    def scenario(mx):
        cell = build(mx.rnn)
        result = list(cell.unroll(3, mx.sym.var("x"), **options))
        graph = mx.sym.Group(flat(result))
        shapes = dict(zip(graph.list_arguments(), graph.infer_shape(x=shape)[0]))
        args = {name: named_array(mx, name, shape) for name, shape in shapes.items()}
        unpacked = cell.unpack_weights(args)
        return {
            "nesting": nesting(result),
            "names": named and graph.list_outputs(),
            "shapes": shapes,
            "info": cell.state_info,
            "inits": {name: graph.attr_dict().get(name, {}).get("__init__") for name in shapes},
            "unpacked": {name: (x.shape, str(x.asnumpy().flat[0])) for name, x in sorted(unpacked.items())},
            "result": graph.bind(mx.cpu(), cell.pack_weights(unpacked)).forward(),
        }

    return scenario


def first_states(mx):
    cell = stack(mx.rnn, mx.rnn.LSTMCell(2), mx.rnn.GRUCell(3))
    variables = cell.begin_state(func=mx.sym.var, shape=(5, 5))
    return [(x.name, x.attr("__shape__").replace("[", "(").replace("]", ")")) for x in variables]


def batches(**options):
    def scenario(mx):
        random.seed(0)
        np.random.seed(0)
        sentences = [[1, 2], [3, 4, 5], [6], [7, 8], [1, 2, 3], [4] * 5, [9, 9], [2, 1]]
        source = mx.rnn.BucketSentenceIter(sentences, 2, **options)
        seen = [source.buckets, source.default_bucket_key, repr(source.provide_data + source.provide_label)]
        for _ in range(2):
            seen += [
                (b.bucket_key, b.data, b.label, str(b.data[0].dtype), repr(b.provide_label)) for b in source
            ]
            source.reset()
        return seen

    return scenario


SCENARIOS = {
    "elman": unrolled(lambda r: r.RNNCell(2, "relu"), named=True),
    "stack": unrolled(
        lambda r: stack(r, r.LSTMCell(2, forget_bias=2.0), r.DropoutCell(0.5), r.ResidualCell(r.GRUCell(2))),
        named=True,
    ),
    "zoneout": unrolled(lambda r: r.ZoneoutCell(r.GRUCell(2), 0.5, 0.5), merge_outputs=True),
    "both_ways": unrolled(lambda r: r.BidirectionalCell(r.LSTMCell(2), r.GRUCell(2)), named=True),
    "fused_lstm": unrolled(
        lambda r: r.FusedRNNCell(2, 2, get_next_state=True), (3, 2, 2), True, layout="TNC"
    ),
    "fused_gru": unrolled(lambda r: r.FusedRNNCell(2, 2, "gru", True), merge_outputs=False),
    "fused_both_ways": unrolled(
        lambda r: r.BidirectionalCell(r.FusedRNNCell(2, mode="rnn_tanh"), r.FusedRNNCell(2, mode="gru"))
    ),
    "unfused": unrolled(lambda r: r.FusedRNNCell(2, 2, "rnn_tanh", True, 0.5).unfuse(), named=True),
    "conv_lstm": unrolled(
        lambda r: r.ConvLSTMCell((2, 1, 3, 3), 1, i2h_stride=(2, 2)), (2, 3, 1, 3, 3), True
    ),
    "conv_gru": unrolled(lambda r: r.ConvGRUCell((1, 1, 2, 2), 1), (1, 3, 1, 2, 2)),
    "first_states": first_states,
    "default_buckets": batches(),
    "given_buckets": batches(buckets=[9, 2, 4, 12], layout="TN", dtype="int32", invalid_label=0),
    "encoded": lambda mx: [
        mx.rnn.encode_sentences([["a", "b"], ["b", "c"]], invalid_label=1),
        mx.rnn.encode_sentences([["a", "b"]], {"a": 1}, unknown_token="?"),
    ],
}
