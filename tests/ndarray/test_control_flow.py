import pytest

from mxjax import MXNetError, nd


def test_foreach_keeps_the_nesting_of_outputs_and_states():
    (sums, [products]), [total] = nd.contrib.foreach(
        lambda row, state: ((row[0] + row[1], [row[0] * row[1]]), [state[0] + row[0]]),
        [nd.array([1, 2]), nd.array([3, 4])],
        [nd.zeros(1)],
    )
    assert [x.asnumpy().tolist() for x in (sums, products, total)] == [[[4], [6]], [[3], [8]], [3]]


def test_foreach_refuses_data_of_two_lengths():
    with pytest.raises(MXNetError, match=r"one length, not \[2, 3\]"):
        nd.contrib.foreach(lambda row, state: (row, state), [nd.ones(2), nd.ones(3)], [])


def test_while_loop_pads_with_zeros():
    outputs, last = nd.contrib.while_loop(lambda i: i < 3, lambda i: (i * 10, i + 1), nd.ones(1), 4)
    assert (outputs.asnumpy().tolist(), last.asscalar()) == ([[10], [20], [0], [0]], 3)


def test_while_loop_without_a_step_has_no_outputs():
    outputs, [last] = nd.contrib.while_loop(lambda i: i < 0, lambda i: (i, i + 1), [nd.ones(1)], 4)
    assert (outputs, last.asscalar()) == ([], 1)


def test_cond_calls_only_the_chosen_function():
    assert nd.contrib.cond(nd.zeros(1), pytest.fail, lambda: nd.ones(1)).asscalar() == 1
