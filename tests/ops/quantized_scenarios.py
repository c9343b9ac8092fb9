"""Quantized and fused nodes, each as a function from `mx` to a symbol and its inputs.

Integers are small, and fused weights lie on even levels: without VNNI, oneDNN saturates sums of two
products at 16 bits, and drops the last bit of a weight that meets int8 data.
"""

import json

import numpy as np

NEEDS_ONEDNN = True
CALIBRATED = {"min_calib_range": -1.5, "max_calib_range": 2}
OUTPUTS = {"int32": {}, "8 bits": CALIBRATED, "float": {"enable_float_output": True}}
WINDOW = {"kernel": (2, 2), "num_filter": 3, "pad": (1, 0)}
GRAPHS = {}


def levels(dtype, *shape, top=60, step=1):
    random = np.random.RandomState(sum(shape) + top)
    return (random.randint(-top // step * (dtype == "int8"), top // step, shape) * step).astype(dtype)


def reals(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.RandomState(sum(shape) + seed).uniform(low, high, shape).astype("float32")


def ends(*values):
    return [np.float32([value]) for value in values]


def span(dtype, top=2):
    return ends(-top * (dtype == "int8"), top)


def filters(*shape):
    """Float weights whose levels are even. Each filter's largest is last, and meets only small data."""
    weight = levels("int8", *shape, step=2).reshape(shape[0], -1) / np.float32(127.5)
    weight[:, -1] = 1
    return weight.reshape(shape)


def image(dtype):
    data = levels(dtype, 2, 2, 3, 3)
    data[:, -1] = 0
    return data


def add(name, op, inputs, attrs, body=None, outputs=3):
    def build(mx):
        names = [f"x{i}" for i in range(len(inputs))]
        node = {"op": op, "name": "node", "inputs": [[i, 0, 0] for i in range(len(inputs))]}
        node["attrs"] = {key: str(value) for key, value in attrs.items()}
        if body:
            node["subgraphs"] = [json.loads(body(mx.sym).tojson())]
        graph = {
            "nodes": [*({"op": "null", "name": x, "inputs": []} for x in names), node],
            "arg_nodes": list(range(len(inputs))),
            "heads": [[len(inputs), i, 0] for i in range(1 if "enable_float_output" in attrs else outputs)],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        return mx.sym.load_json(json.dumps(graph)), dict(zip(names, inputs))

    build.op = op
    GRAPHS[name] = build


def conv_body(norm=None, act=None, with_sum=False, last=None, **window):
    def body(sym):
        x = sym.Convolution(sym.var("data"), **{**WINDOW, **window})
        x = x if norm is None else sym.BatchNorm(x, fix_gamma=norm == "fixed")
        x = sym.clip(x, 0, 2) if act == "clip" else sym.Activation(x, act_type=act) if act else x
        x = x + sym.var("sum") if with_sum else x
        return sym.Activation(x, act_type=last) if last else x

    return body


def dense_body(act=None, **attrs):
    def body(sym):
        x = sym.FullyConnected(sym.var("data"), num_hidden=3, **attrs)
        return sym.Activation(x, act_type=act) if act else x

    return body


STATISTICS = [np.float32([1.5, 0.5, 2]), reals(3), reals(3, seed=1) / 4, reals(3, low=0.5, high=2)]
CONV, DENSE = "_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"

for kind in ("int8", "uint8"):
    ranged = [levels(kind, 2, 3, 3, 4), *span(kind)]
    add(f"flatten {kind}", "_contrib_quantized_flatten", ranged, {})
    for pool in ("max", "avg"):
        window = {"kernel": (2, 2), "stride": (2, 1), "pad": (1, 0), "pool_type": pool}
        add(f"{pool} pooling {kind}", "_contrib_quantized_pooling", ranged, window)
    add(
        f"batch norm {kind}",
        "_contrib_quantized_batch_norm",
        [ranged[0], *STATISTICS, *span(kind)],
        CALIBRATED,
    )
    stored = [
        levels(kind, 2, 5),
        levels("int8", 3, 5, step=2),
        levels("int8", 3),
        *span(kind),
        *ends(-1, 1, -0.3, 0.3),
    ]
    add(f"dense {kind}", "_contrib_quantized_fully_connected", stored, {"num_hidden": 3})
    for other in ("int8", "uint8"):
        pair = [levels(kind, 2, 3), levels(other, 2, 3, top=100), *span(kind), *span(other, 3)]
        add(f"concat {kind} {other}", "_contrib_quantized_concat", pair, {"num_args": 2})
        add(f"add {kind} {other}", "_contrib_quantized_elemwise_add", pair, CALIBRATED)
        arrays = [image(kind), filters(3, 2, 2, 2), reals(3), levels(other, 2, 3, 4, 2, top=120)]
        for last in (None, "relu"):
            flags = {"quantized": True, "with_sum": True, "with_postsum_act": bool(last), **CALIBRATED}
            body = conv_body(with_sum=True, last=last)
            add(
                f"conv {kind} plus {other}, {last}",
                CONV,
                [*arrays, *span(kind), *span(other, 1)],
                flags,
                body,
            )
    for act in (None, "relu", "clip"):
        flags = {"quantized": True, "with_bn": True, "with_act": bool(act), **CALIBRATED}
        inputs = [*arrays[:3], *STATISTICS, *span(kind)]
        add(
            f"conv {kind} with norm, {act}",
            CONV,
            inputs,
            flags,
            conv_body("fixed" if act == "clip" else "free", act),
        )
    old = {"quantized": True, "with_relu": True, **CALIBRATED}
    add(f"conv {kind} of 1.4", CONV, [*arrays[:3], *span(kind)], old, conv_body(act="relu"))
    old = {"quantized": True, "with_sum": True, "with_postsum_relu": True, **CALIBRATED}
    body = conv_body(with_sum=True, last="relu")
    add(f"conv {kind} of 1.4 with sum", CONV, [*arrays, *span(kind), *span("uint8", 1)], old, body)
    add(f"conv {kind} to int32", CONV, [*arrays[:3], *span(kind)], {"quantized": True}, conv_body())
    for form, attrs in OUTPUTS.items():
        for act in (None, "relu", "sigmoid", "tanh")[: 2 if form == "int32" else 4]:
            flags = {"quantized": True, "with_eltwise": bool(act), **attrs}
            add(f"fused dense {kind} to {form}, {act}", DENSE, stored, flags, dense_body(act))
    inputs = [image(kind).reshape(2, 18), filters(3, 18) * np.float32([[1], [0.5], [0.25]]), *span(kind)]
    flags = {"quantized": True, "channel_wise_quantize": True, **CALIBRATED}
    add(f"fused dense {kind} by channel", DENSE, inputs, flags, dense_body(no_bias=True))

signed = [levels("int8", 2, 3), levels("int8", 2, 3, top=50), *ends(-2, 2, -3, 1)]
add("relu", "_contrib_quantized_act", [signed[0], *ends(-1, 2)], {"act_type": "relu"})
add("add to int32", "_contrib_quantized_elemwise_add", signed, {})
inputs = [
    levels("uint8", 2, 2, 3, 3),
    levels("int8", 3, 2, 2, 2),
    levels("int8", 3),
    *ends(0, 2, -1, 1, -3, 3),
]
add("plain conv", "_contrib_quantized_conv", inputs, WINDOW)
inputs = [np.float32([[2, 0], [9, 1]]), levels("int8", 3, 4), *ends(-1, 2)]
add("embedding", "_contrib_quantized_embedding", inputs, {"input_dim": 3, "output_dim": 4})
add("asymmetric", "_contrib_quantize_asym", [reals(2, 3, 4)], {})
add("asymmetric, calibrated", "_contrib_quantize_asym", [reals(2, 3, 4, low=-2, high=3)], CALIBRATED)
counts, edges = np.histogram(np.random.RandomState(0).laplace(size=3000), 101, (-9, 9))
add(
    "entropy",
    "_contrib_calibrate_entropy",
    [np.float32(counts), np.float32(edges)],
    {"num_quantized_bins": 15},
    outputs=2,
)


def scores(sym):
    return sym.contrib.interleaved_matmul_selfatt_qk(sym.var("qkv"), heads=2)


def mixture(sym):
    return sym.contrib.interleaved_matmul_selfatt_valatt(sym.var("qkv"), sym.var("attention"), heads=2)


for form, attrs in OUTPUTS.items():
    add(f"mul to {form}", "_contrib_quantized_elemwise_mul", signed, attrs)
    flags, projections = {"quantized": True, "heads": 2, **attrs}, levels("int8", 3, 2, 12)
    # MXNet leaves the range of int32 scores unset.
    add(
        f"scores to {form}",
        "_sg_mkldnn_selfatt_qk",
        [projections, *span("int8")],
        flags,
        scores,
        3 if attrs else 1,
    )
    inputs = [projections, levels("uint8", 4, 3, 3), *span("int8"), *span("uint8", 1)]
    add(f"attention to {form}", "_sg_mkldnn_selfatt_valatt", inputs, flags, mixture)

flags = {"with_bn": True, "with_sum": True, "with_postsum_act": True}
inputs = [reals(2, 2, 3, 3), reals(3, 2, 2, 2), reals(3), *STATISTICS, reals(2, 3, 4, 2)]
add("float conv", CONV, inputs, flags, conv_body("free", with_sum=True, last="relu"), outputs=1)
add(
    "float dense",
    DENSE,
    [reals(2, 5), reals(3, 5), reals(3)],
    {"with_eltwise": True},
    dense_body("tanh"),
    outputs=1,
)
add(
    "cached",
    "_CachedOp",
    [reals(2, 2, 3, 3), reals(3, 2, 2, 2), reals(3), *STATISTICS],
    {},
    conv_body("free", "tanh"),
    outputs=1,
)
for layers, directions in ((1, 1), (2, 1), (1, 2)):
    count = directions * 8 * 7 + (layers - 1) * 8 * 6
    states = [reals(layers * directions, 2, 2, seed=seed) / 2 for seed in range(2)]
    inputs = [levels("uint8", 3, 2, 3, top=100), reals(count) / 2, *states, *ends(50, 50)]
    attrs = {"mode": "lstm", "state_size": 2, "num_layers": layers, "bidirectional": directions == 2}
    add(f"lstm {layers} by {directions}", "_contrib_quantized_rnn", inputs, attrs, outputs=1)

CACHED = GRAPHS.pop("cached")
"""MXNet cannot read such a node from a file."""


def bound(mx, build):
    symbol, inputs = build(mx)
    arrays = {name: mx.nd.array(x, dtype=x.dtype) for name, x in inputs.items()}
    states = [arrays.pop(name) for name in symbol.list_auxiliary_states()]
    return symbol.bind(mx.cpu(), arrays, aux_states=states, grad_req="null")


def scenario(build):
    def run(mx):
        executor = bound(mx, build)
        return {"states": list(executor.aux_dict), "outputs": executor.forward()}

    return run


SCENARIOS = {name: scenario(build) for name, build in GRAPHS.items()}
