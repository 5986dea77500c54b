"""Training batches from a dataset, made on threads."""

import contextlib
import dataclasses
import functools
import itertools
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Literal

from pixfeed._util import checks
from pixfeed._util.names import Layout, OnError, SourceChannels
from pixfeed._util.tensors import To
from pixfeed._util.threads import thread_count
from pixfeed.datasets.adapters import as_dataset, blocks_of
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import Columns
from pixfeed.datasets.labels import Collate
from pixfeed.engine.keys import resolve_seed
from pixfeed.errors import DecodeError
from pixfeed.loader.batches import BatchMaker
from pixfeed.loader.mix import Mix
from pixfeed.loader.order import Epoch, Order
from pixfeed.loader.progress import Progress
from pixfeed.loader.ranks import ShardRequest
from pixfeed.loader.state import State, describe_dataset
from pixfeed.loader.trainers import BatchSampler, as_keywords
from pixfeed.loader.user_samplers import SamplerReplay, is_fixed, lacks_a_seed
from pixfeed.pipeline import Pipeline, Views
from pixfeed.pipeline.arguments import checked_multiple, skips_errors

_Progress = Progress  # its name in the pickles of 0.1


class Loader:
    """Iterates over `(images, labels)`. Each pass is the next epoch. Labels that are numbers come as an array.

    The same seed gives the same bytes at any number of threads, and a batch is the caller's to keep.

    Args:
        dataset: Anything with a `len()` whose items are `(source, label)`, longer tuples whose rest is the label,
            rows (dicts), or sources alone, whose labels are None. Several threads index it at once.
        pipe: What to do to each image. With Views, `images` is a list with a batch for each view.
        batch_size: Samples in a batch, on each rank.
        image: The entry of a row that is its source; by default "image". A list or dict of entries gives a dict.
        label: The entry of a row that is its label; by default "label". A list gives a dict.
        shuffle: A new uniform order in each epoch.
        seed: Decides the order and the random steps. It must be the same on every rank. None draws a fresh one.
        threads: By default, this rank's share of the cores.
        drop_last: Leave out a last batch that is not full.
        on_error: "raise", or "skip" to leave unreadable files out of their batch and list them in `skipped`.
        sampler: Any iterable of indices, in place of the dataset's own order.
        cache_bytes: Keep decoded images in memory up to this budget.
        shard: "pad" gives every rank the same number of batches, "exact" neither repeats nor drops a sample, and
            False gives every rank everything. Required under torch.distributed.
        rank: With `world_size`, in place of the process group's or the launcher's, which are read at each pass.
        to: "numpy", or "torch" for tensors that share the arrays' memory.
        device: A torch device for the batches. Images travel as uint8 and are normalised there.
        source_channels: "BGR" if the dataset's arrays come from OpenCV.
        source_layout: "CHW" if its arrays or tensors have their channels first.
        pad_to_multiple: For images of mixed sizes: pad the right and bottom with 0, after every step, to the batch's
            largest size rounded up to this multiple.
        return_geometry: Give `(images, labels, geometries)`, with a Geometry for each image.
        collate: "stack" stacks arrays, lists of numbers, and dicts of them. A function gets the list of labels.
        repeats: Repeated augmentation: each sample comes this often in a row, with other draws each time. An epoch
            keeps its length, and so holds fewer different samples.
        mix: MixUp and CutMix, which give soft labels.
        as_dict: Give `{"pixel_values": images, "labels": labels}`, as transformers' models take it. Labels that are a
            dict give their own entries.
    """

    prefetch_factor = None  # accelerate copies it to a torch DataLoader that has no workers

    def __init__(
        self,
        dataset: Any,
        pipe: Pipeline | Views,
        *,
        batch_size: int,
        image: Columns | None = None,
        label: Columns | None = None,
        shuffle: bool = False,
        seed: int | None = 0,
        threads: int | None = None,
        drop_last: bool = False,
        on_error: OnError = "raise",
        sampler: Iterable[int] | None = None,
        cache_bytes: int = 0,
        shard: Literal["pad", "exact", False] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        to: To = "numpy",
        device: Any = None,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        pad_to_multiple: int | None = None,
        return_geometry: bool = False,
        collate: Collate = None,
        repeats: int = 1,
        mix: Mix | None = None,
        as_dict: bool = False,
    ) -> None:
        self._given_dataset, dataset = dataset, as_dataset(dataset, image, label)
        self._request = ShardRequest(shard, rank, world_size)
        self._order = Order(
            length=len(dataset),
            batch_size=checks.integer("batch_size", batch_size, least=1, most=2**31),
            seed=resolve_seed(seed),
            shuffle=checks.flag("shuffle", shuffle),
            drop_last=checks.flag("drop_last", drop_last),
            sampler=sampler,
            sharding=self._request.settled(),
            blocks=blocks_of(dataset),
            repeats=checks.integer("repeats", repeats, least=1, most=2**31),
        )
        self._seed_is_fresh = seed is None
        _check_together(self._order, self._seed_is_fresh)
        self._maker = BatchMaker(
            dataset,
            pipe,
            threads=None if threads is None else thread_count(threads),
            skip=skips_errors(on_error),
            cache_bytes=checks.byte_count("cache_bytes", cache_bytes),
            to=to,
            device=device,
            source_channels=source_channels,
            source_layout=source_layout,
            pad_to_multiple=checked_multiple(pad_to_multiple),
            geometry=checks.flag("return_geometry", return_geometry),
            collate=collate,
            mix=mix,
        )
        self._as_dict = checks.flag("as_dict", as_dict)
        self._progress = Progress()
        self._sampler_epoch = 0
        self._replay = SamplerReplay(sampler)
        self._skipping: BatchSampler | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_skipping": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_feeder" in state:  # from 0.1
            old = state["_order"].sharding
            given = (old.mode or False, old.rank, old.world_size) if old.world_size > 1 else (old.mode,)
            self._maker, self._request = state.pop("_feeder"), ShardRequest(*given)
            self._as_dict, self._replay, self._skipping = False, SamplerReplay(None), None
        vars(self).update(state)

    @property
    def dataset(self) -> Any:
        return self._given_dataset

    @property
    def pipe(self) -> Pipeline | Views:
        """Setting it takes effect from the next pass."""
        return self._maker.pipe

    @pipe.setter
    def pipe(self, pipe: Pipeline | Views) -> None:
        self._maker = self._maker.changed(pipe, self.mix)

    @property
    def mix(self) -> Mix | None:
        """Setting it takes effect from the next pass."""
        return self._maker.mix

    @mix.setter
    def mix(self, mix: Mix | None) -> None:
        self._maker = self._maker.changed(self.pipe, mix)

    @property
    def batch_sampler(self) -> BatchSampler:
        """For trainers, which set the epoch and skip batches through it. It gives no indices."""
        return BatchSampler(self)

    def collate_fn(self, items: list[Any]) -> Any:
        """For accelerate's `skip_first_batches`, with `batch_sampler`."""
        if self._skipping is None or items:
            raise TypeError("collate_fn works only with this loader's batch_sampler; to shape labels, pass collate=")
        return self._skipping.next_batch()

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
        return self._order_now().batch_count()

    def __iter__(self) -> Iterator[Any]:
        """The epoch and the pipeline are settled when the first batch is asked for. Until then nothing changes."""
        self._order_now()
        if self._progress.position and not self._progress.started and is_fixed(self.sampler):
            _check_head(self._progress, Epoch(self._order, self._progress.epoch))
        return self._run()

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A state just loaded for that same epoch keeps its place."""
        self._progress = self._progress.at_epoch(checks.integer("epoch", epoch, least=0))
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
        if checks.flag("check_dataset", check_dataset) and (difference := saved.dataset_difference(own)):
            raise ValueError(f"state is from another dataset: {difference}; check_dataset=False loads it anyway")
        if saved.order != own.order:
            raise ValueError(f"state is from a loader whose order was {saved.order!r}, but this one's is {own.order!r}")
        if saved.seed != own.seed and not self._seed_is_fresh:
            raise ValueError(f"state is from a loader with seed={saved.seed}, but this one has seed={own.seed}")
        self._order = dataclasses.replace(self._order, seed=saved.seed)
        self._progress = Progress(saved.epoch, saved.position, saved.sampler_head, is_loaded=True)
        self._tell_sampler()

    def _run(self) -> Generator[Any, None, None]:
        order, maker = self._order_now(), self._maker
        epoch, progress = self._begin(order)
        with contextlib.closing(maker.batches(order, epoch)) as batches:
            for batch in batches:
                progress.last_position, progress.position = progress.position, progress.position + order.round_size
                if batch is not None:
                    progress.batches_read += 1
                    yield as_keywords(*batch) if self._as_dict else batch
        if self._progress is progress:
            self._progress = Progress(progress.epoch + 1)

    def _begin(self, order: Order) -> tuple[Epoch, Progress]:
        self._maker.dataset.check_unchanged()
        self._request.warn_if_in_doubt()
        if order.sharding.parts > 1 and lacks_a_seed(order.sampler):
            message = "ranks share one order, so each must draw the same: give the sampler a generator with one seed"
            warnings.warn(message, stacklevel=3)
        progress = self._next_progress()
        self._replay.catch_up(order.sampler, progress.epoch, from_state=progress.is_loaded)
        epoch = Epoch(order, progress.epoch, progress.position)
        if isinstance(order.sampler, Iterator) and not len(epoch.head):
            raise ValueError(
                "sampler is an iterator and is used up; for several epochs pass a list or another iterable"
            )
        if order.sampler is not None:
            if not is_fixed(order.sampler):
                _check_head(progress, epoch)
            progress.sampler_head = _head_digest(epoch)
        progress.started = True
        return epoch, progress

    def _next_progress(self) -> Progress:
        # torch's habit is to call set_epoch on the sampler, not on the loader.
        asked = getattr(self.sampler, "epoch", None)
        if isinstance(asked, int) and 0 <= asked != self._sampler_epoch:
            self.set_epoch(asked)
        self._progress = self._progress.of_next_pass()
        self._tell_sampler()
        return self._progress

    def _follow_epoch(self, epoch: int) -> None:
        """As `set_epoch`, for Lightning, which may name the epoch of a pass that it has begun and will go on with."""
        progress = self._progress
        if not progress.started or epoch != progress.epoch:
            return self.set_epoch(epoch)
        progress.is_asked_again = True
        # It reads one batch ahead of a loader whose length it does not know.
        progress.trainer_reads_ahead = progress.batches_read == 1 and self._order.samples_per_rank() is None
        return self._tell_sampler()

    def _from_batch(self, count: int) -> Iterator[Any]:
        """The next pass without its first `count` batches. It goes through `__iter__`, which a subclass may wrap."""
        order, progress = self._order_now(), self._next_progress()
        if self._maker.skips and order.sharding.world_size == 1:
            # Batches that failed whole were not counted, and only reading them again shows which they were.
            progress.position = 0
            return itertools.islice(self, count, None)
        progress.position = count * order.round_size
        return iter(self)

    def _order_now(self) -> Order:
        """With the rank as it is known by now."""
        if (sharding := self._request.settled()) != self._order.sharding:
            order = dataclasses.replace(self._order, sharding=sharding)
            _check_together(order, self._seed_is_fresh)
            self._order = order
        return self._current_order()

    def _current_order(self) -> Order:
        """A dataset may grow or shrink between passes."""
        if (length := len(self.dataset)) != self._order.length:
            self._order = dataclasses.replace(self._order, length=length, blocks=blocks_of(self._maker.dataset))
            self.__dict__.pop("_dataset_description", None)
        return self._order

    def _tell_sampler(self) -> None:
        if set_epoch := getattr(self.sampler, "set_epoch", None):
            set_epoch(self._progress.epoch)
        self._sampler_epoch = getattr(self.sampler, "epoch", 0)

    @functools.cached_property
    def _dataset_description(self) -> tuple[str, list[str]]:
        return describe_dataset(self._maker.dataset)

    def _state(self) -> State:
        order, progress = self._current_order(), self._progress
        place = progress.epoch, progress.saved_position
        return State(*place, order.seed, order.kind, progress.sampler_head, order.length, *self._dataset_description)


def _head_digest(epoch: Epoch) -> str:
    return digest(epoch.head.astype("<i8").tobytes())


def _check_head(progress: Progress, epoch: Epoch) -> None:
    if progress.position and progress.sampler_head and progress.sampler_head != _head_digest(epoch):
        message = "the sampler's order is not the one in the saved state, so this epoch may repeat or miss samples"
        warnings.warn(f"{message}; seed the sampler", stacklevel=3)


def _check_together(order: Order, seed_is_fresh: bool) -> None:
    if order.sampler is not None:
        if not isinstance(order.sampler, Iterable):
            raise TypeError(f"sampler must be an iterable of indices, got {checks.shown(order.sampler)}")
        if order.shuffle:
            raise ValueError("shuffle=True and sampler= both set the order; give one of them")
        if order.sharding.parts > 1 and getattr(order.sampler, "num_replicas", 1) > 1:
            raise ValueError("this sampler already gives each rank its own part; pass shard=False")
    if order.drop_last and order.sharding.mode == "exact":
        raise ValueError("shard='exact' drops no sample, so drop_last must be False; for training use shard='pad'")
    if seed_is_fresh and order.shuffle and order.sharding.parts > 1:
        raise ValueError("seed=None would shuffle differently on each rank; give every rank the same integer seed")
