"""Training batches from a dataset, made on threads."""

import contextlib
import dataclasses
import functools
import itertools
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Literal

from pixfeed import processors
from pixfeed._util import checks
from pixfeed._util.names import Layout, OnError, SourceChannels
from pixfeed._util.pickling import public
from pixfeed._util.tensors import To
from pixfeed._util.threads import thread_count
from pixfeed.datasets.adapters import as_dataset, blocks_of, is_stream
from pixfeed.datasets.items import Columns, Selection, checked_columns
from pixfeed.datasets.labels import Collate
from pixfeed.datasets.samplers import BalancedSampler
from pixfeed.engine.engine import engine_of
from pixfeed.engine.keys import resolve_seed
from pixfeed.errors import DecodeError
from pixfeed.loader.batches import BatchMaker
from pixfeed.loader.mix import Mix
from pixfeed.loader.order import user_samplers
from pixfeed.loader.order.epoch import Epoch
from pixfeed.loader.order.order import Order
from pixfeed.loader.order.progress import Place, Progress
from pixfeed.loader.order.ranks import ShardRequest
from pixfeed.loader.order.streams import Stream
from pixfeed.loader.state import State, describe_dataset
from pixfeed.loader.trainers import BatchSampler, OwnSampler, StreamProxy, as_keywords, shown_to_accelerate
from pixfeed.pipeline import Pipe, Pipeline
from pixfeed.pipeline.arguments import checked_multiple, checked_sources, skips_errors
from pixfeed.steps.recipe import uncombined


@public()
class Loader:
    """Iterates over `(images, labels)`. Each pass is the next epoch. Labels that are numbers come as an array.

    The same seed gives the same bytes at any number of threads, and a batch is the caller's to keep.

    Args:
        dataset: Anything with a `len()` whose items are `(source, label)`, longer tuples whose rest is the label,
            rows (dicts), or sources alone, whose labels are None. Several threads index it at once. Or any other
            iterable of such items, which is read in order.
        pipe: What to do to each image. With Views, `images` is a list with a batch for each view. With a
            Buckets step, each batch is filled from one bucket. With a Processor, `images` is its result.
        batch_size: Samples in a batch, on each rank.
        image: The entry of a row that is its source; by default "image". A list or dict of entries gives a dict.
        label: The entry of a row that is its label; by default "label". A list gives a dict.
        shuffle: A new uniform order in each epoch.
        seed: Decides the order and the random steps. It must be the same on every rank. None draws a fresh one.
            `torch.manual_seed` has no effect on a loader.
        threads: By default, this rank's share of the cores.
        drop_last: Leave out a last batch that is not full.
        on_error: "raise", or "skip" to leave unreadable files out of their batch and list them in `skipped`.
        sampler: Any iterable of indices, in place of the dataset's own order.
        batch_sampler: Any iterable of lists of indices, in place of `batch_size`. Ranks take whole batches.
        cache_bytes: Keep decoded images in memory up to this budget.
        shard: "pad" gives every rank the same number of batches, "exact" neither repeats nor drops a sample, and
            False gives every rank everything. Required where there are several processes.
        rank: With `world_size`, in place of the process group's or the launcher's, which are read at each pass.
        to: "numpy", or "torch" for tensors that share the arrays' memory.
        device: A torch device for the batches. Images travel as uint8 and are normalised there.
        source_channels: "BGR" if the dataset's arrays come from OpenCV.
        source_layout: "CHW" if its arrays or tensors have their channels first.
        pad_to_multiple: For images of mixed sizes: pad the right and bottom with 0, after every step, to the batch's
            largest size rounded up to this multiple.
        return_geometry: Give `(images, labels, geometries)`, with a Geometry for each image.
        collate: "stack" stacks arrays, lists of numbers, and dicts of them. "yolo" gives the objects of all Targets as
            "cls", "bboxes", "batch_idx" and any "keypoints" and "masks". A function gets the list of labels.
        repeats: Repeated augmentation: each sample comes this often in a row, with other draws each time. An epoch
            keeps its length, and so holds fewer different samples.
        mix: MixUp and CutMix, which give soft labels.
        as_dict: Give `{"pixel_values": images, "labels": labels}`, as transformers' models take it. Labels that are a
            dict give their own entries.
    """

    num_workers, prefetch_factor = 0, None  # it has threads, not processes. accelerate copies these to a DataLoader

    def __init__(
        self,
        dataset: Any,
        pipe: "Pipe | processors.Processor",
        *,
        batch_size: int | None = None,
        image: Columns | None = None,
        label: Columns | None = None,
        shuffle: bool = False,
        seed: int | None = 0,
        threads: int | None = None,
        drop_last: bool = False,
        on_error: OnError = "raise",
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Iterable[int]] | None = None,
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
        pipe = getattr(pipe, "pipeline", pipe)  # of an Albumentations Compose
        names = engine_of(pipe).names if isinstance(pipe, Pipe) else ()
        orients = getattr(pipe, "orient", not isinstance(pipe, Pipe))
        selection = Selection(checked_columns("image", image), checked_columns("label", label), names, orients)
        if hasattr(dataset, "__dlpack__") and isinstance(pipe, Pipe):  # an array may be one image
            checked_sources("dataset", dataset, source_layout, engine_of(pipe).columns[0].compiled.channels)
        stream = Stream(dataset, selection) if is_stream(dataset) else None
        self._given_dataset, dataset = dataset, [] if stream else dataset
        dataset = as_dataset(dataset, image, label, source_names=names, orients=orients)
        self._request = ShardRequest(shard, rank, world_size)
        if batch_sampler is None:
            batch_size = checks.integer("batch_size", batch_size, least=1, most=2**31)
        elif batch_size is not None or sampler is not None or drop_last or repeats != 1:
            raise ValueError("batch_sampler makes the batches, so leave out batch_size, sampler, drop_last and repeats")
        self._order = Order(
            length=len(dataset),
            batch_size=batch_size,
            seed=resolve_seed(seed),
            shuffle=checks.flag("shuffle", shuffle),
            drop_last=checks.flag("drop_last", drop_last),
            sampler=sampler if batch_sampler is None else batch_sampler,
            sharding=self._request.resolve(),
            blocks=blocks_of(dataset),
            repeats=checks.integer("repeats", repeats, least=1, most=2**31),
            stream=stream,
        )
        self._seed_is_fresh = seed is None
        self._check_seed(self._order)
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
        self._source_layout = source_layout
        self._order = self._with_buckets(self._order, self.pipe)
        self._as_dict = checks.flag("as_dict", as_dict)
        self._progress = Progress(Place())
        self._trainer_reads_ahead = False
        self._sampler_epoch = 0
        self._replay = user_samplers.SamplerReplay(self._order.sampler)
        self._skipping: BatchSampler | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_skipping": None}

    @property
    def dataset(self) -> Any:
        return StreamProxy.where_needed(self._given_dataset)

    @property
    def pipe(self) -> "Pipe | processors.Processor":
        """Setting it takes effect from the next pass."""
        return self._maker.pipe

    @pipe.setter
    def pipe(self, pipe: "Pipe | processors.Processor") -> None:
        maker = self._maker.changed(pipe, self.mix)
        self._maker, self._order = maker, self._with_buckets(self._order, maker.pipe)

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
    def sampler(self) -> Any:
        """The one given, or else one that has only `len()` and `set_epoch`. None with a batch sampler or a stream."""
        if not self._order.batch_size or self._order.stream:
            return None
        return OwnSampler(self) if self._order.sampler is None else self._order.sampler

    @property
    def drop_last(self) -> bool:
        return self._order.drop_last

    @property
    def batch_size(self) -> int | None:
        """None with a batch sampler."""
        return self._order.batch_size

    @property
    def threads(self) -> int:
        return self._maker.threads

    @property
    def epoch(self) -> int:
        """The epoch under way, or the next one if the last pass came to its end."""
        return self._progress.saved_place(reads_ahead=False).epoch

    @property
    def skipped(self) -> list[DecodeError]:
        """The error of each sample that this rank has skipped in any epoch, with its `name` and `cause`."""
        return list(self._maker.skipped.values())

    def __len__(self) -> int:
        """The batches in a whole epoch on this rank."""
        return self._current_order().batch_count()

    def __iter__(self) -> Iterator[Any]:
        """The loader reads its epoch, rank and pipeline at the first `next()`. Until then nothing changes."""
        self._current_order()
        return self._run()

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A state just loaded for that same epoch keeps its place."""
        self._move_to(self._progress.at_epoch(checks.integer("epoch", epoch, least=0)))
        if self._order.stream and hasattr(self._given_dataset, "set_epoch"):
            self._given_dataset.set_epoch(epoch)

    def close_mosaic(self) -> None:
        """From the next pass, no sample is combined with others: Mosaic and DetectionMixUp get `p=0`."""
        if isinstance(self.pipe, Pipeline):
            self.pipe = self.pipe.replace(steps=uncombined(self.pipe.steps))

    def reset(self) -> None:
        """For trainers that drop prefetched batches. There are none to drop, since a pass makes only its own."""

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch not yet handed over, as plain data that JSON can hold."""
        return self._state().to_dict()

    def load_state_dict(self, state: Mapping[str, Any], *, check_dataset: bool = True) -> None:
        """Make the next pass start where `state_dict` was called.

        Threads, batch size and the number of ranks may differ. A state from another dataset, seed or order is refused.
        `check_dataset=False` is for a dataset whose items differ from one reading to the next.
        """
        saved, own, order = State.from_dict(state), self._state(), self._order
        check_dataset = checks.flag("check_dataset", check_dataset)
        # A run goes on in its own order, even if a new one would need a wider window.
        if order.blocks and (given := dataclasses.replace(order, blocks=order.blocks.unchecked())).kind == saved.order:
            order = given
        place = saved.resumed(order, own, check_dataset=check_dataset, check_seed=not self._seed_is_fresh)
        self._order = dataclasses.replace(order, seed=saved.seed) if self._seed_is_fresh else order
        self._move_to(Progress(place, is_loaded=True))

    def _run(self) -> Generator[Any, None, None]:
        order, maker = self._current_order(), self._maker
        maker.dataset.check_unchanged()
        self._request.check_rank_known()
        progress = self._next_progress()
        earlier_passes = progress.place.epoch + (progress.place.cycle > 0)
        self._replay.catch_up(order.sampler, earlier_passes, from_state=progress.is_loaded)
        epoch = Epoch(order, progress.place)
        progress.place, progress.has_started = epoch.place, True
        with shown_to_accelerate() as end, contextlib.closing(maker.batches(order, epoch)) as batches:
            for batch in batches:
                done = epoch.finish_batch()
                progress.previous_place, progress.place = progress.place, done.next_place
                # The engine asks for batches ahead, so none is pending only after the last.
                end.end_of_dataloader = not epoch.pending
                end.remainder = done.remainder if order.sharding.parts == order.sharding.world_size else 0
                if batch is not None:
                    progress.batches_read += 1
                    yield as_keywords(*batch) if self._as_dict else batch
                    if progress.is_set_again:  # Lightning goes on with a pass that it began before naming the epoch
                        progress.is_set_again, self._trainer_reads_ahead = False, True
                    elif self._progress.takes_over(progress):
                        break
            else:
                progress.has_ended = True
                return
        yield from self._run()

    def _next_progress(self) -> Progress:
        # torch's habit is to call set_epoch on the sampler, not on the loader.
        asked = getattr(user_samplers.with_epochs(self._order.sampler), "epoch", None)
        if isinstance(asked, int) and 0 <= asked != self._sampler_epoch:
            self.set_epoch(asked)
        self._move_to(self._progress.of_next_pass())
        return self._progress

    def _set_lightning_epoch(self, epoch: int) -> None:
        """As `set_epoch`, for Lightning, which may name the epoch of a pass that it has begun and will go on with."""
        progress = self._progress
        is_running = progress.has_started and not progress.has_ended
        # It reads one batch ahead of a loader whose length it does not know, and the first before it names an epoch.
        if is_running and progress.batches_read == 1 and not progress.is_set_by_lightning:
            self._trainer_reads_ahead |= self._order.entry_count() is None
        if is_running and epoch == progress.place.epoch:
            progress.is_set_again = True
        else:
            progress = progress.at_epoch(epoch)
        progress.is_set_by_lightning = True
        self._move_to(progress)

    def _from_batch(self, count: int) -> Iterator[Any]:
        """The next pass without its first `count` batches. It goes through `__iter__`, which a subclass may wrap."""
        order, progress = self._current_order(), self._next_progress()
        # Batches that failed whole were not counted, and only reading them again shows which they were.
        reread = count if self._maker.skips and order.sharding.world_size == 1 else 0
        progress.place = Place(progress.place.epoch, progress.place.cycle, (count - reread) * order.round_size)
        return itertools.islice(self, reread, None)

    def _current_order(self) -> Order:
        """With the rank as it is known by now. A dataset may also grow or shrink between passes."""
        order, dataset = self._order, self._maker.dataset
        if (sharding := self._request.resolve()) != order.sharding:
            self._check_seed(order := dataclasses.replace(order, sharding=sharding))
        if len(dataset) != order.length:
            order = dataclasses.replace(order, length=len(dataset), blocks=blocks_of(dataset))
            order = self._with_buckets(order, self.pipe)
            self.__dict__.pop("_dataset_description", None)
        self._order = order
        return order

    def _with_buckets(self, order: Order, pipe: Any) -> Order:
        """A batch sampler's batches stay as they are."""
        if not order.batch_size or "pixfeed.steps.buckets" not in sys.modules:  # then no pipeline has that step
            return order
        from pixfeed.loader.order.buckets import Bucketing  # slow to import

        buckets = Bucketing.of(pipe, self._source_layout)
        if buckets and not order.stream:
            buckets = buckets.for_dataset(self._maker.dataset, self.threads)
        return dataclasses.replace(order, buckets=buckets)

    def _check_seed(self, order: Order) -> None:
        is_random = order.shuffle or user_samplers.lacks_generator(order.sampler)
        if self._seed_is_fresh and is_random and order.sharding.parts > 1:
            raise ValueError("seed=None would shuffle differently on each rank; give every rank the same integer seed")

    def _move_to(self, progress: Progress) -> None:
        self._progress = progress
        sampler = user_samplers.with_epochs(self._order.sampler)
        # The releases that wrote version 1 left a sampler that is inside another as its user had set it.
        if sampler is not None and (sampler is self._order.sampler or not progress.place.is_version_1):
            # Another library's sampler may change with the real epoch, as in a curriculum.
            sampler.set_epoch(progress.place.number if isinstance(sampler, BalancedSampler) else progress.place.epoch)
            self._sampler_epoch = getattr(sampler, "epoch", 0)

    @functools.cached_property
    def _dataset_description(self) -> tuple[str, list[str]]:
        return describe_dataset(self._maker.dataset)

    def _state(self) -> State:
        order, place = self._current_order(), self._progress.saved_place(reads_ahead=self._trainer_reads_ahead)
        return State.at(place, order, self._dataset_description)
