from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mxjax import Model, demo
from mxjax.demo import PREFIX
from tests.loader.graphs import op

SAMPLES = demo.samples()


@pytest.fixture(autouse=True)
def inputs(mxjax):
    np.save("x.npy", SAMPLES.data)
    np.savez("x.npz", data=SAMPLES.data, softmax_label=SAMPLES.label)
    for digit in (3, 6):
        Image.fromarray(SAMPLES.data[digit, 0] * 15).resize((32, 32), Image.NEAREST).convert("RGB").save(
            f"{digit}.png"
        )
    Image.fromarray(np.uint8([[[10, 20, 30], [40, 50, 60], [70, 80, 90]]])).save("row.png")
    Path("cut.png").write_bytes(Path("3.png").read_bytes()[:80])
    Path("names.txt").write_bytes("\r\n".join(f"n° {i}" for i in range(10)).encode("utf-8-sig") + b"\r\n\r\n")


@pytest.mark.parametrize("file", ["x.npy", "data=x.npy", "x.npz"])
def test_outputs_are_summarised_and_written(mxjax, file):
    (line,) = mxjax("run", PREFIX, "-o", "out.npz", file)
    assert line.startswith("softmax_output float32 (10, 10) min ") and "mean 0.1 " in line
    np.testing.assert_allclose(np.load("out.npz")["softmax_output"], SAMPLES.mxnet_output, atol=1e-5)


def test_images_take_the_models_size_and_channels(mxjax):
    lines = mxjax("run", PREFIX, "3.png", "6.png", "--scale", "1/15", "--labels", "names.txt", "--top", "1")
    assert [line.split(" ", 1)[-1] for line in lines] == ["3.png", "3 n° 3", "6.png", "6 n° 6"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", [[[10, 40, 70]], [[20, 50, 80]], [[30, 60, 90]]]),
        ("--size 1 --crop --bgr --scale 2 --mean 20,0,40 --std 10", [[[10]], [[10]], [[4]]]),
        ("--gray --layout NHWC --size 2,3", [[[18], [48], [78]]] * 2),
    ],
)
def test_image_options(mxjax, flags, expected):
    Model(op("_copy", "data", name="copy"), {}).save("identity")
    mxjax("run", "identity", "row.png", *flags.split(), "-o", "out.npz")
    assert np.load("out.npz")["copy_output"].tolist() == [expected]


def test_inner_outputs_are_selected(mxjax):
    (line,) = mxjax("run", PREFIX, *PREFIX.parent.glob("*.params"), "x.npy", "--select", "pool1")
    assert line.startswith("pool1_output float32 (10, 16, 4, 4) min 0 ")


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("", "no value is given for data"),
        ("image=x.npy", "does not use an input called 'image'"),
        ("data=x.npy x.npz", "'data' is given twice"),
        ("x.npy x.npy x.npy", "more files than the model has inputs"),
        ("x.npy --mean 0", "--mean would do nothing"),
        ("gone.png", "no such file"),
        ("names.txt", "not an image"),
        ("cut.png", "cannot read the image cut.png"),
        ("3.png --mean 1,2,3", "3 values for 1 channel"),
        ("3.png --size 16", "node 'fc1'"),
        ("x.npy --select fc1 --labels names.txt", "10 lines, but fc1_output has 32 classes"),
        ("x.npy --select pool1 --top 1", "a row of scores"),
    ],
)
def test_bad_input_gets_one_line(mxjax, words, error):
    mxjax("run", PREFIX, *words.split(), error=error)
