"""The helpers with which MXNet's tutorials get their data. Only `download` uses the network."""

import bz2
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mxjax import io
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import archives, files
from mxjax._core.formats.datasets import load_mnist
from mxjax._core.formats.files import PathLike
from mxjax.gluon import utils

__all__ = [
    "download",
    "download_model",
    "get_bz2_data",
    "get_cifar10",
    "get_im2rec_path",
    "get_mnist",
    "get_mnist_iterator",
    "get_mnist_pkl",
    "get_mnist_ubyte",
    "get_zip_data",
]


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


def _missing(folder: PathLike, names: Sequence[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


def _require_files(folder: PathLike, names: Sequence[str], archive: str | None = None) -> None:
    """Raise unless the files are in the folder, or come out of the zip archive there."""
    if archive and _missing(folder, names) and Path(folder, archive).exists():
        _unzip(Path(folder, archive))
    if missing := _missing(folder, names):
        wanted = listed(missing) + (f", or {archive}," if archive else "")
        raise MXNetError(f"mxjax downloads nothing: put {wanted} in {Path(folder).absolute()}")


def _unzip(path: Path) -> None:
    """Unpack an archive beside itself. Files that are already there stay as they are."""
    with files.reading(path) as stream, archives.archive(stream, str(path)) as listing:
        for name in _missing(path.parent, listing.names):
            target = (path.parent / name).resolve()
            require(target.is_relative_to(path.parent.resolve()), f"{name} in {path} is outside its folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            with listing.open(name) as source, files.replacing(target) as out:
                shutil.copyfileobj(source, out)


def get_mnist_ubyte() -> None:
    """Make sure that `data` has MNIST's four files, which may be in `mnist.zip` there."""
    parts = ("images-idx3-ubyte", "labels-idx1-ubyte")
    _require_files("data", [f"{kind}-{part}" for kind in ("train", "t10k") for part in parts], "mnist.zip")


def get_mnist_pkl() -> None:
    """Make sure that `data` has `mnist.pkl.gz`."""
    _require_files("data", ["mnist.pkl.gz"])


def get_cifar10() -> None:
    """Make sure that `data/cifar` has CIFAR-10's record files, which may be in `data/cifar10.zip`."""
    _require_files("data", ["cifar/train.rec", "cifar/test.rec"], "cifar10.zip")


def get_mnist_iterator(
    batch_size: int, input_shape: Sequence[int], num_parts: int = 1, part_index: int = 0
) -> tuple[io.MNISTIter, ...]:
    """The training and test iterators over the files in `data`. Images are flat unless they have 3 axes."""
    get_mnist_ubyte()
    return tuple(
        io.MNISTIter(
            image=f"data/{kind}-images-idx3-ubyte",
            label=f"data/{kind}-labels-idx1-ubyte",
            batch_size=batch_size,
            flat=len(input_shape) != 3,
            num_parts=num_parts,
            part_index=part_index,
        )
        for kind in ("train", "t10k")
    )


def _local_archive(data_dir: PathLike, url: str, name: str) -> Path:
    path = Path(data_dir, name)
    require(path.exists(), f"mxjax downloads nothing: put {name}, from {url}, in {Path(data_dir).absolute()}")
    return path


def get_zip_data(data_dir: PathLike, url: str, data_origin_name: str) -> None:
    """Unpack the zip archive `data_origin_name` in `data_dir`. `url` only tells the user where to get it."""
    _unzip(_local_archive(data_dir, url, data_origin_name))


def get_bz2_data(data_dir: PathLike, data_name: str, url: str, data_origin_name: str) -> None:
    """Unless `data_dir` has `data_name`, unpack it from the bzip2 file `data_origin_name` there."""
    if _missing(data_dir, [data_name]):
        packed = _local_archive(data_dir, url, data_origin_name)
        with files.replacing(Path(data_dir, data_name)) as out, bz2.open(packed) as source:
            try:
                shutil.copyfileobj(source, out)
            except (OSError, EOFError) as error:
                raise MXNetError(f"cannot unpack {packed}: {error}") from error


def download_model(
    model_name: str, dst_dir: PathLike = "./", meta_info: Mapping[str, Any] | None = None
) -> tuple[str | None, int]:
    """The prefix and epoch, 0, of a checkpoint in `dst_dir`. The prefix is None if `meta_info` lacks it."""
    if meta_info is not None and model_name not in meta_info:
        return None, 0
    _require_files(dst_dir, [f"{model_name}-symbol.json", f"{model_name}-0000.params"])
    return os.path.join(dst_dir, model_name), 0


def get_im2rec_path(home_env: str = "MXNET_HOME") -> str:
    """The path of MXNet's `tools/im2rec.py`, in the folder that this environment variable names."""
    path = os.path.join(os.environ.get(home_env, ""), "tools", "im2rec.py")
    if home_env not in os.environ or not os.path.isfile(path):
        raise FileNotFoundError(f"mxjax has no im2rec.py; set {home_env} to a folder with tools/im2rec.py")
    return path
