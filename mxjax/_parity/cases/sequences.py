import numpy as np

from mxjax._parity.case import Case, real, whole

STEPS = real(3, 2, 2)
BYTES = whole(3, 3, dtype="uint8")
LENGTHS = dict(use_sequence_length=True)

CASES = [
    Case("SequenceLast", [STEPS, [1.9, 3.2]], LENGTHS, wrt=(0,)),
    Case("SequenceLast", [BYTES, np.array([2, 1, 3], "int32")], dict(LENGTHS, axis=1)),
    Case("SequenceLast", [STEPS], dict(axis=1)),
    Case("SequenceMask", [STEPS, [1.9, 5]], dict(LENGTHS, value=-3), wrt=(0,)),
    Case("SequenceMask", [whole(2, 3, dtype="int32"), [0, 2]], dict(LENGTHS, axis=1, value=-1.7)),
    Case("SequenceMask", [STEPS], dict(value=1)),
    Case("SequenceReverse", [STEPS, [2.5, 3]], LENGTHS, wrt=(0,)),
    Case("SequenceReverse", [BYTES, np.array([0, 2, 3], "int64")], LENGTHS),
    Case("SequenceReverse", [STEPS], wrt=(0,)),
]
