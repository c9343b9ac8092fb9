"""`np.linalg`, `np.random` and the functions of `mx.np` that search, edit and rank."""

import jax
import numpy as onp
import pytest
from scipy import stats

import mxjax as mx
from mxjax import np, npx
from tests.compat.scenario import replay
from tests.np import routine_scenarios


@pytest.fixture
def numpy_mode():
    npx.set_np()
    npx.random.seed(0)
    yield
    npx.reset_np()


@pytest.mark.parametrize("name", routine_scenarios.SCENARIOS)
def test_it_gives_what_mxnet_gave(name):
    replay(routine_scenarios, name, atol=1e-5)


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: np.random.beta(np.full(3000, 2.0), 5), stats.beta(2, 5)),
        (lambda: np.random.chisquare(4, 3000), stats.chi2(4)),
        (lambda: np.random.lognormal(0, 0.5, 3000), stats.lognorm(0.5)),
        (lambda: np.random.randn(3000), stats.norm()),
    ],
)
def test_derived_samplers_follow_their_distributions(numpy_mode, draw, distribution):
    assert stats.kstest(draw().asnumpy(), distribution.cdf).pvalue > 1e-3


def test_multivariate_normal_has_its_mean_and_covariance(numpy_mode):
    covariance = [[2, 1], [1, 1]]
    samples = np.random.multivariate_normal(np.array([1, -1]), np.array(covariance), 5000).asnumpy()
    onp.testing.assert_allclose(samples.mean(0), [1, -1], atol=0.1)
    onp.testing.assert_allclose(onp.cov(samples.T), covariance, atol=0.15)


def test_shuffle_works_in_place_and_the_seed_repeats_it(numpy_mode):
    first, second = np.arange(20), np.arange(20)
    for array in (first, second):
        npx.random.seed(3)
        np.random.shuffle(array)
    assert first.tolist() == second.tolist() != sorted(first.tolist()) == list(range(20))


def test_multinomial_takes_a_list_or_an_array(numpy_mode):
    for chances in ([0, 1, 0], np.array([0, 1, 0])):
        assert np.random.multinomial(7, chances, 2).tolist() == [[0, 7, 0]] * 2


def test_views_share_memory_only_where_they_overlap(numpy_mode):
    x = np.zeros((4, 2))
    others = x, x[1:3], x[2:], x[:2].copy(), x[0:0]
    assert [np.shares_memory(x[:2], other) for other in others] == [True, True, False, False, False]


def test_coordinates_come_as_a_tuple_that_indexes(numpy_mode):
    x = np.array([[1, 0], [2, 3]])
    assert (x[np.nonzero(x)].tolist(), x[np.diag_indices_from(x)].tolist()) == ([1, 2, 3], [1, 3])


def test_pad_uses_its_constant(numpy_mode):
    assert np.pad(np.ones(1), (1, 2), constant_values=3).tolist() == [3, 1, 3, 3]


def test_a_hybridized_constraint_raises_a_value_error(numpy_mode):
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.npx.constraint_check(x > 0, "not positive") * x)
    block.hybridize()
    for _ in range(3):
        assert block(np.ones(2)).tolist() == [1, 1]
        with pytest.raises(ValueError, match="not positive"):
            block(np.zeros(2))


def test_they_run_under_a_users_transformations(numpy_mode):
    gradient = jax.jit(jax.grad(lambda x: np.linalg.norm(np.insert(x, 0, 0)).asjax()))(np.array([3, 4]))
    onp.testing.assert_allclose(gradient.asnumpy(), [0.6, 0.8], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: np.random.exponential(-x), ValueError),
        (lambda x: np.random.multinomial(3, [[1]]), ValueError),
        (lambda x: npx.random.bernoulli(0.5, 0.5), ValueError),
        (lambda x: np.percentile(x, 101), ValueError),
        (lambda x: np.delete(x, [0]), TypeError),
        (lambda x: np.pad(x, 1), TypeError),
        (lambda x: np.pad(x, (1, 1), "wrap"), ValueError),
        (lambda x: np.pad(x, (1, 1), "reflect", reflect_type="odd"), ValueError),
        (lambda x: np.histogram(x), NotImplementedError),
        (lambda x: np.diff(x, prepend=x), NotImplementedError),
    ],
)
def test_bad_calls_raise_mxnets_types(numpy_mode, call, error):
    with pytest.raises(error):
        call(np.ones(3))
