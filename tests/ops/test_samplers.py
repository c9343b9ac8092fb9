"""Every random operator, against its distribution, with fixed keys."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.jax_compat import uses_next_scan
from mxjax._core.operator.registry import find

KEY = jax.random.key(7)
COUNT = 5000

# For each distribution, two choices of parameters, and SciPy's form of each.
DISTRIBUTIONS = {
    "uniform": [(dict(low=-1, high=3), stats.uniform(-1, 4)), (dict(low=5, high=6), stats.uniform(5, 1))],
    "normal": [(dict(loc=1, scale=3), stats.norm(1, 3)), (dict(loc=-2, scale=0.1), stats.norm(-2, 0.1))],
    "gamma": [
        (dict(alpha=2, beta=3), stats.gamma(2, scale=3)),
        (dict(alpha=0.3, beta=0.5), stats.gamma(0.3, scale=0.5)),
    ],
    "exponential": [(dict(lam=4), stats.expon(scale=0.25)), (dict(lam=0.5), stats.expon(scale=2))],
    "poisson": [(dict(lam=3), stats.poisson(3)), (dict(lam=1e7), stats.poisson(1e7))],
    "negative_binomial": [
        (dict(k=3, p=0.25), stats.nbinom(3, 0.25)),
        (dict(k=9, p=0.8), stats.nbinom(9, 0.8)),
    ],
    "generalized_negative_binomial": [
        (dict(mu=2, alpha=0.5), stats.nbinom(2, 0.5)),
        (dict(mu=40, alpha=0), stats.poisson(40)),
    ],
}

STATISTICALLY_TESTED = (
    *(
        form.format(name)
        for name in DISTRIBUTIONS
        for form in ("_random_{}", "_random_{}_like", "_sample_{}")
    ),
    "_random_randint",
    "_sample_multinomial",
    "_sample_unique_zipfian",
    "_shuffle",
)


def assert_follows(samples, distribution):
    """Kolmogorov and Smirnov's bound at a level of 0.001, which is conservative for counts."""
    values, counts = np.unique(np.asarray(samples, "float64"), return_counts=True)
    distance = np.abs(counts.cumsum() / counts.sum() - distribution.cdf(values)).max()
    assert distance < 1.95 / np.sqrt(counts.sum())


def assert_frequencies(classes, chances):
    counts = np.bincount(np.ravel(classes), minlength=len(chances))
    assert stats.chisquare(counts, np.asarray(chances) * counts.sum()).pvalue > 0.001


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_sampler_follows_its_distribution(name):
    for parameters, distribution in DISTRIBUTIONS[name]:
        samples = find(f"_random_{name}")(**parameters, shape=(2, COUNT), key=KEY)
        assert (samples.shape, samples.dtype) == ((2, COUNT), "float32")
        assert_follows(samples, distribution)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_like_form_follows_its_distribution_in_the_type_of_its_input(name):
    parameters, distribution = DISTRIBUTIONS[name][0]
    samples = find(f"_random_{name}_like")(np.zeros((2, COUNT), "float16"), **parameters, key=KEY)
    assert (samples.shape, samples.dtype) == ((2, COUNT), "float16")
    assert_follows(samples, distribution)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_array_form_draws_each_row_from_its_own_distribution(name):
    parameters = np.array([list(chosen.values()) for chosen, _ in DISTRIBUTIONS[name]], "float32")
    samples = find(f"_sample_{name}")(*parameters.T, shape=COUNT, key=KEY)
    for row, (_, distribution) in zip(samples, DISTRIBUTIONS[name], strict=True):
        assert_follows(row, distribution)


def test_samplers_take_traced_parameters_and_batches_of_keys():
    def draw(key, mu):
        return ops.random_generalized_negative_binomial(mu=mu, alpha=0.5, shape=COUNT, key=key)

    samples = jax.jit(jax.vmap(draw))(jax.random.split(KEY), jnp.array([2.0, 6.0]))
    assert_follows(samples[0], stats.nbinom(2, 0.5))
    assert_follows(samples[1], stats.nbinom(2, 0.25))


def test_samples_have_no_gradient():
    assert jax.grad(lambda mu: ops.sample_normal(mu, mu, key=KEY).sum())(jnp.ones(1)).tolist() == [0]


def test_64_bit_mode_changes_no_float32_sample():
    narrow = ops.random_normal(shape=3, key=KEY)
    with jax.enable_x64(True):
        np.testing.assert_array_equal(ops.random_normal(shape=3, key=KEY), narrow, strict=True)
        assert ops.random_normal(dtype="float64", key=KEY).dtype == "float64"


@pytest.mark.parametrize(("low", "high"), [(-2, 3), (50_000_001, 50_000_006), (2**31 - 5, 2**31)])
def test_randint_is_even_over_its_range(low, high):
    samples = ops.random_randint(low=low, high=high, shape=COUNT, key=KEY)
    assert samples.dtype == "int32"
    assert_frequencies(np.asarray(samples, "int64") - low, [0.2] * 5)


def test_randint_covers_all_of_int32_and_reaches_past_it_in_int64():
    assert_follows(
        ops.random_randint(low=-(2**31), high=2**31, shape=COUNT, key=KEY), stats.uniform(-(2**31), 2**32)
    )
    with jax.enable_x64(True):
        samples = ops.random_randint(low=2**40, high=2**40 + 4, shape=COUNT, dtype="int64", key=KEY)
    assert_frequencies(np.asarray(samples) - 2**40, [0.25] * 4)


def test_multinomial_follows_each_row_scaled_to_one():
    samples = ops.sample_multinomial([[0.1, 0.2, 0.7], [0.1, 0.0, 0.1]], shape=COUNT, key=KEY)
    assert_frequencies(samples[0], [0.1, 0.2, 0.7])
    assert 1 not in samples[1].tolist()
    assert_frequencies(samples[1] // 2, [0.5, 0.5])


@pytest.mark.xfail(uses_next_scan(), reason="JAX cannot jit `jax.random.choice` under jax_scan3")
def test_multinomial_gives_log_probabilities_with_a_gradient():
    def total(chances):
        samples, logarithms = ops.sample_multinomial(
            chances, shape=(2, 4), get_prob=True, dtype="uint8", key=KEY
        )
        return logarithms.sum(), (samples, logarithms)

    chances = np.array([0.25, 0.75], "float32")
    gradient, (samples, logarithms) = jax.jit(jax.grad(total, has_aux=True))(chances)
    assert (samples.shape, samples.dtype) == ((2, 4), "uint8")
    np.testing.assert_allclose(logarithms, np.log(chances[np.asarray(samples)]), rtol=1e-6)
    np.testing.assert_allclose(gradient, np.bincount(np.ravel(samples), minlength=2) / chances, rtol=1e-6)


def test_unique_zipfian_draws_distinct_classes_and_counts_its_tries():
    draw = jax.jit(lambda key: ops.sample_unique_zipfian(range_max=4, shape=(COUNT, 2), key=key))
    samples, tries = jax.device_get(draw(KEY))
    chances = np.diff(np.log([1, 1.5, 2.5, 3.5, 4])) / np.log(4)
    assert_frequencies(samples[:, 0], chances)
    assert (samples[:, 0] != samples[:, 1]).all()
    # The second class takes a geometric number of tries.
    assert tries.mean() == pytest.approx(1 + (chances / (1 - chances)).sum(), abs=0.04)


def test_shuffle_gives_every_order_of_whole_rows_alike():
    rows = np.array([[0, 10], [1, 11], [2, 12]], "int32")
    shuffled = np.asarray(
        jax.jit(jax.vmap(lambda key: ops.shuffle(rows, key=key)))(jax.random.split(KEY, COUNT))
    )
    np.testing.assert_array_equal(shuffled[..., 1], shuffled[..., 0] + 10)
    orders, which = np.unique(shuffled[..., 0], axis=0, return_inverse=True)
    np.testing.assert_array_equal(np.sort(orders), [[0, 1, 2]] * 6)
    assert_frequencies(which, [1 / 6] * 6)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "cause"),
    [
        ("_random_uniform", [], dict(low=2, high=1), "low must not exceed high"),
        ("_random_uniform", [], dict(dtype="int32"), "floating-point"),
        ("_random_normal", [], dict(scale=0), "scale must be positive"),
        ("_random_poisson_like", [[1.0]], dict(lam=-1), "lam must be 0 or more"),
        ("_random_negative_binomial", [], dict(p=1.5), r"p must be in \(0, 1\]"),
        ("_random_randint", [], dict(low=1, high=1), "less than high"),
        ("_random_randint", [], dict(low=0, high=2**32), "does not fit into int32"),
        ("_random_randint", [], dict(low=0, high=2**40, dtype="int64"), "does not fit into int32"),
        ("_sample_uniform", [[0.0, 1.0], [2.0]], {}, r"high has shape \(1,\)"),
        ("_sample_multinomial", [np.ones(300, "float32")], dict(dtype="uint8"), "cannot number 300 classes"),
        ("_sample_unique_zipfian", [], dict(range_max=2, shape=(1, 3)), "3 distinct classes out of 2"),
    ],
)
def test_bad_call_names_its_cause(name, inputs, attributes, cause):
    with pytest.raises(MXNetError, match=cause):
        find(name)(*inputs, **attributes, key=KEY)
