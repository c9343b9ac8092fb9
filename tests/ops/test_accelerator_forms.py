"""The forms that GPUs and TPUs get, run on the CPU beside the definitions."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import PartitionSpec
from numpy.testing import assert_allclose, assert_array_equal

from mxjax import ops
from mxjax._core.kernels import batches
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.softfloat import rounded_quotient
from mxjax._core.scopes import accelerator_forms

random = np.random.RandomState(0)


def boxes(*shape, size=20):
    """Crowded, and on whole pixels, so that overlaps often tie with a threshold."""
    corner = random.randint(-2, size, (*shape, 2))
    return np.float32(np.concatenate([corner, corner + random.randint(0, size, (*shape, 2))], -1))


def levels(*shape, count=8):
    return np.float32(random.randint(0, count, shape) / count)


def beside(*columns):
    return np.concatenate(columns, -1, dtype="float32")


ANCHORS = boxes(1, 70) / 40
MAPS = np.where(levels(2, 4, 18, 21) == 0, np.nan, levels(2, 4, 18, 21, count=40))
ROIS = beside(random.randint(-1, 3, (130, 1)), boxes(130))
ROTATED = beside(ROIS[:6, :3], random.uniform(1, 15, (6, 3)))
SMOOTH = np.nan_to_num(MAPS)

CALLS = {
    "box_nms": (
        functools.partial(ops.box_nms, id_index=0, overlap_thresh=0.25),
        beside(2 * levels(2, 100, 1, count=2), levels(2, 100, 1), boxes(2, 100)),
    ),
    "matching": (functools.partial(ops.bipartite_matching, threshold=0.7), levels(2, 9, 7)),
    "target": (
        lambda *x: ops.multi_box_target(ANCHORS, *x, negative_mining_ratio=2),
        beside(np.float32([[[0], [1], [2], [-1]]] * 2), boxes(2, 4) / 40),
        levels(2, 3, 70),
    ),
    "detection": (
        lambda *x: ops.multi_box_detection(*x, ANCHORS, threshold=0.3),
        levels(2, 3, 70),
        0 * levels(2, 280),
    ),
    "proposal": (
        functools.partial(ops.multi_proposal, scales=(2,), rpn_post_nms_top_n=20, threshold=0.5),
        levels(2, 6, 5, 6),
        levels(2, 12, 5, 6) / 4,
        np.float32([[80, 96, 1], [64, 70, 1]]),
    ),
    "pooling": (functools.partial(ops.roi_pooling, pooled_size=(1, 3), spatial_scale=1), MAPS, ROIS),
    "align": (functools.partial(ops.roi_align, pooled_size=(2, 2), spatial_scale=1), SMOOTH, ROIS),
    "psroi": (
        functools.partial(ops.psroi_pooling, pooled_size=2, output_dim=1, spatial_scale=1),
        SMOOTH,
        ROIS,
    ),
    "rotated": (functools.partial(ops.rroi_align, pooled_size=(2, 2), spatial_scale=1), SMOOTH, ROTATED),
}


def run(function, *arrays, forms):
    with accelerator_forms(forms):
        return jax.tree.leaves(jax.jit(function)(*arrays))


@pytest.mark.parametrize("name", CALLS)
def test_a_form_gives_what_the_definition_does(name):
    for got, want in zip(run(*CALLS[name], forms=True), run(*CALLS[name], forms=False), strict=True):
        assert len(np.unique(want)) > 1
        assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def test_pooling_a_few_channels_at_a_time_gives_the_gradient_to_the_same_pixels(monkeypatch):
    monkeypatch.setattr(batches, "BUDGET", 3 * 2 * 9 * 2 * 18 * 21)
    gradient = jax.grad(lambda maps: CALLS["pooling"][0](maps, ROIS).sum())
    assert_array_equal(run(gradient, MAPS, forms=True), run(gradient, MAPS, forms=False))


def test_each_box_of_a_long_chain_depends_on_the_one_before():
    chain = np.float32([[0, 1, i, 0, i + 4, 1] for i in range(70)])
    assert_array_equal(run(ops.box_nms, chain, forms=True)[0], [*chain[::2], *[[-1] * 6] * 35])


@pytest.mark.parametrize("name", CALLS)
def test_it_traces_under_shard_map_and_with_a_free_batch(name):
    function, *arrays = CALLS[name]
    mesh = jax.sharding.Mesh(jax.devices()[:2], ("batch",))
    # The first input varies over the devices, and the regions do not.
    specs = tuple(PartitionSpec("batch" if len(x) == 2 else None) for x in arrays)
    split = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=PartitionSpec("batch"))
    assert all(x.shape[0] % 2 == 0 for x in jax.tree.leaves(jax.eval_shape(split, *arrays)))
    batch, regions = jax.export.symbolic_shape("batch, regions")
    free = [jax.ShapeDtypeStruct((batch if len(x) == 2 else regions, *x.shape[1:]), x.dtype) for x in arrays]
    assert all(
        jax.export.is_symbolic_dim(x.shape[0]) for x in jax.tree.leaves(jax.eval_shape(function, *free))
    )


@pytest.mark.parametrize("name", CALLS)
def test_no_loop_has_an_unknown_length(name):
    function, *arrays = CALLS[name]
    function = functools.partial(function, sampling_ratio=2) if name == "rotated" else function
    with accelerator_forms(True):
        assert "while[" not in str(jax.make_jaxpr(function)(*arrays))


def as_on_a_gpu(a, b):
    with accelerator_forms(True):
        return divide(a, b)


@pytest.mark.parametrize("function", [rounded_quotient, jax.vmap(as_on_a_gpu)], ids=["tpu", "gpu"])
def test_division_is_correctly_rounded(function):
    edges = np.float32([0, -0.0, 1, -61, 61, np.inf, -np.inf, np.nan, 1e-45, 3e-45, 1.2e-38, 3.4e38, 2])
    pairs = random.randint(0, 2**32, (2, 200_000), "uint32").view("float32")
    a, b = np.hstack([pairs, np.reshape(np.meshgrid(edges, edges), (2, -1))])
    with np.errstate(all="ignore"):
        got, want = np.asarray(jax.jit(function)(a, b)), a / b
        if function is not rounded_quotient:  # a CPU flushes subnormal numbers as it widens them
            normal = ~np.any([(x != 0) & (abs(x) < 2.0**-126) for x in (a, b, want)], axis=0)
            got, want = got[normal], want[normal]
    assert_array_equal(got, want)
    assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.floor(ops.div_scalar(x, scalar=61)),
        lambda x: ops.box_iou(x, x),
        lambda x: ops.quantize_v2(x),
        jax.grad(lambda x: ops.rmod_scalar(x, scalar=7).sum()),
    ],
)
def test_a_quotient_that_is_rounded_or_compared_takes_no_float32_division(function, platform):
    text = jax.jit(function).trace(jnp.ones((2, 4))).lower(lowering_platforms=(platform,)).as_text()
    assert not re.search(r"stablehlo.divide.*f32", text) and (platform == "cuda" or "f64" not in text)


@pytest.mark.parametrize("cast", [ops.cast, ops.amp_cast])
def test_a_narrowing_cast_is_parted_from_the_next_on_a_gpu_alone(cast):
    def both(x):
        return cast(cast(x, dtype="float16"), dtype="float32")

    x = np.float32([1.0001, 1e-7, 7e4, -0.0, np.nan])
    with np.errstate(over="ignore"):
        assert_array_equal(run(both, x, forms=True)[0], x.astype("float16"))
    for platform, count in (("cuda", 1), ("cpu", 0)):
        for data in (x, np.int32([2049])) if cast is ops.cast else (x,):
            text = jax.jit(both).trace(data).lower(lowering_platforms=(platform,)).as_text()
            assert text.count("optimization_barrier") == count
