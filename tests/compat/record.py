"""Record MXNet 1.9.1's answers to the cases. Run from the checkout, with a Python that has MXNet:

python -m tests.compat.record [FAMILY ...]
"""

import os
import sys

import numpy as np

from mxjax._parity.answers import PLAIN_KERNELS, RECORDED
from mxjax._parity.case import families
from mxjax._parity.routes import run_with_nd


def main(names):
    os.environ.update(PLAIN_KERNELS)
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
