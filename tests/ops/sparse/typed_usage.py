"""Code that pyright and mypy must pass, with the exact type of each result. It is checked, and never run."""

from typing import assert_type

import jax
import numpy as np

from mxjax.ops import CSR, RowSparse


def operators(matrix: CSR, rows: RowSparse, dense: jax.Array, on_host: np.ndarray) -> None:
    assert_type(matrix + matrix - abs(-matrix), CSR)
    assert_type(rows + rows - rows, RowSparse)
    assert_type(matrix + rows, jax.Array)
    assert_type(1 - matrix, jax.Array)
    assert_type(dense + rows, jax.Array)
    assert_type(2 * matrix * on_host / dense, CSR)
    assert_type(dense * matrix, CSR)
    assert_type(rows * matrix / 2.0, RowSparse)
    assert_type(matrix @ matrix.T, CSR)
    assert_type(matrix @ dense, jax.Array)
    assert_type(matrix @ on_host, jax.Array)
    assert_type(matrix @ rows, jax.Array)
    assert_type(dense @ matrix, jax.Array)
    assert_type(rows @ dense, RowSparse)
    assert_type(rows.T, CSR)


def methods(matrix: CSR, rows: RowSparse, dense: jax.Array) -> None:
    assert_type(matrix[1:, :2], CSR)
    assert_type(rows[dense], RowSparse)
    assert_type(matrix.nnz, int)
    assert_type(matrix.sum(axis=1), jax.Array)
    assert_type(CSR.stack([matrix.padded(8), matrix.astype("float16")])[0], CSR)
    assert_type(CSR.from_coo(dense, dense, dense, (2, 2)), CSR)
    assert_type(RowSparse.from_rows(dense, [0]).with_values(dense), RowSparse)
    np.asarray(matrix)
