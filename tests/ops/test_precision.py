"""What products ask of an accelerator."""

import re

import jax
import numpy as np
import pytest

from mxjax import ops

MATRIX, IMAGE = np.ones((4, 4), "float32"), np.ones((1, 4, 6, 6), "float32")
ROIS = np.ones((2, 5), "float32")

PRODUCTS = {
    "dense": (lambda x: ops.fully_connected(x, x, num_hidden=4, no_bias=True), MATRIX),
    "gemm": (lambda x: ops.linalg_gemm2(x, x), MATRIX),
    "convolution": (lambda x: ops.convolution(x, x, kernel=(6, 6), num_filter=1, no_bias=True), IMAGE),
}
EXACT = {
    "gelqf": (ops.linalg_gelqf, MATRIX),
    "syevd": (ops.linalg_syevd, MATRIX),
    "potri": (ops.linalg_potri, MATRIX),
    "svd": (ops.np_svd, MATRIX),
    "roi_align": (lambda x: ops.roi_align(x, ROIS, pooled_size=(2, 2), spatial_scale=1), IMAGE),
    "psroi": (lambda x: ops.psroi_pooling(x, ROIS, pooled_size=2, output_dim=1, spatial_scale=1), IMAGE),
}


def gradient(function):
    return jax.grad(lambda x: sum((y**2).sum() for y in jax.tree.leaves(function(x))))


def precisions(function, x):
    text = jax.jit(function).trace(x).lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)
    return {"".join(re.findall("HIGHEST|HIGH", line)[:1]) for line in products}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_use_tensor_cores_unless_the_user_chooses(name):
    function, x = PRODUCTS[name]
    assert precisions(gradient(function), x) == {"HIGH"}
    with jax.default_matmul_precision("highest"):
        assert precisions(gradient(function), x) == {"HIGHEST"}


@pytest.mark.parametrize("name", EXACT)
def test_factorizations_and_regions_are_exact_whatever_the_user_chooses(name):
    function, x = EXACT[name]
    with jax.default_matmul_precision("bfloat16"):
        assert precisions(gradient(function), x) == {"HIGHEST"}


def test_a_second_derivative_of_gelqf_is_exact_too():
    assert precisions(gradient(gradient(ops.linalg_gelqf)), MATRIX) == {"HIGHEST"}
