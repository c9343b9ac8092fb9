from mxjax._parity.case import Case, real

# MXNet's nd cannot pass the moving average.
CASES = [Case("IdentityAttachKLSparseReg", [real(2, 3), [0.5, 0.5, 0.5]], formula=lambda x, average: x)]
