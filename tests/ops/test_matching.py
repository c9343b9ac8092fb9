import numpy as np

from mxjax import ops


def test_topk_limits_the_number_of_matches():
    of_row, of_column = ops.bipartite_matching(np.float32([[1, 2], [4, 3], [0, 0]]), threshold=0, topk=1)
    assert (of_row.tolist(), of_column.tolist()) == ([-1, 0, -1], [1, -1])
