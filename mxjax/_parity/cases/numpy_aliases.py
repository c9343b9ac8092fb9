"""Classic operators under their names in NumPy mode, on the 0-d and empty arrays that they meet there."""

import numpy as np

from mxjax._parity.case import Case, real, whole

MASK = np.array([True, False])

CASES = [
    Case("_npi_cast", [real()], dict(dtype="bool")),
    Case("_npi_clip", [real()], dict(a_min=0, a_max=1), wrt=(0,)),
    Case("_npi_maximum", [real(), real(2)], wrt=(0, 1)),
    Case("_npi_minimum_scalar", [real()], dict(scalar=1), wrt=(0,)),
    Case("_npi_full", [], dict(shape=(), value=2)),
    Case("_npi_linspace", [], dict(start=0, stop=1, num=0)),
    Case("_npi_expand_dims", [real()], dict(axis=0), wrt=(0,)),
    Case("_npi_swapaxes", [real(0, 2)], dict(dim1=0, dim2=1)),
    Case("_npi_slice", [real(3, 2)], dict(begin=(1,), end=(1,))),
    Case("_npi_slice", [real(0, 2)], dict(begin=(None, 1), end=(None, None))),
    Case("_npi_split", [real(2, 0)], dict(indices=(0, 1), axis=0)),
    Case("_npi_split", [real(2)], dict(indices=(0, 1), axis=0, squeeze_axis=True)),
    Case("_npi_take", [real(3), whole(high=3, dtype="int64")], wrt=(0,)),
    Case("_npi_take", [real(3, 2), whole(0, dtype="int32")]),
    Case("_npi_gather_nd", [real(3, 2), whole(2, 1, high=2, dtype="int64")], wrt=(0,)),
    Case("_npi_tile", [real()], dict(reps=(2,)), wrt=(0,)),
    Case("_npi_tile", [MASK], dict(reps=(0, 2))),
    Case("_np_repeat", [real()], dict(repeats=2)),
    Case("_np_repeat", [real(0, 2)], dict(repeats=2, axis=1)),
    Case("_npi_sort", [real(2, 3)], dict(axis=None)),
    Case("_npi_sort", [real()], dict(axis=None)),
    Case("_npi_argsort", [real(0, 3)], dict(dtype="int64")),
    Case("_npi_argsort", [real()], dict(axis=None, dtype="int64")),
    Case("_np_cumsum", [real()], wrt=(0,)),
    Case("_np_cumsum", [real(0, 2)], dict(axis=0)),
    Case("_np_cumsum", [MASK]),
    Case("_npx_activation", [real()], dict(act_type="tanh"), wrt=(0,)),
    Case("_npx_erf", [real()], wrt=(0,)),
    Case("_npx_softmax", [real(0, 3)]),
    Case("_npx_one_hot", [whole(high=3)], dict(depth=3)),
    Case("_npx_pick", [real(2, 3), whole(2, high=3, dtype="int64")], wrt=(0,)),
    Case("_npx_embedding", [whole(high=3), real(3, 2)], dict(input_dim=3, output_dim=2), wrt=(1,)),
    Case("_npx_batch_flatten", [real(0, 2, 3)]),
    Case("_npx_shape_array", [real()]),
    Case("_npx_topk", [real(3)], dict(k=1)),
]
