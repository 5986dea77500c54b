"""Anything that can be indexed, as a Dataset."""

import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from pixfeed import _core, io
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import imported
from pixfeed._util.pickling import part
from pixfeed.datasets.base import Batch, Dataset, Labels, read_only, stored_labels
from pixfeed.datasets.fingerprints import digest, file_name, label_text
from pixfeed.datasets.items import USUAL, Columns, Selection, checked_columns, column_names, picked, sample_index
from pixfeed.datasets.labels import collate_labels, taken

if TYPE_CHECKING:
    from pixfeed.datasets.storage.blocks import Blocks


def as_dataset(
    dataset: Any,
    image: Columns | None = None,
    label: Columns | None = None,
    *,
    source_names: Iterable[str] = (),
    orients: bool = True,
) -> Dataset:
    """`image` and `label` choose among a row's entries. By default a row that has all `source_names` gives those."""
    check_indexed(dataset)
    columns = checked_columns("image", image), checked_columns("label", label)
    return _adapted(dataset, Selection(*columns, tuple(source_names), orients))


def _adapted(dataset: Any, selection: Selection) -> Dataset:
    if isinstance(dataset, Dataset) and selection == USUAL:
        return dataset
    if type(dataset) is Subset:
        return Subset(_adapted(dataset.dataset, selection), dataset.indices)
    if type(dataset) in (list, tuple):
        return _List(dataset, selection)
    if type(dataset) is imported("torch.utils.data", "Subset"):
        return _TorchSubset(dataset, selection)
    if type(dataset) is imported("datasets", "Dataset"):
        return _HuggingFace(dataset, selection)
    return _Indexed(dataset, selection)


def is_stream(dataset: Any) -> bool:
    """Whether it can only be iterated."""
    is_indexed = hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")
    # torch's IterableDataset inherits a __getitem__ that only raises.
    unindexed = getattr(imported("torch.utils.data", "IterableDataset"), "__getitem__", None)
    is_unindexed = not is_indexed or getattr(type(dataset), "__getitem__", 0) is unindexed
    return isinstance(dataset, Iterable) and is_unindexed and not isinstance(dataset, set | frozenset)


def check_indexed(dataset: Any) -> None:
    if is_stream(dataset):
        raise TypeError(
            f"dataset must have a len() and an index, but {checks.shown(dataset)} can only be iterated; read tar "
            "files with Shards and Hugging Face files with Parquet, or give it to a Loader as it is"
        )
    if hasattr(dataset, "columns") and type(dataset).__module__.startswith(("pandas", "polars", "pyarrow")):
        raise TypeError("dataset is a frame; give it to Table, as in pf.Table(frame, image='file', label='kind')")
    if isinstance(dataset, str | bytes) or not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise TypeError(
            "dataset must have a len() and items of (source, label), as ImageFolder(root) does; "
            f"got {checks.shown(dataset)}"
        )


@part
class Subset(Dataset):
    """The samples of `dataset` at `indices`, which ascend."""

    def __init__(self, dataset: Any, indices: Array) -> None:
        self.dataset, self.indices = dataset, indices

    @functools.cached_property
    def _whole(self) -> Dataset:
        return as_dataset(self.dataset)

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Any:
        return self.dataset[self.indices.item(sample_index(index, len(self.indices)))]

    def __repr__(self) -> str:
        return f"<{len(self)} of {checks.shown(self.dataset)}>"

    @property
    def classes(self) -> Any:
        return self.dataset.classes

    @property
    def class_to_idx(self) -> Any:
        return self.dataset.class_to_idx

    @read_only
    def labels(self) -> Labels:
        return taken(labels_of(self._whole), self.indices)

    @functools.cached_property
    def targets(self) -> list[Any]:
        return self.labels.tolist() if isinstance(self.labels, np.ndarray) else list(self.labels)

    def read_sample(self, index: int) -> tuple[Any, Any]:
        return self._whole.read_sample(self.indices.item(index))

    def get_batch(self, indices: Array) -> Batch | None:
        return self._whole.get_batch(self.indices[indices])

    def read_batch(self, indices: Array) -> Batch | None:
        return self._whole.read_batch(self.indices[indices])

    def image_sizes(self) -> Array | None:
        return None if (sizes := self._whole.image_sizes()) is None else np.asarray(sizes)[self.indices]

    def sample_name(self, index: int) -> str | None:
        return self._whole.sample_name(self.indices.item(index))

    def fingerprint(self) -> str:
        return digest(self._whole.fingerprint(), self.indices.astype("<i8"))

    def sample_fingerprint(self, index: int) -> str:
        return self._whole.sample_fingerprint(self.indices.item(index))

    def check_unchanged(self) -> None:
        self._whole.check_unchanged()

    def get_blocks(self) -> "Blocks | None":
        blocks = blocks_of(self._whole)
        return blocks.subset(self.indices) if blocks else None


def blocks_of(dataset: Dataset) -> "Blocks | None":
    """None for a dataset whose samples are as quick to read in any order."""
    blocks = dataset.get_blocks()
    return blocks if blocks and len(blocks) == len(dataset) else None  # a subclass may have other samples


def labels_of(dataset: Any) -> Labels:
    """Every sample's label: numbers as an array, anything else as a list."""
    labels: Any = as_dataset(dataset).all_labels()
    if isinstance(labels, np.ndarray):
        return labels
    return collate_labels(labels.tolist() if hasattr(labels, "tolist") else list(labels))


@part
class _Indexed(Dataset):
    def __init__(self, items: Any, selection: Selection) -> None:
        self._items, self._selection, self._takes_pairs = items, selection, not selection.is_given

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self.read_sample(index)

    def read_sample(self, index: int) -> tuple[Any, Any]:
        item = self._items[index]
        is_pair = type(item) is tuple and len(item) == 2 and self._takes_pairs
        return item if is_pair else self._selection.divide(item, index)

    def get_batch(self, indices: Array) -> Batch | None:
        return self._items.get_batch(indices) if isinstance(self._items, Dataset) and self._takes_pairs else None

    def read_batch(self, indices: Array) -> Batch | None:
        # Looked up on the class: a wrapper that forwards attributes would give the items of what it wraps.
        read = getattr(type(self._items), "__getitems__", None)
        return read and self._selection.divide_all(read(self._items, indices.tolist()), indices.tolist())

    def all_labels(self) -> Labels:
        labels = None if self._selection.label else stored_labels(self._items)
        return super().all_labels() if labels is None else labels

    def image_sizes(self) -> Array | None:
        return self._items.image_sizes() if isinstance(self._items, Dataset) else None

    def sample_name(self, index: int) -> str | None:
        return self._inner().sample_name(index)

    def fingerprint(self) -> str:
        return self._items.fingerprint() if isinstance(self._items, Dataset) else ""

    def check_unchanged(self) -> None:
        self._inner().check_unchanged()

    def get_blocks(self) -> "Blocks | None":
        return self._inner().get_blocks()

    def _inner(self) -> Dataset:
        """The Dataset that the items are, or that they forward their attributes to."""
        inner = getattr(getattr(self._items, "get_blocks", None), "__self__", None)
        return inner if isinstance(inner, Dataset) and len(inner) == len(self) else Dataset()


@part
class _List(_Indexed):
    def get_batch(self, indices: Array) -> Batch | None:
        if self._takes_pairs and (pairs := _core.take_pairs(self._items, indices)):
            return pairs
        try:
            return self._selection.divide_all(list(map(self._items.__getitem__, indices.tolist())), indices.tolist())
        except (TypeError, ValueError):
            return None  # the error comes again in its sample's turn

    def sample_name(self, index: int) -> None:
        return None

    def fingerprint(self) -> str:
        return digest("\0".join(f"{file_name(source)}\0{label_text(label)}" for source, label in self))


@part
class _TorchSubset(_Indexed):
    """Its own `__getitems__` would read a whole batch on one thread, even if its dataset has none."""

    def __init__(self, subset: Any, selection: Selection) -> None:
        super().__init__(subset, selection)
        self._whole = _adapted(subset.dataset, selection)

    def get_batch(self, indices: Array) -> Batch | None:
        return self._whole.get_batch(self._in_whole(indices))

    def read_batch(self, indices: Array) -> Batch | None:
        return self._whole.read_batch(self._in_whole(indices))

    def _in_whole(self, indices: Array) -> Array:
        places = np.array([self._items.indices[index] for index in indices.tolist()], np.int64)
        return np.where(places < 0, places + len(self._whole), places)


@part
class _HuggingFace(_Indexed):
    """Reads the images' bytes from the Arrow table, where indexing would decode them with Pillow."""

    def read_batch(self, indices: Array) -> Batch | None:
        if self._views is None:
            return None
        image, label, images, labels = self._views
        rows = images[indices.tolist()].to_pylist()
        if not all(self._reads_alike(cell) for row in rows for cell in row.values()):
            return None
        sources = [picked(row, image) for row in rows]
        if label is None:
            return sources, [None] * len(rows)
        return sources, [picked(row, label) for row in labels.__getitems__(indices.tolist())]

    def all_labels(self) -> Labels:
        label = self._selection.label or "label"
        return self._items[label][:] if label in self._items.column_names else super().all_labels()

    def _reads_alike(self, cell: Any) -> bool:
        """The library turns every photo upright, and only it opens the paths of a dataset in an archive or at a URL."""
        if not (cell and (cell["bytes"] or os.path.isfile(cell["path"]))):
            return False
        return self._selection.orients or io.info(cell).orientation == 1

    @functools.cached_property
    def _views(self) -> tuple[Any, Any, Any, Any] | None:
        """The image and label columns, and a dataset of each alone. None if the images need the library's own work."""
        rows, form = self._items, self._items.format
        if form["type"] not in (None, "numpy", "torch"):
            return None
        visible = rows.column_names if form["output_all_columns"] else form["columns"]
        image, label = self._selection.columns([name for name in rows.column_names if name in visible], 0)
        features = [rows.features[name] for name in column_names(image)]
        kinds = imported("datasets", "Image"), imported("datasets", "Video")
        if not all(type(each) in kinds and getattr(each, "mode", None) is None for each in features):
            return None
        images = rows.select_columns(column_names(image)).with_format("arrow")
        return image, label, images, label and rows.select_columns(column_names(label))
