"""MNIST and Fashion-MNIST."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset
from pixfeed.datasets.items import sample_index, sample_indices
from pixfeed.datasets.mnist.idx import read_idx
from pixfeed.errors import DecodeError


@dataclass(frozen=True)
class _Edition:
    folder: str  # as torchvision names it
    classes: tuple[str, ...]
    mirrors: tuple[str, ...]
    checksums: dict[tuple[str, str], str]  # MD5 of the gzipped file, by split and content


_DIGITS = _Edition(
    "MNIST",
    tuple("0123456789"),
    ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"),
    {
        ("train", "images"): "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        ("train", "labels"): "d53e105ee54ea40749a09fcbcd1e9432",
        ("test", "images"): "9fb629c4189551a2d022fa330f9573f3",
        ("test", "labels"): "ec29112dd5afa0611ce80d1b7f02629c",
    },
)
_FASHION = _Edition(
    "FashionMNIST",
    ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    (
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    {
        ("train", "images"): "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        ("train", "labels"): "25c81989df183df01b3e8a0aad5dffbe",
        ("test", "images"): "bef4ecab320f06d8554ea6380940ec79",
        ("test", "labels"): "bb300cfdad3c16e7a12a480ee83cd310",
    },
)
_DIMENSIONS = {"images": 3, "labels": 1}
_PREFIXES = {"train": ("train",), "test": ("t10k", "test")}


@public()
class MNIST(Dataset):
    """MNIST's digits, or Fashion-MNIST's clothes, from IDX files.

    `dataset[i]` is `(image, label)`. A list of indices, or a slice, gives `(images, labels)` as arrays.

    Args:
        root: The folder of the files, gzipped or not, or the one above torchvision's `MNIST/raw`.
        split: "train" or "test".
        download: Fetch missing files into `root/MNIST/raw`, and verify their checksums.
        fashion: Fashion-MNIST, whose folder is `FashionMNIST/raw`.
        mirrors: Addresses of folders to download from, in place of the usual ones.

    Attributes:
        images: uint8, (N, 28, 28).
        labels: int64, (N,).
        classes: The name of each label.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        split: Literal["train", "test"] = "train",
        download: bool = False,
        fashion: bool = False,
        mirrors: Sequence[str] | None = None,
    ) -> None:
        self.root = os.path.expanduser(os.fsdecode(root))
        self.split = checks.choice("split", split, _PREFIXES)
        edition = _FASHION if checks.flag("fashion", fashion) else _DIGITS
        mirrors = edition.mirrors if mirrors is None else _checked_mirrors(mirrors)
        files = _Files(self.root, edition, split, mirrors if checks.flag("download", download) else ())
        images_path, labels_path = files.locate()
        self.classes = list(edition.classes)
        self.images, labels = files.read(images_path, "images"), files.read(labels_path, "labels")
        if len(self.images) != len(labels):
            cause = f"the counts disagree: it has {len(labels)} labels, but {images_path} has {len(self.images)} images"
            raise DecodeError(labels_path, cause)
        self.labels = labels.astype(np.int64)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> tuple[Array, Any]:
        if np.ndim(index) == 0 and not isinstance(index, slice):
            index = sample_index(index, len(self.labels))
            return self.images[index].copy(), self.labels.item(index)
        rows = sample_indices(index, len(self))
        return self.images[rows], self.labels[rows]

    def __repr__(self) -> str:
        return f"<MNIST {self.root!r}: {len(self)} {self.split} images>"

    def get_batch(self, indices: Array) -> Batch:
        return list(self.images[indices]), self.labels[indices]

    def flat(self, indices: Any = None) -> Array:
        """The images, or those at `indices`, as float32 rows of 784 values from 0 to 1."""
        images = self.images if indices is None else self.images[sample_indices(indices, len(self))]
        return images.reshape(-1, self.images.shape[1] * self.images.shape[2]) / np.float32(255)


def _checked_mirrors(mirrors: Sequence[str]) -> Sequence[str]:
    are_urls = isinstance(mirrors, list | tuple) and all(isinstance(url, str) and "://" in url for url in mirrors)
    if not (are_urls and mirrors):
        raise TypeError(f"mirrors must be a list of one or more URLs, got {checks.shown(mirrors)}")
    return mirrors


class _Files:
    """One split's two files. Without mirrors nothing is downloaded."""

    def __init__(self, root: str, edition: _Edition, split: str, mirrors: Sequence[str]) -> None:
        self._root, self._edition, self._split, self._mirrors = root, edition, split, mirrors
        self._raw = os.path.join(root, edition.folder, "raw")

    def locate(self) -> list[str]:
        """The images' path and the labels'."""
        # A folder named for the edition comes first: both editions use the same file names.
        for folder in self._raw, os.path.dirname(self._raw), self._root, os.path.join(self._root, "raw"):
            images, labels = (_find(folder, self._split, content) for content in _DIMENSIONS)
            if images and labels:
                return [images, labels]
        if self._mirrors:
            return [_find(self._raw, self._split, content) or self._download(content) for content in _DIMENSIONS]
        hint = "pass download=True to fetch them"
        if self._edition is _DIGITS and os.path.isdir(os.path.join(self._root, _FASHION.folder)):
            hint += ", or fashion=True to read Fashion-MNIST"
        names = " and ".join(map(self._name, _DIMENSIONS))
        raise FileNotFoundError(f"expected {names}, gzipped or not, in {self._root} or {self._raw}; {hint}")

    def read(self, path: str, content: str) -> Array:
        try:
            return read_idx(path, _DIMENSIONS[content])
        except DecodeError:
            # What another tool's interrupted download left is fetched again. No other file is ever replaced.
            if not self._mirrors or path != self._download_path(content):
                raise
        return read_idx(self._download(content), _DIMENSIONS[content])

    def _name(self, content: str) -> str:
        return f"{_PREFIXES[self._split][0]}-{content}-idx{_DIMENSIONS[content]}-ubyte"

    def _download_path(self, content: str) -> str:
        return os.path.join(self._raw, f"{self._name(content)}.gz")

    def _download(self, content: str) -> str:
        from pixfeed.datasets.mnist.download import download

        path = self._download_path(content)
        download(path, self._mirrors, self._edition.checksums[self._split, content])
        return path


def _find(folder: str, split: str, content: str, *, nested: bool = True) -> str | None:
    """Unpacking tools turn "-idx3" into ".idx3", and some put the file in a folder of its own name."""
    spelling = rf"({'|'.join(_PREFIXES[split])})[-_.]{content}([-_.]idx\d?([-_.]ubyte)?)?(\.gz)?"
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        if re.fullmatch(spelling, name, re.IGNORECASE):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                return path
            if nested and (inner := _find(path, split, content, nested=False)):
                return inner
    return None
