"""Small images and image files for tests."""

import struct

import numpy as np

from mxjax import recordio

SIZES = [(11, 14), (15, 10), (8, 8), (5, 7), (21, 13)]


def pictures():
    rng = np.random.RandomState(0)
    return [rng.randint(0, 255, (*size, 3)).astype("uint8") for size in SIZES]


def save_records(folder, label=float):
    """The pictures as PNG, with `label(position)`. Returns the arguments that name the files."""
    paths = {"path_imgidx": folder / "a.idx", "path_imgrec": folder / "a.rec"}
    writer = recordio.MXIndexedRecordIO(*paths.values(), "w")
    for i, picture in enumerate(pictures()):
        writer.write_idx(i, recordio.pack_img((0, label(i), 100 + i, 0), picture[..., ::-1], img_fmt=".png"))
    writer.close()
    return paths


def boxes(position):
    return [2, 5, position, 0.125, 0.25, 0.5, 0.75, *[1, 0.25, 0.25, 1, 1] * (position % 2)]


def save_mnist(folder):
    """Seven images of 2 by 3 pixels that count up, with the labels 0 to 6."""
    paths = {"image": folder / "train-images-idx3-ubyte", "label": folder / "train-labels-idx1-ubyte"}
    paths["image"].write_bytes(struct.pack(">4I", 2051, 7, 2, 3) + bytes(range(42)))
    paths["label"].write_bytes(struct.pack(">2I", 2049, 7) + bytes(range(7)))
    return paths


def label_epochs(iterator, count):
    """The (labels, pad) of each batch of some epochs."""
    epochs = []
    for _ in range(count):
        epochs.append([(batch.label[0].asnumpy().tolist(), batch.pad) for batch in iterator])
        iterator.reset()
    return epochs
