import jax
import numpy as np

from mxjax import ops

POINTWISE = dict(kernel=(1, 1), num_filter=1, no_bias=True)
DATA, WEIGHT = np.float32([[[[2, 4, 10]]]]), np.ones((1, 1, 1, 1), "float32")
# The three taps land at -0.5, 1.25 and 2.5.
OFFSET = np.float32([[[[0, 0, 0]], [[-0.5, 0.25, 0.5]]]])


def test_plain_form_is_zero_before_the_first_pixel_and_repeats_the_last():
    output = jax.jit(lambda x: ops.deformable_convolution(x, OFFSET, WEIGHT, **POINTWISE))(DATA)
    assert output.ravel().tolist() == [0, 5.5, 10]


def test_modulated_form_fades_at_the_edges_and_has_gradients():
    def total(offset, mask):
        return ops.modulated_deformable_convolution(DATA, offset, mask, WEIGHT, **POINTWISE).sum()

    of_offset, of_mask = jax.jit(jax.grad(total, (0, 1)))(OFFSET, np.full_like(DATA, 0.5))
    assert of_mask.ravel().tolist() == [1, 5.5, 5]
    assert of_offset[0, 1, 0].tolist() == [1, 3, -5]
