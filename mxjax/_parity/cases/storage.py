from mxjax._parity.case import Case, real

# A case's arrays are dense. tests/ops/sparse has the sparse forms.
CASES = [Case("cast_storage", [real(2, 3)], dict(stype="default"), wrt=(0,))]
