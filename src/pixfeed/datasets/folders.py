"""A dataset with one folder for each class."""

import functools
import operator
import os
import warnings
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.fingerprints import digest, label_text
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.strings import Strings
from pixfeed.io import listing


@public()
class ImageFolder(Dataset):
    """The images in `root/CLASS/`, at any depth, in torchvision's order. `dataset[i]` is `(path, label)`.

    Hidden files and folders, and those that operating systems and archives leave, are ignored.

    Args:
        root: The folder that holds one subfolder for each class.
        classes: None numbers the subfolders in sorted order. A list of names gives each its position as its label,
            whether or not this folder has it. A function from a subfolder's name gives its label, or None to skip it.

    Attributes:
        classes: The class names. With a function, the names of the subfolders that it kept.
        class_to_idx, targets, samples: As in torchvision. They describe the dataset; changing them does not change it.
    """

    _label_of: dict[str, Any] | None = None  # where a function gives the labels

    def __init__(self, root: PathLike, *, classes: Iterable[str] | Callable[[str], Any] | None = None) -> None:
        self.root = os.path.abspath(os.path.expanduser(os.fsdecode(root)))
        tree = listing.ClassFolders(self.root)
        subfolders = tree.names
        self.classes, label_of = _choose_classes(subfolders, classes)
        if callable(classes):
            self._label_of = label_of

        self._names, self._folders = Strings(), Strings()
        self._folder_labels: list[Any] = []
        folder_sizes = array("q")
        self._prefix = os.path.join(self.root, "")
        for name, label in label_of.items():
            for folder, names in tree.walk(name):
                if names:
                    folder_sizes.append(self._names.extend(names))
                    self._folders.extend(folder[len(self._prefix) :] + os.sep + "\0")
                    self._folder_labels.append(label)
        if not folder_sizes:
            raise FileNotFoundError(_no_images(self.root, len(tree.loose), subfolders, list(label_of)))
        self._folder_of = np.repeat(np.arange(len(folder_sizes), dtype=np.uint32), folder_sizes)

        if not callable(classes) and (unlisted := [name for name in subfolders if name not in label_of]):
            warnings.warn(f"{self.root}: left out folders that are not in classes: {_listed(unlisted)}", stacklevel=2)

    def __len__(self) -> int:
        return len(self._folder_of)

    def __getitem__(self, index: int) -> tuple[str, Any]:
        index = sample_index(index, len(self._folder_of))
        folder = self._folder_of.item(index)
        return self._prefix + self._folders[folder] + self._names[index], self._folder_labels[folder]

    def __repr__(self) -> str:
        return f"<ImageFolder {self.root!r}: {len(self)} images in {len(self.classes)} classes>"

    @property
    def labels(self) -> Labels:
        """Every sample's label: numbers as an array, anything else as a list."""
        return self._labels_of(self._folder_of)

    @functools.cached_property
    def class_to_idx(self) -> dict[str, Any]:
        if self._label_of is None:
            return {name: label for label, name in enumerate(self.classes)}
        return dict(self._label_of)

    @functools.cached_property
    def targets(self) -> list[Any]:
        return list(map(self._folder_labels.__getitem__, self._folder_of.tolist()))

    @property
    def samples(self) -> list[tuple[str, Any]]:
        if "samples" not in vars(self):
            vars(self)["samples"] = [ImageFolder.__getitem__(self, index) for index in range(len(self._folder_of))]
        return cast(list[tuple[str, Any]], vars(self)["samples"])

    @samples.setter
    def samples(self, samples: list[tuple[str, Any]]) -> None:
        # torchvision's users filter a dataset this way. A subclass may well read its own list.
        if type(self).__getitem__ is ImageFolder.__getitem__:
            message = "setting samples does not change an ImageFolder; give that list to the Loader as its dataset"
            warnings.warn(message, stacklevel=2)
        vars(self)["samples"] = samples

    def get_batch(self, indices: Array) -> Batch:
        folders = self._folder_of[indices]
        paths = map(operator.add, self._folders.take(folders, self._prefix), self._names.take(indices))
        return list(paths), self._labels_of(folders)

    def _labels_of(self, folders: Array) -> Labels:
        labels = self._collated_labels
        return list(map(labels.__getitem__, folders.tolist())) if isinstance(labels, list) else labels[folders]

    @functools.cached_property
    def _collated_labels(self) -> Labels:
        return collate_labels(self._folder_labels)

    def fingerprint(self) -> str:
        paths = self._folders.data, self._names.data, self._folder_of.astype("<u4")
        return digest(*paths, *map(label_text, self._folder_labels))


def _choose_classes(subfolders: list[str], classes: Any) -> tuple[list[str], dict[str, Any]]:
    """The class names, and the label of each subfolder that is used."""
    if callable(classes):
        label_of = {name: label for name in subfolders if (label := classes(name)) is not None}
        return list(label_of), label_of
    names = subfolders if classes is None else class_names(classes)
    position = {name: label for label, name in enumerate(names)}
    return names, {name: position[name] for name in subfolders if name in position}


def class_names(classes: Any) -> list[str]:
    # A set has no order to number by, and a mapping's values would be ignored.
    if isinstance(classes, str | bytes | set | frozenset | Mapping) or not isinstance(classes, Iterable):
        hint = " (for a dict, pass its .get)" if isinstance(classes, Mapping) else ""
        raise TypeError(f"classes must be a list of folder names or a function{hint}, got {checks.shown(classes)}")
    names = list(classes)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"classes must hold folder names as strings, got {checks.shown(names)}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"classes must name each class once, but repeats {_listed(repeated)}")
    return [str(name) for name in names]


def _no_images(root: str, loose_images: int, subfolders: list[str], used: list[str]) -> str:
    if subfolders and not used:
        found = f"classes= leaves out all of its folders: {_listed(subfolders)}"
    elif loose_images:
        found = f"it has {loose_images} directly inside, in no class folder"
    else:
        found = f"its files must end in one of {' '.join(listing.IMAGE_EXTENSIONS)}"
    example = os.path.join(root, "cat", "1.jpg")
    return f"no images found in {root}: expected one subfolder for each class, as in {example}; {found}"


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
