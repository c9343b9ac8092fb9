from mxjax._parity.case import Case, positive, real

ALL = (0, 1, 2)
SHOWN = dict(output_mean_var=True)

CASES = [
    Case("LayerNorm", [real(2, 4), positive(4), real(4)], wrt=ALL),
    Case("LayerNorm", [real(2, 3, 2), positive(3), real(3)], dict(SHOWN, axis=1, eps=0.1), wrt=ALL),
    Case("LayerNorm", [real(2, 4, dtype="float16"), *[positive(4, dtype="float16")] * 2]),
    Case("GroupNorm", [real(2, 4, 3), positive(2), real(2)], dict(num_groups=2), wrt=ALL),
    Case("GroupNorm", [real(2, 3, 2, 2), positive(3), real(3)], dict(SHOWN, num_groups=3, eps=0.1), wrt=ALL),
    Case("InstanceNorm", [real(2, 3, 2, 2), positive(3), real(3)], wrt=ALL),
    *(
        Case("L2Normalization", [real(2, 3, 2, 2)], dict(mode=mode, eps=0.01), wrt=(0,))
        for mode in ("instance", "channel", "spatial")
    ),
    Case("LRN", [real(2, 4, 2, 1)], dict(nsize=3, alpha=0.8), wrt=(0,)),
    Case("LRN", [real(1, 5, 1, 2)], dict(nsize=5, alpha=2, beta=0.4, knorm=1), wrt=(0,)),
]
