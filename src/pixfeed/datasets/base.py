"""The base class of datasets."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from pixfeed._util.checks import Array
from pixfeed._util.pickling import part_named, public
from pixfeed.datasets.fingerprints import content, digest, label_text
from pixfeed.datasets.items import USUAL
from pixfeed.errors import DecodeError

if TYPE_CHECKING:
    from pixfeed.datasets.storage.blocks import Blocks

Labels = Array | list[Any]
Batch = tuple[list[Any], Labels]  # the sources and labels of several samples
_T = TypeVar("_T")


@public()
class Dataset:
    """A base class for datasets. Define `__len__` and `__getitem__`; several threads call them at once.

    An item is `(source, label)`, a longer tuple whose rest is the label, a row (a dict), or a source alone. The other
    methods are optional: they make loading faster, errors clearer and checkpoints safer. A subclass that overrides
    `__getitem__` does not inherit `get_batch` or `image_sizes`, because its items may be other ones.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in "get_batch", "image_sizes", "__getitems__":
            first = next(vars(kind) for kind in cls.__mro__ if {name, "__getitem__"} & vars(kind).keys())
            if name not in first and hasattr(cls, name):
                setattr(cls, name, vars(Dataset).get(name))

    @classmethod
    def _new_part(cls, name: str, *arguments: Any) -> Any:
        """Pickles call this, for each object of a private class."""
        kind = part_named(name)
        return kind.__new__(kind, *arguments)

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def read_sample(self, index: int) -> tuple[Any, Any]:
        """The item at `index` as `(source, label)`, whatever its form."""
        item = self[index]
        return item if type(item) is tuple and len(item) == 2 else USUAL.divide(item, index)

    def get_batch(self, indices: Array) -> Batch | None:
        """`(sources, labels)` for an array of indices, or None to have the samples read on worker threads.

        This is the fastest route. It runs on the training thread, so it must not wait: give paths, or bytes and arrays
        that are in memory and will not change. `sources` is a list, and `labels` an array or a list.
        """
        return None

    def read_batch(self, indices: Array) -> Batch | None:
        """As `get_batch`, but on a worker thread, where it may wait. By default it uses torch's `__getitems__`."""
        read = getattr(self, "__getitems__", None)
        return read and USUAL.divide_all(read(indices.tolist()), indices.tolist())

    def all_labels(self) -> Labels:
        """Every sample's label, for `split` and `BalancedSampler`. By default `labels` or `targets`, or each item's."""
        labels = stored_labels(self)
        return [self.read_sample(index)[1] for index in range(len(self))] if labels is None else labels

    def image_sizes(self) -> Array | None:
        """Every image's `(height, width)` as an (N, 2) array, if it is known without reading them. For `Buckets`."""
        return None

    def sample_name(self, index: int) -> str | None:
        """What to call a sample in an error. None gives its path, or its index."""
        return None

    def fingerprint(self) -> str:
        """A short text that changes with the samples or their order, so that a loader refuses another's state."""
        return ""

    def sample_fingerprint(self, index: int) -> str:
        """The same for one sample. A state holds those of nine. By default, a digest of its first bytes and label."""
        source, label = self.read_sample(index)
        return digest(content(source), label_text(label))

    def check_unchanged(self) -> None:
        """Called before each pass. Raises if the data was replaced after the dataset was opened."""

    def get_blocks(self) -> "Blocks | None":
        """The runs of samples that are stored together, where reading at random is slow. A loader shuffles by them."""
        return None


class read_only(functools.cached_property[_T]):
    """Refuses a value that the samples would not follow. A subclass's own `__getitem__` may follow it."""

    def __set__(self, dataset: Any, value: _T) -> None:
        if type(dataset).__getitem__.__module__ == self.func.__module__:
            raise AttributeError(f"{self.attrname} cannot be assigned; give the loader a list of (source, label)")
        vars(dataset)[self.attrname] = value


def stored_labels(dataset: Any) -> Any:
    """pixfeed's `labels` or torchvision's `targets`, if there is one for each sample."""
    for name in "labels", "targets":
        labels: Any = getattr(dataset, name, None)
        if hasattr(labels, "__len__") and len(labels) == len(dataset):
            return labels
    return None


def probe(dataset: Dataset, index: int) -> str:
    """A sample's fingerprint, whether or not it can be read."""
    try:
        return dataset.sample_fingerprint(index)
    except (DecodeError, OSError):
        return "unreadable"
