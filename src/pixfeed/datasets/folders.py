"""Datasets of images or videos with one folder for each class."""

import functools
import os
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.adapters import as_dataset, labels_of
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.class_names import check_numbering, check_spellings, class_names, listed
from pixfeed.datasets.fingerprints import digest, label_text
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.labels import collate_labels, taken
from pixfeed.datasets.paths import local_path
from pixfeed.datasets.splits import chosen, merged_error, split_folders, training_twin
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
        split: Such as "val", for `root/val/CLASS/` or `root/CLASS/val/`. Classes are numbered as in the training split.

    Attributes:
        classes: The class names. With a function, the names of the subfolders that it kept.
        class_to_idx, targets, samples: As in torchvision. Changing `samples` changes the dataset.
    """

    _extensions: listing.Extensions = listing.IMAGE_EXTENSIONS
    _noun = "images"
    _samples: list[Any] | None = None  # once the user has them, they are the dataset

    def __init__(
        self, root: PathLike, *, classes: Iterable[str] | Callable[[str], Any] | None = None, split: str | None = None
    ) -> None:
        self.root = os.path.abspath(local_path(root, "root"))
        classes = classes if classes is None or callable(classes) else class_names(classes)
        tree, inner_split = listing.ClassFolders(self.root, extensions=self._extensions), split
        if splits := split_folders(self.root, tree.names):
            if split is not None:
                self.root, inner_split = os.path.join(self.root, _only(splits, split, self.root)), None
                tree = listing.ClassFolders(self.root, extensions=self._extensions)
            elif not (isinstance(classes, list) and set(splits) & set(classes)):
                raise merged_error(self.root, splits, "If they are classes, list them in classes=")
        if classes is None:
            classes = _own_classes(self.root, tree.names, as_in_training=inner_split != split)
        if callable(classes):
            self.class_to_idx = {name: label for name in tree.names if (label := classes(name)) is not None}
        else:
            self.class_to_idx = {name: label for label, name in enumerate(classes)}
        self.classes = list(self.class_to_idx)
        label_of = {name: self.class_to_idx[name] for name in tree.names if name in self.class_to_idx}

        self._names, self._folders = Strings(), Strings()
        self._folder_labels: list[Any] = []
        folder_sizes = array("q")
        self._prefix = os.path.join(self.root, "")
        for name, label in label_of.items():
            for folder, names in _of_split(list(self._files(tree, name)), inner_split):
                if names:
                    folder_sizes.append(self._names.extend(names))
                    self._folders.extend(folder[len(self._prefix) :] + os.sep + "\0")
                    self._folder_labels.append(label)
        if not folder_sizes:
            raise FileNotFoundError(self._nothing_found(tree, list(label_of)))
        self._folder_of = np.repeat(np.arange(len(folder_sizes), dtype=np.uint32), folder_sizes)

        if not callable(classes) and (unlisted := [name for name in tree.names if name not in label_of]):
            check_spellings(self.root, [*(name for name in self.classes if name not in label_of), *unlisted])
            warnings.warn(f"{self.root}: left out folders that are not in classes: {listed(unlisted)}", stacklevel=2)

    def __len__(self) -> int:
        return len(self._folder_of if self._samples is None else self._samples)

    def __getitem__(self, index: int) -> tuple[str, Any]:
        if self._samples is not None:
            return self._samples[sample_index(index, len(self._samples))]  # type: ignore[no-any-return]
        return self._listed(sample_index(index, len(self._folder_of)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.root!r}: {len(self)} {self._noun} in {len(self.classes)} classes>"

    @functools.cached_property
    def _collated_labels(self) -> Labels:
        return collate_labels(self._folder_labels)

    @property
    def labels(self) -> Labels:
        """Every sample's label: numbers as an array, anything else as a list."""
        return taken(self._collated_labels, self._folder_of) if self._samples is None else labels_of(self._samples)

    @functools.cached_property
    def targets(self) -> list[Any]:
        return labels.tolist() if isinstance(labels := self.labels, np.ndarray) else labels

    @property
    def samples(self) -> list[tuple[str, Any]]:
        if self._samples is None:
            self._samples = list(map(self._listed, range(len(self._folder_of))))
        return self._samples

    @samples.setter
    def samples(self, samples: Iterable[tuple[str, Any]]) -> None:
        self._samples = samples if isinstance(samples, list) else list(samples)
        vars(self).pop("targets", None)

    def get_batch(self, indices: Array) -> Batch | None:
        if self._samples is not None:
            return as_dataset(self._samples).get_batch(indices)
        folders = self._folder_of[indices]
        paths = self._names.take(indices, self._prefix, inside=(self._folders, folders))
        return paths, taken(self._collated_labels, folders)

    def _files(self, tree: listing.ClassFolders, name: str) -> Iterable[tuple[str, listing.Names]]:
        """A class's own folder and then those inside it, each with the names of its samples."""
        return tree.walk(name)

    def _nothing_found(self, tree: listing.ClassFolders, used: list[str]) -> str:
        if tree.names and not used:
            found = f"classes= leaves out all of its folders: {listed(tree.names)}"
        elif tree.loose:
            found = f"it has {len(tree.loose)} directly inside, in no class folder"
        else:
            found = f"its files must end in one of {' '.join(self._extensions)}"
        expected = f"one subfolder for each class, as in {os.path.join(self.root, 'cat', '1' + self._extensions[0])}"
        return f"no {self._noun} found in {self.root}: expected {expected}; {found}"

    def _listed(self, index: int) -> tuple[str, Any]:
        folder = self._folder_of.item(index)
        return self._prefix + self._folders[folder] + self._names[index], self._folder_labels[folder]

    def fingerprint(self) -> str:
        if self._samples is not None and self._samples != list(map(self._listed, range(len(self._folder_of)))):
            return as_dataset(self._samples).fingerprint()
        paths = self._folders.data, self._names.data, self._folder_of.astype("<u4")
        return digest(*paths, *map(label_text, self._folder_labels))


@public()
class VideoFolder(ImageFolder):
    """The videos in `root/CLASS/`, at any depth. `dataset[i]` is `(path, label)`, for a pipeline with a clip step.

    Where there is no video file, each folder of pictures inside a class is one video. The arguments and attributes
    are those of ImageFolder.
    """

    _extensions, _noun = listing.VIDEO_EXTENSIONS, "videos"

    @functools.cached_property
    def _has_files(self) -> bool:
        return any(listing.walk_images(self.root, None, self._extensions))

    def _files(self, tree: listing.ClassFolders, name: str) -> Iterable[tuple[str, listing.Names]]:
        return tree.walk(name) if self._has_files else _frame_folders(os.path.join(self.root, name))


def _frame_folders(top: str) -> Iterator[tuple[str, listing.Names]]:
    yield top, ""
    for folder, pictures in listing.walk_folders(top):
        if pictures and folder != top:
            yield os.path.dirname(folder), os.path.basename(folder) + "\0"


def _only(splits: list[str], split: Any, where: str) -> str:
    if len(found := chosen(splits, split, where)) > 1:
        raise ValueError(f"split must name one folder of {where}, but {split!r} fits {listed(found)}")
    return found[0]


def _of_split(folders: list[tuple[str, listing.Names]], split: str | None) -> list[tuple[str, listing.Names]]:
    """A class's folders, the first of which holds the others. Its own subfolders may be the splits."""
    top = folders[0][0]
    inside = [os.path.basename(folder) for folder, _ in folders if os.path.dirname(folder) == top]
    if split is not None:
        wanted = os.path.join(top, _only(inside, split, top))
        return [each for each in folders if listing.holds(wanted, each[0])]
    if len(inside) > 1 and (splits := split_folders(top, inside)):
        raise merged_error(top, splits, "To read them together, join the datasets' samples in a list")
    return folders


def _own_classes(root: str, names: list[str], *, as_in_training: bool) -> list[str]:
    """The folders' names, which must be numbered as those of a training folder beside them are."""
    check_spellings(root, names)
    twin = training_twin(root)
    if twin and os.path.isdir(twin):
        others = listing.ClassFolders(twin).names
        if as_in_training and set(names) <= set(others):
            return others
        check_numbering(root, names, twin, others, "pass classes= the training dataset's .classes")
    return names
