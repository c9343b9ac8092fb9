import copy

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import nd

LARGE = (128, 64)  # worth donating


def test_one_program_serves_every_weight_whatever_the_rate_step_and_scale(caplog, compiled):
    optimizer = mx.optimizer.Adam(lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.5))
    updater, shapes = mx.optimizer.get_updater(optimizer), [LARGE, (5,)]
    weights, grads = ([nd.ones(shape) for shape in shapes] for _ in range(2))
    with jax.log_compiles():
        for step in range(5):
            optimizer.rescale_grad = 1 / (step + 1)
            updater([0, 1], grads, weights)
            if step == 2:
                weights[0].asjax()
    assert caplog.text.count("Compiling ") == 1
    assert weights[0].asnumpy()[0, 0] == weights[1].asnumpy()[0] < 1


def test_an_update_reuses_only_buffers_that_nothing_else_holds(compiled):
    updater, weight, grad = (
        mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=1)),
        nd.ones(LARGE),
        nd.ones(LARGE),
    )
    updater(0, grad, weight)
    private = weight._storage.borrow()
    updater(0, grad, weight)
    assert private.is_deleted()
    held, twin = weight.asjax(), weight.copy()
    updater(0, grad, weight)
    assert [np.asarray(x)[0, 0] for x in (held, twin, weight)] == [-1, -1, -2]


def test_a_weight_may_be_listed_twice_or_be_its_own_gradient():
    updater, weight = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=0.5)), nd.ones(LARGE)
    updater([0, 1], [weight, weight], [weight, weight])
    np.testing.assert_array_equal(weight.asnumpy(), 0.25)


def test_a_gradient_of_the_wrong_shape_leaves_every_weight_whole():
    updater, weights = mx.optimizer.get_updater(mx.optimizer.SGD()), [nd.ones(LARGE), nd.ones(2)]
    with pytest.raises(mx.MXNetError, match=r"float32\[2\], but its gradient is float32\[3\]"):
        updater([0, 1], [nd.ones(LARGE), nd.ones(3)], weights)
    np.testing.assert_array_equal(weights[0].asnumpy(), 1)


@pytest.mark.parametrize("base", [mx.optimizer.SGD, mx.optimizer.Adam])
def test_a_subclass_that_overrides_update_gets_each_master_copy(base):
    class Halving(base):
        def create_state(self, index, weight):
            return [index]

        def update(self, index, weight, grad, state):
            state.append(weight.dtype)
            weight *= 0.5

    updater = mx.optimizer.get_updater(Halving(multi_precision=True))
    weights = [nd.ones(2, dtype="float16"), nd.ones(2)]
    updater([0, 1], weights, weights)
    assert [x.asnumpy().tolist() for x in weights] == [[0.5, 0.5]] * 2
    assert [0, np.float32] in [x for x in updater.states[0] if isinstance(x, list)]


def test_an_optimizer_that_aggregates_gets_short_lists_of_one_dtype():
    seen = []

    class Listing(mx.optimizer.Optimizer):
        def update_multi_precision(self, index, weight, grad, state):
            seen.append(index)

    optimizer = Listing()
    optimizer.aggregate_num = 2
    arrays = [nd.ones(2, dtype=dtype) for dtype in ("float32", "float64", "float32", "float32")]
    mx.optimizer.get_updater(optimizer)([0, 1, 2, 3], arrays, arrays)
    assert seen == [[0, 2], [3], [1]]


@pytest.mark.parametrize("name", sorted(mx.optimizer.Optimizer.opt_registry))
def test_a_clip_gradient_of_zero_clips_nothing(name):
    weights = [nd.array([[1, 2]]), nd.array([[1, 2]])]
    for weight, clip in zip(weights, (0, None)):
        mx.random.seed(0)
        mx.optimizer.get_updater(mx.optimizer.create(name, clip_gradient=clip))(
            0, nd.array([[3, -4]]), weight
        )
    assert weights[0].asnumpy().tolist() == weights[1].asnumpy().tolist() != [[1, 2]]


def test_each_context_counts_its_own_updates():
    optimizer = mx.optimizer.SGD()
    for ctx in (mx.cpu(0), mx.cpu(1)):
        mx.optimizer.get_updater(optimizer)(0, nd.ones(2, ctx), nd.ones(2, ctx))
    assert copy.deepcopy(optimizer).num_update == 1


def test_sgld_adds_noise_whose_variance_is_the_rate():
    mx.random.seed(0)
    weights = [nd.zeros(4000), nd.zeros(4000)]
    mx.optimizer.get_updater(mx.optimizer.SGLD(learning_rate=0.25))([0, 1], [nd.ones(4000) * 8] * 2, weights)
    first, second = (x.asnumpy() for x in weights)
    np.testing.assert_allclose(
        [first.mean(), first.std(), np.corrcoef(first, second)[0, 1]], [-1, 0.5, 0], atol=0.05
    )


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        (lambda: mx.optimizer.DCASGD(0.5, 0, learning_rate=0.5), [1 - 0.5 - 0.75, 1]),
        (lambda: mx.optimizer.Adamax(0.25), [0.5, 1]),
    ],
)
def test_steps_for_which_mxnet_crashes_or_gives_nan(optimizer, expected):
    updater, weight = mx.optimizer.get_updater(optimizer()), nd.ones(2)
    for _ in range(2):
        updater(0, nd.array([1, 0]), weight)
    np.testing.assert_allclose(weight.asnumpy(), expected, rtol=1e-6)


def test_bad_requests_name_their_cause():
    with pytest.raises(ValueError, match="did you mean adam"):
        mx.optimizer.create("adamm")
    with pytest.raises(UserWarning, match="lr_scheduler"):
        mx.optimizer.SGD(lr_scheduler=mx.lr_scheduler.FactorScheduler(1)).set_learning_rate(1)
    with pytest.raises(mx.MXNetError, match="increase"):
        mx.lr_scheduler.MultiFactorScheduler([2, 1])
