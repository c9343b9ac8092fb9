from mxjax._parity.case import Case, real

PLAIN, MODULATED = "_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution"
GROUPED = dict(
    kernel=(2, 3), stride=(2, 1), dilate=(1, 2), pad=(0, 1), num_filter=6, num_group=2, num_deformable_group=3
)
PADDED = dict(kernel=(3, 3), pad=(1, 1), num_filter=2, no_bias=True)

# MXNet's CPU build has no gradient for the modulated form.
CASES = [
    Case(PLAIN, [real(2, 2, 3, 4), real(2, 18, 3, 4), real(2, 2, 3, 3)], PADDED, wrt=(0, 1, 2)),
    Case(PLAIN, [real(2, 6, 4, 5), real(2, 36, 2, 3), real(6, 3, 2, 3), real(6)], GROUPED, wrt=(0, 1, 2, 3)),
    Case(MODULATED, [real(2, 2, 3, 4), real(2, 18, 3, 4), real(2, 9, 3, 4), real(2, 2, 3, 3)], PADDED),
    Case(
        MODULATED,
        [real(2, 6, 4, 5), real(2, 36, 2, 3), real(2, 18, 2, 3), real(6, 3, 2, 3), real(6)],
        GROUPED,
    ),
]
