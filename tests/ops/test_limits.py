"""A damaged symbol file may ask for an absurd count or size. Inference refuses it before it allocates."""

import json
import re

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd, ops, sym
from mxjax._core.eager import indexing

HUGE = 2**31 - 1
IMAGE = (1, 1, 4, 4)
REGIONS = dict(spatial_scale=1, output_dim=1, group_size=1, pooled_size=1, no_trans=True)


def inferred(op, shapes, attrs):
    nodes = [
        dict(op="null", name=f"x{i}", inputs=[], attrs={"__shape__": str(x)}) for i, x in enumerate(shapes)
    ]
    inputs, texts = [[i, 0, 0] for i in range(len(shapes))], {key: str(x) for key, x in attrs.items()}
    graph = dict(
        nodes=[*nodes, dict(op=op, name="y", inputs=inputs, attrs=texts)],
        arg_nodes=list(range(len(shapes))),
        heads=[[len(shapes), 0, 0]],
        attrs={"mxnet_version": ["int", 10901]},
    )
    return sym.load_json(json.dumps(graph)).infer_shape()[1]


@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        ("SliceChannel", [IMAGE], dict(num_outputs=HUGE)),
        ("_split_v2", [IMAGE], dict(indices=(), sections=HUGE)),
        ("multi_sum_sq", [IMAGE], dict(num_arrays=HUGE)),
        ("multi_sgd_update", [IMAGE] * 2, dict(lrs=(1,), wds=(0,), num_weights=HUGE)),
        ("_image_resize", [IMAGE], dict(size=HUGE)),
        ("_histogram", [IMAGE], dict(bin_cnt=HUGE, range=(0, 1))),
        ("_contrib_BilinearResize2D", [IMAGE], dict(scale_height=1e9, scale_width=1)),
        ("_contrib_AdaptiveAvgPooling2D", [IMAGE], dict(output_size=HUGE)),
        ("_contrib_AdaptiveAvgPooling2D", [(1, 1, 2**30, 4)], dict(output_size=3)),
        (
            "_contrib_DeformableConvolution",
            [(1, 1, 2**30, 1), (1, 2, 2**30, 1), (1, 1, 1, 1)],
            dict(kernel=(1, 1), num_filter=1, no_bias=True),
        ),
        ("GridGenerator", [(1, 6)], dict(transform_type="affine", target_shape=(HUGE, 1))),
        ("Correlation", [IMAGE] * 2, dict(max_displacement=50_000, pad_size=50_000)),
        ("_contrib_RROIAlign", [IMAGE, (1, 6)], dict(pooled_size=(50_000, 50_000), spatial_scale=1)),
        ("_contrib_DeformablePSROIPooling", [IMAGE, (1, 5)], REGIONS | dict(pooled_size=HUGE)),
        ("_contrib_DeformablePSROIPooling", [IMAGE, (1, 5)], REGIONS | dict(sample_per_part=HUGE)),
    ],
)
def test_an_absurd_attribute_or_shape_is_refused(op, shapes, attrs):
    with pytest.raises(MXNetError, match="over the limit"):
        inferred(op, shapes, attrs)


def test_a_vast_result_is_inferred_without_being_made():
    assert inferred("_linspace", [], dict(start=0, stop=1, num=HUGE)) == [(HUGE,)]
    assert inferred("_linalg_maketrian", [(3,)], dict(offset=10**6)) == [(10**6 + 2,) * 2]
    padded = dict(kernel=(2, 2), pad=(50_000, 50_000), pool_type="avg")
    assert inferred("Pooling", [IMAGE], padded) == [(1, 1, 100_003, 100_003)]


def test_composing_refuses_an_absurd_count_too():
    with pytest.raises(MXNetError, match="over the limit"):
        sym.concat(sym.var("x"), num_args=HUGE)


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda: ops.arange(start=2**31), "2**31 - 1"),
        (lambda: ops.linspace(start=0, stop=1, num=2**31), "2**31 - 1"),
        (lambda: mx.np.arange(2**31), "2**31 - 1"),
        (lambda: indexing.is_contiguous(np.array([2**31]), (2**31 + 1,)), "2**31 - 1"),
        (lambda: mx.np.logspace(0, 1, 2**22 + 1), "4,194,304"),
        (lambda: mx.np.hanning(2**22 + 1), "4,194,304"),
        (lambda: nd.sparse.zeros("csr", (1, 2**31 - 1)), "2,147,483,646"),
        (lambda: nd.sparse.zeros("row_sparse", (2**24, 2**10)).asnumpy(), "16 GiB"),
        (lambda: ops.take(nd.ones((1, 2**16)).tostype("csr").asjax(), np.zeros(2**14, "int32")), "2**30 - 1"),
        (
            lambda: ops.sample_unique_zipfian(range_max=2**22, shape=(1, 2**17 + 1), key=jax.random.key(0)),
            "131,072",
        ),
        (lambda: nd.sample_multinomial(nd.ones(300), dtype="uint8"), "256"),
        (lambda: nd.random.randint(2**60 + 1, 2**60 + 2, dtype="int64"), "2**53"),
    ],
)
def test_a_refusal_names_the_limit(call, limit):
    with pytest.raises(MXNetError, match=f"limit (of|is) {re.escape(limit)}"):
        call()
