from typing import Any

import numpy as np

from mxjax._parity.case import Case, real, whole

REPEATS = np.array([[3, 1, 3, 1], [0, 2, 0, 1], [3, 1, 3, 1]], "float32")
MASK = np.array([[1, 0, 1], [0, 0, 1]], bool)
EVERYTHING = dict(return_index=True, return_inverse=True, return_counts=True)


def longs(*numbers: Any) -> np.ndarray:
    return np.array(numbers, "int64")


def assigned(index: Any, value: Any = None) -> Any:
    """MXNet runs these operators only in place."""

    def formula(data: np.ndarray, mask: np.ndarray, values: Any = value) -> np.ndarray:
        data = data.copy()
        data[(*index, mask)] = values
        return data

    return formula


CASES = [
    *(Case("_npx_nonzero", [x]) for x in (REPEATS, MASK, real(), real(0, 3))),
    Case("_npi_unique", [REPEATS], EVERYTHING),
    Case("_npi_unique", [REPEATS.astype("int8")], dict(axis=-1, **EVERYTHING)),
    Case("_npi_unique", [REPEATS.astype("float64")], dict(axis=0, return_counts=True)),
    *(Case("_npi_unique", [x]) for x in (real(), real(0, 3))),
    Case("_npi_bincount", [whole(9, dtype="int32")]),
    Case("_npi_bincount", [whole(9, high=4, dtype="uint8"), real(9)], dict(has_weights=True, minlength=6)),
    Case("_npi_bincount", [longs()], dict(minlength=2)),
    Case("_npi_boolean_mask_assign_scalar", [real(2, 3, 2), MASK], dict(value=7), formula=assigned((), 7)),
    Case("_npi_boolean_mask_assign_tensor", [real(2, 3, 2), MASK, real(3, 1)], formula=assigned(())),
    Case(
        "_npi_boolean_mask_assign_tensor",
        [real(2, 2, 3), MASK, real(2, 3)],
        dict(start_axis=1),
        formula=assigned((slice(None),)),
    ),
    Case("_npi_boolean_mask_assign_tensor", [real(2, 3), MASK, real()], formula=assigned(())),
    Case("_npx_constraint_check", [np.ones((2, 2), bool)]),
    Case("_npi_share_memory", [real(2), real(2)]),
    Case("_npi_insert_scalar", [real(2, 3), real(2)], dict(int_ind=-1, axis=1)),
    Case("_npi_insert_scalar", [whole(2, 2, dtype="int32")], dict(int_ind=4, val=2.5)),
    Case("_npi_insert_scalar", [real(), real(2)], dict(int_ind=0)),
    Case("_npi_insert_slice", [real(2, 4), real(2, 1)], dict(start=3, step=-2, axis=1)),
    Case("_npi_insert_slice", [real(2, 3), real(2)], dict(start=1, stop=2, step=1, axis=1)),
    Case("_npi_insert_tensor", [real(4), real(3), longs(3, 1, -3)]),
    Case("_npi_insert_tensor", [real(0, 2), real(2), longs(0, 0)], dict(axis=0)),
    Case("_npi_delete", [real(2, 3)], dict(int_ind=-2, axis=1)),
    Case("_npi_delete", [whole(2, 3, dtype="int8")], dict(start=4, step=-2)),
    Case("_npi_delete", [real(4, 2), [2, 2, 9, -1, 0]], dict(axis=0)),
    Case("_npi_delete", [real()], dict(int_ind=0)),
    Case("_npi_pad", [real(2, 3)], dict(pad_width=((1, 0), (2, 3)), constant_value=1.5), wrt=(0,)),
    Case("_npi_pad", [whole(3, dtype="int32")], dict(pad_width=(1, 2))),
    *(
        Case("_npi_pad", [real(2, 3)], dict(pad_width=((1, 0), (2, 4)), mode=mode))
        for mode in ("edge", "maximum", "minimum", "reflect", "symmetric")
    ),
    Case("_np_diag", [real(3, 4)], dict(k=1), wrt=(0,)),
    Case("_np_diag", [whole(2, dtype="int64")], dict(k=-1)),
    Case("_np_diag", [real(2, 3)], dict(k=5)),
    Case("_np_diagflat", [real(2, 2)], dict(k=-1), wrt=(0,)),
    Case("_np_diagonal", [real(3, 2, 4)], dict(offset=-1, axis1=-1, axis2=0), wrt=(0,)),
    Case("_np_trace", [real(2, 3, 4)], dict(offset=1, axis1=1, axis2=2), wrt=(0,)),
    Case("_np_trace", [whole(3, 3, low=90, high=99, dtype="int8")]),
    Case("_np_trace", [real(0, 2)]),
    Case("_npi_tril", [real(2, 3, 4)], dict(k=1), wrt=(0,)),
    Case("_npi_tril", [real(3)], dict(k=-1), wrt=(0,)),
    Case("_npi_diag_indices_from", [real(2, 2, 2)]),
    Case("_npi_diff", [real(4, 2)], dict(n=2, axis=0), wrt=(0,)),
    Case("_npi_diff", [whole(5, dtype="uint8")]),
    Case("_npi_diff", [real(2, 3)], dict(n=4)),
    Case(
        "_npi_ediff1d",
        [real(2, 2), real(2), real(1, 3)],
        dict(to_begin_arr_given=True, to_end_arr_given=True),
        wrt=(0, 1, 2),
    ),
    Case("_npi_ediff1d", [real(3), real(2)], dict(to_begin_scalar=4, to_end_arr_given=True)),
    Case("_npi_ediff1d", [whole(dtype="int32")], dict(to_end_scalar=2.5)),
    *(
        Case("_npi_percentile", [real(2, 5), [0, 12.5, 40, 100]], dict(axis=1, interpolation=kind))
        for kind in ("linear", "higher", "lower", "midpoint", "nearest")
    ),
    Case("_npi_percentile", [whole(2, 3, 2, dtype="int64")], dict(q_scalar=30, axis=(0, 2), keepdims=True)),
    Case("_npi_percentile", [real(2, 3, dtype="float64")], dict(q_scalar=30)),
    Case("_npi_percentile", [[1, np.nan, 2]], dict(q_scalar=0)),
    Case("_npi_polyval", [real(4), real(2, 3)], wrt=(0, 1)),
    Case("_npi_polyval", [whole(3, dtype="int32"), whole(dtype="int32")]),
    Case("_npi_polyval", [real(0), real(2)]),
    Case("_npi_einsum", [real(2, 3), real(3, 4), real(4)], dict(subscripts="ij,jk,k"), wrt=(0, 1, 2)),
    Case("_npi_einsum", [real(2, 3, 3)], dict(subscripts="...ii->...i"), wrt=(0,)),
    Case("_npi_einsum", [real(), real(1, 3), real(2, 3)], dict(subscripts=",ij,ij->ji", optimize=1)),
    *(
        Case("_npi_einsum", [whole(3, dtype=x), whole(3, dtype=x)], dict(subscripts="i,i"))
        for x in ("int8", "float16")
    ),
    Case("_npi_hanning", [], dict(M=6)),
    Case("_npi_hanning", [], dict(M=0)),
    Case("_npi_hamming", [], dict(M=5, dtype="float16")),
    Case("_npi_hamming", [], dict(M=1)),
    Case("_npi_blackman", [], dict(M=4, dtype="float64")),
]
