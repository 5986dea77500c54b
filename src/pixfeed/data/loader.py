"""Training batches from a dataset, made on threads."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from pixfeed import _checks
from pixfeed._tensors import To
from pixfeed._threads import thread_count
from pixfeed.data.batches import BatchMaker
from pixfeed.data.blocks import blocks_of
from pixfeed.data.order import Epoch, Order
from pixfeed.data.sharding import default_threads, resolve_sharding
from pixfeed.data.state import State, describe_dataset, digest
from pixfeed.errors import DecodeError
from pixfeed.pipeline import Pipeline, Views
from pixfeed.pipeline.arguments import checked_multiple, skips_errors
from pixfeed.pipeline.calls import OnError
from pixfeed.pipeline.rng import resolve_seed
from pixfeed.pipeline.sources import Layout, SourceChannels


@dataclasses.dataclass
class _Progress:
    epoch: int = 0
    position: int = 0
    sampler_head: str = ""
    started: bool = False  # an iterator has taken this epoch, so the next one moves on


class Loader:
    """Iterates over `(images, labels)`. Each pass is the next epoch. Labels that are numbers come as an array.

    The same seed gives the same bytes at any number of threads, and a batch is the caller's to keep.

    Args:
        dataset: Anything with a `len()` whose items are `(source, label)`, or rows with the columns "image" and
            "label". Several threads index it at once.
        pipe: What to do to each image. With Views, `images` is a list with a batch for each view.
        batch_size: Samples in a batch, on each rank.
        shuffle: A new uniform order in each epoch.
        seed: Decides the order and the random steps. It must be the same on every rank. None draws a fresh one.
        threads: By default, this rank's share of the cores.
        drop_last: Leave out a last batch that is not full.
        on_error: "raise", or "skip" to leave unreadable files out of their batch and list them in `skipped`.
        sampler: Any iterable of indices, in place of the dataset's own order.
        cache_bytes: Keep decoded images in memory up to this budget.
        shard: "pad" gives every rank the same number of batches, "exact" neither repeats nor drops a sample, and
            False gives every rank everything. Required under torch.distributed.
        rank: With `world_size`, in place of torch.distributed's.
        to: "numpy", or "torch" for tensors that share the arrays' memory.
        device: A torch device for the batches. Images travel as uint8 and are normalised there.
        source_channels: "BGR" if the dataset's arrays come from OpenCV.
        source_layout: "CHW" if its arrays or tensors have their channels first.
        pad_to_multiple: For images of mixed sizes: pad the right and bottom with 0, after every step, to the batch's
            largest size rounded up to this multiple.
        return_geometry: Give `(images, labels, geometries)`, with a Geometry for each image.
    """

    def __init__(
        self,
        dataset: Any,
        pipe: Pipeline | Views,
        *,
        batch_size: int,
        shuffle: bool = False,
        seed: int | None = 0,
        threads: int | None = None,
        drop_last: bool = False,
        on_error: OnError = "raise",
        sampler: Iterable[int] | None = None,
        cache_bytes: int = 0,
        shard: str | bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        to: To = "numpy",
        device: Any = None,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        pad_to_multiple: int | None = None,
        return_geometry: bool = False,
    ) -> None:
        if isinstance(dataset, str | bytes) or not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
            raise TypeError(
                "dataset must have a len() and items of (source, label), as ImageFolder(root) does; "
                f"got {_checks.shown(dataset)}"
            )
        if not isinstance(pipe, Pipeline | Views):
            raise TypeError(f"pipe must be a Pipeline (see Pipeline.from_torchvision), got {_checks.shown(pipe)}")
        self._order = Order(
            length=len(dataset),
            batch_size=_checks.integer("batch_size", batch_size, least=1, most=2**31),
            seed=resolve_seed(seed),
            shuffle=_checks.flag("shuffle", shuffle),
            drop_last=_checks.flag("drop_last", drop_last),
            sampler=sampler,
            sharding=resolve_sharding(shard, rank, world_size),
            blocks=blocks_of(dataset),
        )
        self._seed_is_fresh = seed is None
        _check_together(self._order, self._seed_is_fresh)
        self._maker = BatchMaker(
            dataset,
            pipe,
            threads=default_threads() if threads is None else thread_count(threads),
            skip=skips_errors(on_error),
            cache_bytes=_checks.byte_count("cache_bytes", cache_bytes),
            to=to,
            device=device,
            source_channels=source_channels,
            source_layout=source_layout,
            pad_to_multiple=checked_multiple(pad_to_multiple),
            geometry=_checks.flag("return_geometry", return_geometry),
        )
        self._progress = _Progress()
        self._sampler_epoch = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_maker" if name == "_feeder" else name: value for name, value in state.items()})  # 0.1

    @property
    def dataset(self) -> Any:
        return self._maker.dataset

    @property
    def sampler(self) -> Iterable[int] | None:
        return self._order.sampler

    @property
    def batch_size(self) -> int:
        return self._order.batch_size

    @property
    def threads(self) -> int:
        return self._maker.threads

    @property
    def epoch(self) -> int:
        """The epoch under way, or the next one if the last pass came to its end."""
        return self._progress.epoch

    @property
    def skipped(self) -> list[DecodeError]:
        """The error of each sample that this rank has skipped in any epoch, with its `name` and `cause`."""
        return list(self._maker.skipped.values())

    def __len__(self) -> int:
        """The batches in a whole epoch on this rank."""
        return self._current_order().batch_count()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        order = self._current_order()
        # torch's habit is to call set_epoch on the sampler, not on the loader.
        asked = getattr(order.sampler, "epoch", None)
        if isinstance(asked, int) and 0 <= asked != self._sampler_epoch:
            self.set_epoch(asked)
        if self._progress.started:
            self._progress = _Progress(self._progress.epoch + 1)
        self._tell_sampler()
        progress = self._progress
        epoch = Epoch(order, progress.epoch, progress.position)
        if isinstance(order.sampler, Iterator) and not len(epoch.head):
            raise ValueError(
                "sampler is an iterator and is used up; for several epochs pass a list or another iterable"
            )
        head = "" if order.sampler is None else digest(epoch.head.astype("<i8").tobytes())
        if progress.position and head != progress.sampler_head:
            message = "the sampler's order is not the one in the saved state, so this epoch may repeat or miss samples"
            warnings.warn(f"{message}; seed the sampler", stacklevel=2)
        progress.started, progress.sampler_head = True, head
        return self._run(order, epoch, progress)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A state just loaded for that same epoch keeps its place."""
        epoch = _checks.integer("epoch", epoch, least=0)
        if self._progress.started or epoch != self._progress.epoch:
            self._progress = _Progress(epoch)
        self._tell_sampler()

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch not yet handed over, as plain data that JSON can hold."""
        return self._state().to_dict()

    def load_state_dict(self, state: Mapping[str, Any], *, check_dataset: bool = True) -> None:
        """Make the next pass start where `state_dict` was called.

        Threads, batch size and the number of ranks may differ. A state from another dataset, seed or order is refused.
        `check_dataset=False` is for a dataset whose items differ from one reading to the next.
        """
        saved, own = State.from_dict(state), self._state()
        if _checks.flag("check_dataset", check_dataset) and (difference := saved.dataset_difference(own)):
            raise ValueError(f"state is from another dataset: {difference}; check_dataset=False loads it anyway")
        if saved.order != own.order:
            raise ValueError(f"state is from a loader whose order was {saved.order!r}, but this one's is {own.order!r}")
        if saved.seed != own.seed and not self._seed_is_fresh:
            raise ValueError(f"state is from a loader with seed={saved.seed}, but this one has seed={own.seed}")
        self._order = dataclasses.replace(self._order, seed=saved.seed)
        self._progress = _Progress(saved.epoch, saved.position, saved.sampler_head)
        self._tell_sampler()

    def _run(self, order: Order, epoch: Epoch, progress: _Progress) -> Generator[tuple[Any, ...], None, None]:
        with contextlib.closing(self._maker.batches(order, epoch)) as batches:
            for batch in batches:
                progress.position += order.round_size
                if batch is not None:
                    yield batch
        if self._progress is progress:
            self._progress = _Progress(progress.epoch + 1)

    def _current_order(self) -> Order:
        """A dataset may grow or shrink between passes."""
        if (length := len(self.dataset)) != self._order.length:
            self._order = dataclasses.replace(self._order, length=length, blocks=blocks_of(self.dataset))
            self.__dict__.pop("_dataset_description", None)
        return self._order

    def _tell_sampler(self) -> None:
        if set_epoch := getattr(self.sampler, "set_epoch", None):
            set_epoch(self._progress.epoch)
        self._sampler_epoch = getattr(self.sampler, "epoch", 0)

    @functools.cached_property
    def _dataset_description(self) -> tuple[str, list[str]]:
        return describe_dataset(self.dataset)

    def _state(self) -> State:
        order, progress = self._current_order(), self._progress
        place = progress.epoch, progress.position
        return State(*place, order.seed, order.kind, progress.sampler_head, order.length, *self._dataset_description)


def _check_together(order: Order, seed_is_fresh: bool) -> None:
    if order.sampler is not None:
        if not isinstance(order.sampler, Iterable):
            raise TypeError(f"sampler must be an iterable of indices, got {_checks.shown(order.sampler)}")
        if order.shuffle:
            raise ValueError("shuffle=True and sampler= both set the order; give one of them")
        if order.sharding.parts > 1 and getattr(order.sampler, "num_replicas", 1) > 1:
            raise ValueError("this sampler already gives each rank its own part; pass shard=False")
    if order.drop_last and order.sharding.mode == "exact":
        raise ValueError("shard='exact' drops no sample, so drop_last must be False; for training use shard='pad'")
    if seed_is_fresh and order.shuffle and order.sharding.parts > 1:
        raise ValueError("seed=None would shuffle differently on each rank; give every rank the same integer seed")
