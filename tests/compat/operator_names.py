"""The names of MXNet 1.9.1's operators. To record them, run from the checkout, with a Python that has it:

python -m tests.compat.operator_names
"""

import ctypes
from pathlib import Path

FILE = Path(__file__).with_suffix(".txt")
"""One line for each operator but the gradients, with all its names."""


def recorded():
    return [line.split() for line in FILE.read_text(encoding="utf-8").splitlines()]


def record():
    import mxnet

    names = {}
    for name in sorted(mxnet.operator.get_all_registered_operators()):
        handle = ctypes.c_void_p()
        mxnet.base.check_call(mxnet.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
        names.setdefault(handle.value, []).append(name)
    lines = [" ".join(each) for each in names.values() if "backward" not in each[0]]
    FILE.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    record()
