import jax
import numpy as np
import pytest

from mxjax import ops
from mxjax._core.errors import MXNetError


def test_equal_scores_keep_their_order():
    rows = np.float32([[i, 1, i, i, i + 1, i + 1] for i in range(40)])
    np.testing.assert_array_equal(ops.box_nms(rows), rows)


def test_a_suppressed_box_suppresses_nothing_and_a_nan_score_is_dropped():
    chain = np.float32([[0, 0.9 - i / 10, i, 0, i + 4, 1] for i in range(3)] + [[0, np.nan, 9, 9, 10, 10]])
    np.testing.assert_array_equal(ops.box_nms(chain), [chain[0], chain[2], [-1] * 6, [-1] * 6])


def test_float16_boxes_in_pixels_do_not_overflow():
    rows = np.float16([[0, 0.9, 0, 0, 500, 500], [0, 0.8, 0, 0, 500, 490]])
    np.testing.assert_array_equal(ops.box_nms(rows), [rows[0], [-1] * 6])


def test_many_boxes_never_need_a_matrix_of_overlaps():
    rows = jax.ShapeDtypeStruct((1, 120_000, 6), "float32")
    memory = jax.jit(ops.box_nms).lower(rows).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 10 * 4 * rows.size


@pytest.mark.parametrize("columns", [dict(score_index=3), dict(id_index=1), dict(coord_start=3)])
def test_columns_must_be_distinct_and_in_range(columns):
    with pytest.raises(MXNetError, match="must be different columns out of 6"):
        ops.box_nms(np.zeros((2, 6), "float32"), **columns)
