import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops

DATA = np.float32([[0, 1], [2, -1]])


def gradient(function, data, cotangent=7.0):
    return jax.grad(lambda x: (function(x) * cotangent).sum())(data)


@pytest.mark.parametrize(
    ("head", "plain"),
    [
        (ops.softmax_output, jax.nn.softmax),
        (ops.svm_output, jnp.positive),
        (ops.linear_regression_output, jnp.positive),
        (ops.mae_regression_output, jnp.positive),
        (ops.logistic_regression_output, jax.nn.sigmoid),
    ],
)
def test_head_without_a_label_has_the_true_derivative(head, plain):
    np.testing.assert_allclose(gradient(head, DATA, DATA), gradient(plain, DATA, DATA), rtol=1e-6)


def test_softmax_output_never_normalises_a_label_of_probabilities():
    found = gradient(lambda x: ops.softmax_output(x, DATA, normalization="batch", grad_scale=2), 0 * DATA)
    np.testing.assert_allclose(found, 1 - 2 * DATA)


def test_out_grad_multiplies_by_the_cotangent():
    found = gradient(lambda x: ops.softmax_output(x, np.int32([0, 1]), out_grad=True), 0 * DATA, DATA)
    np.testing.assert_allclose(found, [[0, 0.5], [1, 0.5]])


def test_smoothing_also_applies_with_multi_output():
    def head(x):
        return ops.softmax_output(x, np.float32([[0]]), multi_output=True, smooth_alpha=0.25)

    np.testing.assert_allclose(gradient(head, jnp.zeros((1, 2, 1))), [[[-0.25], [0.25]]])


def test_regression_label_needs_only_the_batch_and_size_of_the_data():
    found = gradient(lambda x: ops.linear_regression_output(x, DATA), jnp.zeros((2, 1, 2)))
    np.testing.assert_allclose(found[:, 0], -DATA / 2)
    with pytest.raises(MXNetError, match=r"label has shape \(4,\)"):
        ops.linear_regression_output(DATA, DATA.ravel())


@pytest.mark.parametrize("shape", [(4,), (4, 3, 2)])
def test_make_loss_divides_by_the_batch_size_at_any_rank(shape):
    found = gradient(lambda x: ops.make_loss(x, normalization="batch"), jnp.ones(shape))
    np.testing.assert_array_equal(found, np.full(shape, 0.25))


def test_grad_scale_may_be_traced_and_keeps_half_precision():
    found = jax.jit(lambda s: gradient(lambda x: ops.make_loss(x, grad_scale=s), np.float16(DATA)))(3.0)
    assert (found.dtype, found.tolist()) == ("float16", [[3, 3], [3, 3]])


def test_warp_ctc_has_the_gradient_of_the_ctc_loss_and_skips_blank_labels():
    data = jnp.sin(jnp.arange(32.0)).reshape(8, 4)
    head = jax.grad(
        lambda x: ops.warp_ctc(x, jnp.array([1.0, 2, 0, 3]), input_length=4, label_length=2).sum()
    )
    loss = jax.grad(lambda x: ops.ctc_loss(x.reshape(4, 2, 4), jnp.array([[1, 2], [3, 0]])).sum())
    np.testing.assert_allclose(head(data), loss(data), atol=1e-6)


@pytest.mark.parametrize(
    "head",
    [
        lambda x: ops.softmax_output(x, np.zeros(2, "float32")),
        lambda x: ops.linear_regression_output(x, x),
        ops.make_loss,
        ops.plain_make_loss,
        lambda x: ops.identity_attach_kl_sparse_reg(x, np.full(3, 0.5, "float32")),
    ],
)
def test_forward_mode_is_refused_with_the_reason(head):
    x = np.ones((2, 3), "float32")
    for forward in (lambda x: jax.jvp(head, (x,), (x,)), jax.jit(jax.jacfwd(head))):
        with pytest.raises(MXNetError, match=r"forward mode .* no derivative.* Use jax\.grad"):
            forward(x)


def test_a_head_has_a_gradient_for_each_sample_and_passes_a_hessian_on():
    def loss(x, label):
        return ops.linear_regression_output(x * x, label).sum()

    x, labels = np.float32([[3]]), np.float32([[[1]], [[4]]])
    assert jax.jit(jax.vmap(jax.grad(loss), (None, 0)))(x, labels).ravel().tolist() == [48, 30]
    assert jax.jit(jax.grad(lambda x: jax.vmap(loss, (None, 0))(x, labels).sum()))(x).item() == 78
    assert jax.jit(jax.hessian(loss))(x, labels[0]).item() == 16
