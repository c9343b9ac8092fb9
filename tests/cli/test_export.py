import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from mxjax.demo import PREFIX, samples

WITHOUT_MXJAX = """
import pathlib, sys
sys.modules["mxjax"] = None  # so that importing it fails
import jax, numpy as np
program = jax.export.deserialize(bytearray(pathlib.Path("model.jaxexport").read_bytes()))
images = np.load("images.npy")
np.save("outputs.npy", np.concatenate([program.call(batch)[0] for batch in (images[:1], images[1:])]))
"""


def test_the_file_gives_mxnets_outputs_at_any_batch_size_without_mxjax(mxjax):
    assert {
        "Wrote model.jaxexport for cpu, cuda, tpu",
        "data float32 (N, 1, 8, 8)",
        "softmax_output float32 (N, 10)",
    } <= set(mxjax("export", PREFIX))
    np.save("images.npy", samples().data.astype("float32"))
    subprocess.run([sys.executable, "-I", "-c", WITHOUT_MXJAX], check=True, timeout=120)
    np.testing.assert_allclose(np.load("outputs.npy"), samples().mxnet_output, atol=1e-5)


def test_the_options_shape_the_program(mxjax):
    options = ("--shape", "4,1,8,8", "--fixed", "--dtype", "data=uint8", "--select", "fc1")
    assert {"Wrote a.bin for cpu", "data uint8 (4, 1, 8, 8)", "fc1_output float32 (4, 32)"} <= set(
        mxjax("export", PREFIX, "-o", "a.bin", "--platforms", "cpu", *options)
    )


def test_a_bad_option_writes_nothing(mxjax):
    mxjax("export", PREFIX, "--shape", "batch,3,8,8", error="input 'data' has shape")
    mxjax("export", PREFIX, "-o", "net-0001.params", error="named like another kind of file")
    assert not list(Path().iterdir())


def test_an_onnx_file_gives_mxnets_outputs_at_any_batch_size(mxjax):
    lines = mxjax("export", PREFIX, "-o", "net.onnx")
    assert {"Wrote net.onnx", "data float32 (N, 1, 8, 8)", "softmax_output float32 (N, 10)"} <= set(lines)
    assert re.fullmatch(r"Largest difference from the model: \d.\de-0\d \(tolerance 0.001\)", lines[1])
    (got,) = onnxruntime.InferenceSession("net.onnx").run(None, {"data": samples().data.astype("float32")})
    np.testing.assert_allclose(got, samples().mxnet_output, atol=1e-5)


def test_options_of_another_format_are_refused(mxjax):
    mxjax("export", PREFIX, "-o", "net.onnx", "--platforms", "cpu", error="only to StableHLO")
    mxjax("export", PREFIX, "--tolerance", "1", error="does not apply to StableHLO")
    mxjax("export", PREFIX, "-o", "net.onnx", "--tolerance", "0", error="the tolerance is 0")
    assert not list(Path().iterdir())
