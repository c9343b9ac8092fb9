"""Record MXNet 1.9.1's answers to the cases. Run from the checkout, with a Python that has MXNet:

python -m tests.compat.record [FAMILY ...]
"""

import os
import sys

import numpy as np

from mxjax._parity.case import RECORDED, families
from mxjax._parity.routes import run_with_nd


def main(names):
    # MXNet's plain kernels are the reference: its oneDNN ones have faults of their own.
    os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0", MXNET_SAFE_ACCUMULATION="1")
    os.environ.update(MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0")
    import mxnet

    for family, cases in families().items():
        if names and family not in names:
            continue
        answers, rejected = {}, []
        for case in (case for case in cases if not case.formula):
            try:
                answers.update({f"{case.id}/{key}": x for key, x in run_with_nd(mxnet, case).items()})
            except mxnet.MXNetError as error:
                rejected.append(f"MXNet rejects {case}:\n{error}")
        if rejected:
            sys.exit("\n".join(rejected))
        np.savez_compressed(RECORDED / f"{family}.npz", **answers)
        print(f"{family}: {len(cases)} cases")


if __name__ == "__main__":
    main(sys.argv[1:])
