"""NumPy mode's samplers, against the distributions that they name. No two libraries draw the same numbers."""

import numpy as np
import pytest
from scipy import stats

import mxjax as mx
from mxjax._core.operator.registry import find
from mxjax.ndarray.calls import ND

CONTINUOUS = [
    ("_npi_uniform", {"low": -1, "high": 3}, stats.uniform(-1, 4)),
    ("_npi_uniform_n", {"low": 2, "high": 3}, stats.uniform(2, 1)),
    ("_npi_normal", {"loc": 1, "scale": 2}, stats.norm(1, 2)),
    ("_npi_normal_n", {"loc": -1, "scale": 3}, stats.norm(-1, 3)),
    *(("_npi_gamma", {"shape": x, "scale": 2}, stats.gamma(x, scale=2)) for x in (0.3, 4, 1e5)),
    ("_npi_exponential", {"scale": 3}, stats.expon(scale=3)),
    ("_npi_gumbel", {"loc": 1, "scale": 2}, stats.gumbel_r(1, 2)),
    ("_npi_logistic", {"loc": 1, "scale": 2}, stats.logistic(1, 2)),
    ("_npi_pareto", {"a": 3}, stats.lomax(3)),
    ("_npi_powerd", {"a": 3}, stats.powerlaw(3)),
    ("_npi_rayleigh", {"scale": 2}, stats.rayleigh(scale=2)),
    ("_npi_weibull", {"a": 2}, stats.weibull_min(2)),
]
STATISTICALLY_TESTED = (
    *(name for name, *_ in CONTINUOUS),
    "_npi_bernoulli",
    "_npi_choice",
    "_npi_multinomial",
)


def draw(name, *inputs, mode="interpreted", **attributes):
    mx.random.seed(1)
    with mx.np_shape(), mx.execution(mode):
        return ND.invoke(name, *map(mx.nd.array, inputs), **attributes).asnumpy()


@pytest.mark.parametrize(("name", "parameters", "distribution"), CONTINUOUS)
def test_samples_follow_the_distribution_from_numbers_and_from_arrays(name, parameters, distribution):
    samples = draw(name, size=(4000,), **parameters)
    assert (samples.shape, samples.dtype) == ((4000,), "float32")
    assert stats.kstest(samples, distribution.cdf).pvalue > 1e-3
    *_, (last, number) = parameters.items()
    from_array = draw(name, [number], size=(4000,), **parameters | {last: None})
    assert from_array.shape == ((4000, 1) if name.endswith("_n") else (4000,))
    np.testing.assert_allclose(from_array.ravel(), samples, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("name", "parameters"), [row[:2] for row in CONTINUOUS[:3]])
def test_both_back_ends_draw_the_same_numbers(name, parameters):
    np.testing.assert_allclose(
        draw(name, **parameters, mode="compiled"), draw(name, **parameters), atol=1e-5, strict=True
    )


@pytest.mark.parametrize(
    ("name", "others", "slope"),
    [
        ("_npi_normal", {"loc": 1}, lambda y: (y - 1) / 2),
        ("_npi_gumbel", {"loc": 1}, lambda y: (y - 1) / 2),
        ("_npi_logistic", {"scale": 3}, np.ones_like),
        ("_npi_exponential", {"scale": None}, lambda y: y / 2),
        ("_npi_rayleigh", {"scale": None}, lambda y: y / 2),
        ("_npi_weibull", {}, lambda y: -y * np.log(y) / 2),
        ("_npi_pareto", {}, lambda y: -(1 + y) * np.log1p(y) / 2),
        ("_npi_uniform", {"low": 0}, np.zeros_like),
        ("_npi_gamma", {"scale": 1}, np.zeros_like),
        ("_npi_powerd", {}, np.zeros_like),
    ],
)
def test_gradients_are_reparameterised_where_mxnets_are(name, others, slope):
    parameter = mx.nd.array([2, 2])
    parameter.attach_grad()
    with mx.autograd.record():
        samples = ND.invoke(name, parameter, size=(3, 2), **others)
    samples.backward()
    np.testing.assert_allclose(
        parameter.grad.asnumpy(), slope(samples.asnumpy()).sum(0), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("_npi_normal", [], {"loc": 0, "scale": -1}),
        ("_npi_gamma", [[1, 0]], {"scale": 1}),
        ("_npi_weibull", [], {"a": 0}),
        ("_npi_bernoulli", [[0.5, 2]], {}),
    ],
)
def test_a_parameter_out_of_range_is_a_value_error(name, inputs, attributes):
    with pytest.raises(ValueError, match="must be"):
        draw(name, *inputs, **attributes)


def test_bernoulli_takes_chances_or_logits():
    np.testing.assert_allclose(
        draw("_npi_bernoulli", [0, 0.3, 1], size=(4000, 3)).mean(0), [0, 0.3, 1], atol=0.03
    )
    samples = draw("_npi_bernoulli", logit=np.log(3), is_logit=True, size=4000, dtype="bool")
    assert (samples.dtype, samples.mean()) == (bool, pytest.approx(0.75, abs=0.03))


def test_choice_follows_its_chances_and_may_not_repeat():
    chosen = draw("_npi_choice", [0.2, 0, 0.8], a=3, weighted=True, size=4000)
    np.testing.assert_allclose(np.bincount(chosen) / 4000, [0.2, 0, 0.8], atol=0.03)
    np.testing.assert_array_equal(
        np.sort(draw("_npi_choice", [7] * 9, replace=False, size=9)), np.arange(9), strict=True
    )
    assert {*draw("_npi_choice", [0, 0.5, 0, 0.5], a=4, weighted=True, replace=False, size=2)} == {1, 3}
    with pytest.raises(mx.MXNetError, match="larger"):
        draw("_npi_choice", a=3, replace=False, size=4)


def test_multinomial_gives_the_last_class_the_remaining_chance():
    counts = draw("_npi_multinomial", n=100, pvals=(0.2, 0, 0.3, 0.1), size=500)
    assert counts.dtype == "int64" and (counts.sum(1) == 100).all()
    np.testing.assert_allclose(counts.mean(0), [20, 0, 30, 50], atol=0.8)
    np.testing.assert_allclose(counts.var(0), [16, 0, 21, 25], rtol=0.25)
    with pytest.raises(mx.MXNetError, match="exceed 1"):
        draw("_npi_multinomial", [0.8, 0.8, 0.1], n=1)


def test_attributes_parse_as_mxnet_exports_them():
    settings = find("_npi_uniform").parse({"low": "None", "high": "2", "size": "3", "ctx": "cpu(0)"})
    assert settings == {"low": None, "high": 2, "size": (3,), "dtype": "float32"}
