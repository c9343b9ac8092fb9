"""The helpers with which MXNet's tutorials get their data."""

import os
from pathlib import Path

import numpy as np

from mxjax._core.errors import listed, require
from mxjax._core.formats.datasets import load_mnist
from mxjax.gluon import utils

__all__ = ["download", "get_mnist"]


def download(
    url: str, fname: str | None = None, dirname: str | None = None, overwrite: bool = False, retries: int = 5
) -> str:
    """Fetch a URL into `dirname`, unless the file is there already. Returns the file's path."""
    path = os.path.join(dirname or "", fname or url.rpartition("/")[2])
    return utils.download(url, path, overwrite, retries=retries)


def get_mnist() -> dict[str, np.ndarray]:
    """MNIST from its four .gz files in the working folder or in `data`, with pixels from 0 to 1."""
    found = {}
    for key, part in (("train", "train"), ("test", "t10k")):
        names = [f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"]
        folders = [folder for folder in (".", "data") if all(Path(folder, x).exists() for x in names)]
        require(folders, f"get_mnist downloads nothing: put {listed(names)} in {Path.cwd()}")
        images, labels = load_mnist(Path(folders[0], names[0]), Path(folders[0], names[1]))
        found[f"{key}_data"] = images[:, None].astype("float32") / 255
        found[f"{key}_label"] = labels.astype("int8")
    return found
