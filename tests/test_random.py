import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, nd
from tests.ndarray.arrays import items


def draw(seed, **where):
    mx.random.seed(seed, **where)
    return [items(mx.random.uniform(shape=2, **where)) for _ in range(2)]


def test_a_seed_fixes_the_whole_sequence():
    first = draw(1)
    assert first == draw(1) != draw(-1)
    assert first[0] != first[1]


def test_contexts_seeded_one_by_one_agree():
    assert draw(3, ctx=mx.cpu(1)) == draw(3, ctx=mx.cpu(2))


def test_a_seed_must_be_an_integer():
    with pytest.raises(ValueError, match=r"1\.5"):
        mx.random.seed(1.5)


def test_predicting_with_dropout_does_not_advance_the_sequence():
    expected = draw(1)[0]
    mx.random.seed(1)
    nd.Dropout(nd.ones(2))
    assert items(mx.random.uniform(shape=2)) == expected


def test_array_parameters_come_first_in_the_shape():
    mx.random.seed(0)
    samples = nd.random.exponential(nd.array([1, 4]), shape=4000)
    np.testing.assert_allclose(samples.asnumpy().mean(axis=1), [1, 4], rtol=0.1)
    assert nd.random.randn(2, 3, loc=1).shape == (2, 3)
    with pytest.raises(MXNetError, match="both be numbers or both arrays"):
        nd.random.uniform(nd.zeros(2), 1)


def test_rand_zipfian_draws_classes_as_often_as_it_says():
    mx.random.seed(0)
    samples, expected, of_samples = nd.contrib.rand_zipfian(nd.arange(4), 8000, 4)
    np.testing.assert_allclose(expected.asnumpy(), 8000 * np.log([2, 3 / 2, 4 / 3, 5 / 4]) / np.log(5))
    np.testing.assert_allclose(np.bincount(samples.asnumpy()), expected.asnumpy(), rtol=0.1)
    np.testing.assert_allclose(of_samples.asnumpy(), expected.asnumpy()[samples.asnumpy()])
