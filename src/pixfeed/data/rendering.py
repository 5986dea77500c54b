"""From a sample's index to its row of a batch. This runs for every image and holds the GIL: keep it short."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pixfeed._checks import Array
from pixfeed.data.cache import ImageCache
from pixfeed.data.folders import ImageFolder
from pixfeed.data.items import Fetched, fetch
from pixfeed.data.order import Sample
from pixfeed.data.shortcut import Shortcut, first_draws
from pixfeed.errors import DecodeError
from pixfeed.io.source import Source, open_source
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.batching import Destination, Shape
from pixfeed.pipeline.rng import Key

# The label, and the finished image where its row cannot hold it.
Rendered = tuple[Any, Array | None]


class Job(NamedTuple):
    sample: int
    key: Key
    draws: bytes  # for the shortcut
    fetched: Fetched | None


class Renderer:
    """With `sent`, the uint8 part of `pipe`, rows stay uint8 and a device does the rest."""

    def __init__(
        self, dataset: Any, pipe: Pipeline, sent: Pipeline | None, *, skip: bool, cache_bytes: int, source_channels: str
    ) -> None:
        self._dataset, self._skip = dataset, skip
        self._whole, self._runner = pipe._runner, (sent or pipe)._runner
        self._shortcut = Shortcut.of(sent or pipe)
        self._open = functools.partial(open_source, options=self._runner.options, source_channels=source_channels)
        channels = self._runner.channels
        self._cache = ImageCache(cache_bytes, self._open, channels, pipe.shrink_on_load) if cache_bytes else None

    def jobs(self, seed: int, epoch: int, samples: list[Sample]) -> list[Job]:
        """What can be done for a whole batch ahead. Between two decodes, with cold caches, it takes longer."""
        # Any other dataset may be slow or may fail, so the workers index it.
        folder = self._dataset if type(self._dataset) is ImageFolder else None
        jobs = []
        for index, draw in samples:
            key = seed, epoch, draw
            fetched = None
            if folder is not None:
                path, label = folder[index]
                fetched = path, label, path
            jobs.append(Job(index, key, first_draws(key) if self._shortcut else b"", fetched))
        return jobs

    def render(self, job: Job, destination: Destination) -> Rendered:
        index, key, draws, fetched = job
        source, label, name = fetched or self._fetch(index)
        if shortcut := self._shortcut:
            cache = self._cache
            if cache and (pixels := cache.whole_image(source, index)) is not None:
                if shortcut.from_pixels(pixels, draws, name, destination):
                    return label, None
            elif (not cache or cache.is_full) and shortcut.from_file(source, draws, name, destination):
                return label, None
        try:
            return label, self._render_source(source, index, key, name, destination)
        except DecodeError as error:
            if error.name != name:
                raise type(error)(name, error.cause) from None
            raise
        except Exception as error:
            error.add_note(f"while preparing {name}")
            raise

    def _fetch(self, index: int) -> Fetched:
        try:
            return fetch(self._dataset, index)
        except Exception as error:
            if self._skip and isinstance(error, OSError) and not isinstance(error, DecodeError):
                raise DecodeError(f"dataset[{index}]", str(error)) from None
            error.add_note(f"while reading dataset[{index}]")
            raise

    def _render_source(self, source: Source, index: int, key: Key, name: str, destination: Destination) -> Array | None:
        image = self._cache.open(source, index) if self._cache else self._open(source)
        image.name = name
        if self._runner is self._whole or not isinstance(source, np.ndarray) or source.dtype == np.uint8:
            self._runner.render(image, key, destination)
            return None
        # A device's table covers uint8 only. A deeper array is finished here, and its row is a placeholder.
        aside = _Aside(destination)
        self._whole.render(image, key, aside)
        return aside.image


class _Aside:
    """A destination that keeps the image to itself, and only reserves a uint8 row of the same shape."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination

    def __call__(self, name: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
        self._destination(name, shape, np.dtype(np.uint8))
        self.image = np.empty(shape, dtype)
        return self.image
