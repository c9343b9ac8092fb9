"""Data sets of images, all from local files. An image is (height, width, channels) bytes."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mxjax import image, recordio
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import datasets, files
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import in_mode
from mxjax.base import data_dir
from mxjax.context import cpu
from mxjax.gluon.data.dataset import Dataset, RecordFileDataset, _DownloadedDataset
from mxjax.ndarray.host import from_host

__all__ = ["MNIST", "FashionMNIST", "CIFAR10", "CIFAR100", "ImageRecordDataset", "ImageFolderDataset"]

Transform = Callable[[Any, Any], Any] | None


class _LocalFiles(_DownloadedDataset):
    _folder: str
    """The usual folder's name."""
    _origin: str

    def __init__(self, root: PathLike | None = None, train: bool = True, transform: Transform = None) -> None:
        self._train = train
        super().__init__(
            os.path.join(data_dir(), "datasets", self._folder) if root is None else root, transform
        )

    def _find(self, names: list[str], spellings: tuple[str, ...]) -> list[str]:
        """The files' paths, under the first spelling that gives them all."""
        for spelling in spellings:
            paths = [os.path.join(self._root, spelling.format(name)) for name in names]
            if all(map(os.path.isfile, paths)):
                return paths
        raise MXNetError(
            f"mxjax downloads nothing: put {listed(map(spellings[0].format, names))}, from {self._origin}, "
            f"in {self._root}, or pass their folder as root"
        )

    def _keep(self, images: np.ndarray, labels: np.ndarray) -> None:
        self._data, self._label = in_mode(from_host(images, cpu())), labels.astype("int32")


class MNIST(_LocalFiles):
    """MNIST's handwritten digits, from local files.

    An example is a uint8 image of shape (28, 28, 1) and an int32 label from 0 to 9. Nothing is downloaded: a
    missing file raises, and the message says what to put where.

    Args:
        root: The folder with `train-images-idx3-ubyte` and the other three files, gzipped or not. The default
            is `$MXNET_HOME/datasets/mnist`.
        train: Whether to read the training set or the test set.
        transform: A function of `(image, label)` whose result is the example. `transform_first` changes the
            image alone.
    """

    _folder, _origin = "mnist", "the MNIST database"

    def _get_data(self) -> None:
        part = "train" if self._train else "t10k"
        paths = self._find([f"{part}-images-idx3-ubyte", f"{part}-labels-idx1-ubyte"], ("{}.gz", "{}"))
        images, labels = datasets.load_mnist(*paths)
        self._keep(images[..., None], labels)


class FashionMNIST(MNIST):
    """Clothes in MNIST's form, by default from `$MXNET_HOME/datasets/fashion-mnist`.

    It has ten classes, and the arguments and file names of `MNIST`.
    """

    _folder, _origin = "fashion-mnist", "Fashion-MNIST"


class CIFAR10(_LocalFiles):
    """CIFAR-10's photographs, from local files.

    An example is a uint8 image of shape (32, 32, 3) and an int32 label from 0 to 9. Nothing is downloaded.

    Args:
        root: The folder into which `cifar-10-binary.tar.gz` was unpacked, by default
            `$MXNET_HOME/datasets/cifar10`.
        train: Whether to read the training set or the test set.
        transform: A function of `(image, label)` whose result is the example. `transform_first` changes the
            image alone.
    """

    _folder, _origin = "cifar10", "the archive cifar-10-binary.tar.gz"

    def _get_data(self) -> None:
        names = [f"data_batch_{i}.bin" for i in range(1, 6)] if self._train else ["test_batch.bin"]
        parts = [
            datasets.load_cifar(path, 1) for path in self._find(names, ("{}", "cifar-10-batches-bin/{}"))
        ]
        images, labels = map(np.concatenate, zip(*parts))
        self._keep(images, labels[:, 0])


class CIFAR100(CIFAR10):
    """CIFAR-100's photographs, in the form of `CIFAR10`.

    Args:
        root: The folder into which `cifar-100-binary.tar.gz` was unpacked, by default
            `$MXNET_HOME/datasets/cifar100`.
        fine_label: Whether the labels are the 100 classes. By default they are the 20 superclasses.
        train: Whether to read the training set or the test set.
        transform: A function of `(image, label)` whose result is the example. `transform_first` changes the
            image alone.
    """

    _folder, _origin = "cifar100", "the archive cifar-100-binary.tar.gz"

    def __init__(
        self,
        root: PathLike | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform = None,
    ) -> None:
        self._fine_label = fine_label
        super().__init__(root, train, transform)

    def _get_data(self) -> None:
        (path,) = self._find(["train.bin" if self._train else "test.bin"], ("{}", "cifar-100-binary/{}"))
        images, labels = datasets.load_cifar(path, 2)
        self._keep(images, labels[:, int(self._fine_label)])


class ImageRecordDataset(RecordFileDataset):
    """The images and labels of an indexed RecordIO file.

    An example is a uint8 image of shape (height, width, channels), and the record's label: a float, or an
    array if it has several.

    Args:
        filename: The `.rec` file. Its `.idx` file must lie beside it, under the same name.
        flag: 1 for three RGB channels, or 0 for one grey channel.
        transform: A function of `(image, label)` whose result is the example. `transform_first` changes the
            image alone.

    Examples:
        >>> writer = mx.recordio.MXIndexedRecordIO("images.idx", "images.rec", "w")
        >>> header, pixels = mx.recordio.IRHeader(0, 7, 0, 0), np.full((8, 8, 3), 200, "uint8")
        >>> writer.write_idx(0, mx.recordio.pack_img(header, pixels, img_fmt=".png"))
        >>> writer.close()
        >>> image, label = mx.gluon.data.vision.ImageRecordDataset("images.rec")[0]
        >>> image.shape, label
        ((8, 8, 3), 7.0)
    """

    def __init__(self, filename: PathLike, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: Any) -> Any:
        header, body = recordio.unpack(super().__getitem__(idx))
        try:
            example = image.imdecode(body, self._flag), header.label
        except MXNetError as error:
            raise MXNetError(f"{self.filename}, record {idx}: {error}") from error
        return example if self._transform is None else self._transform(*example)


class ImageFolderDataset(Dataset):
    """The JPEG and PNG files in a folder that has one subfolder for each class.

    An example is a uint8 image of shape (height, width, channels), and its subfolder's position in `synsets`,
    the sorted list of their names. `items` lists each (path, label). Other files are left out, with a
    warning.

    Args:
        root: The folder of subfolders.
        flag: 1 for three RGB channels, or 0 for one grey channel.
        transform: A function of `(image, label)` whose result is the example. `transform_first` changes the
            image alone.

    Examples:
        >>> import os, PIL.Image
        >>> os.makedirs("pets/cat")
        >>> PIL.Image.new("RGB", (6, 4)).save("pets/cat/1.png")
        >>> dataset = mx.gluon.data.vision.ImageFolderDataset("pets")
        >>> image, label = dataset[0]
        >>> image.shape, dataset.synsets[label]
        ((4, 6, 3), 'cat')
    """

    def __init__(self, root: PathLike, flag: int = 1, transform: Transform = None) -> None:
        self._root, self._flag, self._transform = files.path_text(root), flag, transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    def _list_images(self, root: str) -> None:
        require(os.path.isdir(root), f"there is no folder {root}")
        entries = sorted(os.listdir(root))
        self.synsets = [name for name in entries if os.path.isdir(os.path.join(root, name))]
        self.items: list[tuple[str, int]] = []
        skipped = sorted({*entries} - {*self.synsets})
        for label, folder in enumerate(self.synsets):
            for name in sorted(os.listdir(os.path.join(root, folder))):
                # macOS leaves a "._" file, which is no image, beside each one that it copies.
                if os.path.splitext(name)[1].lower() in self._exts and not name.startswith("._"):
                    self.items.append((os.path.join(root, folder, name), label))
                else:
                    skipped.append(os.path.join(folder, name))
        if skipped:
            warnings.warn(
                f"not JPEG or PNG files in a folder of {root}, so left out: {listed(skipped)}", stacklevel=3
            )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        example = image.imread(path, self._flag), label
        return example if self._transform is None else self._transform(*example)
