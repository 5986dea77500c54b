"""The methods that are the same for Pipeline, Views and Aligned."""

from collections.abc import Generator, Iterable
from typing import Any

from pixfeed._util.names import Layout, SourceChannels
from pixfeed._util.tensors import To
from pixfeed.engine.engine import Engine
from pixfeed.engine.results import Batch
from pixfeed.io.source import Source
from pixfeed.pipeline.calls import BatchTo, Call, OnBadFile
from pixfeed.video.frames import Frames
from pixfeed.video.video import Video

Seed = int | tuple[int, int] | None
Clip = Frames | Video


class Pipe:
    """Whatever stands where a pipeline does."""

    _engine: Engine

    def stream(
        self,
        iterable: Iterable[Source | Clip],
        *,
        batch_size: int,
        on_error: OnBadFile = "raise",
        threads: int | None = None,
        seed: int | None = None,
        source_channels: SourceChannels = "RGB",
        pad_to_multiple: int | None = None,
        return_geometry: bool = False,
        to: BatchTo = "numpy",
        source_layout: Layout = "HWC",
    ) -> Generator[Batch, None, None]:
        """Batches from an iterable of any length, read lazily and prepared a few batches ahead.

        With `on_error="skip"` a bad file leaves its batch a row short, and is listed in the batch's `errors`.
        What an iterator yields is taken as it is at that moment. Arrays in a list are not copied: do not overwrite
        one before its batch is out.
        """
        call = self._call(source_channels, source_layout, to, return_geometry)
        return call.stream(iterable, batch_size, threads, seed, on_error, pad_to_multiple)

    def map(
        self,
        sources: Iterable[Source | Clip],
        *,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        to: To = "numpy",
        source_layout: Layout = "HWC",
    ) -> Generator[Any, None, None]:
        """Each source's tensor, of any size: lazily, in order, and prepared a little ahead on threads."""
        return self._call(source_channels, source_layout, to, return_geometry).map(sources, threads, seed)

    def _call(self, source_channels: str, source_layout: str, to: BatchTo, geometry: bool) -> Call:
        return Call(self._engine, source_channels, source_layout, to, geometry)
