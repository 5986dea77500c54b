"""The ways of running a Pipeline, Views or Aligned."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, Generic, Literal, TypedDict, TypeVar, Union, Unpack, overload

import pixfeed as pf  # which imports the rarer classes only when they are used
from pixfeed._util.names import Layout, OnError, SourceChannels
from pixfeed._util.tensors import To
from pixfeed.engine.engine import Engine
from pixfeed.engine.results import Batch
from pixfeed.io.sources.source import SourceLike
from pixfeed.pipeline.calls import BatchTo, Call, OnBadFile

Seed = int | tuple[int, int] | None
Clip = Union["pf.Frames", "pf.Video"]
_Image = TypeVar("_Image")
_Geometry = TypeVar("_Geometry")
_Target = TypeVar("_Target")


class _CallOptions(TypedDict, total=False):
    out: Any
    source_channels: SourceChannels
    source_layout: Layout


class ThreadOptions(_CallOptions, total=False):
    threads: int | None
    seed: int | None


class _BatchOptions(ThreadOptions, total=False):
    pad_to_multiple: int | None


class Runnable(Generic[_Image, _Geometry, _Target]):
    """Where a Pipeline gives one tensor or geometry, Views and Aligned give one for each picture."""

    _engine: Engine

    @overload
    def __call__(
        self,
        source: SourceLike | Clip,
        *,
        seed: Seed = None,
        return_geometry: Literal[False] = False,
        to: Literal["numpy"] = "numpy",
        **options: Unpack[_CallOptions],
    ) -> _Image: ...

    @overload
    def __call__(
        self,
        source: SourceLike | Clip,
        *,
        seed: Seed = None,
        return_geometry: Literal[True],
        to: Literal["numpy"] = "numpy",
        **options: Unpack[_CallOptions],
    ) -> tuple[_Image, _Geometry]: ...

    @overload
    def __call__(
        self,
        source: SourceLike | Clip,
        *,
        seed: Seed = None,
        return_geometry: bool = False,
        to: To = "numpy",
        **options: Unpack[_CallOptions],
    ) -> Any: ...

    def __call__(
        self,
        source: SourceLike | Clip,
        *,
        out: Any = None,
        seed: Seed = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        to: To = "numpy",
    ) -> Any:
        """One source's tensor. A Pipeline can write it into `out`, a C-contiguous array or CPU tensor, which holds
        no result after an error. `seed=(seed, i)` repeats item i of a batch. `source_channels` and `source_layout`
        describe arrays.
        """
        return self._call(source_channels, source_layout, to, return_geometry).one(source, seed, out)

    @overload
    def batch(
        self,
        sources: Iterable[SourceLike | Clip],
        *,
        return_geometry: Literal[False] = False,
        to: Literal["numpy"] = "numpy",
        on_error: OnError = "raise",
        **options: Unpack[_BatchOptions],
    ) -> _Image: ...

    @overload
    def batch(
        self,
        sources: Iterable[SourceLike | Clip],
        *,
        return_geometry: Literal[True],
        to: Literal["numpy"] = "numpy",
        on_error: OnError = "raise",
        **options: Unpack[_BatchOptions],
    ) -> tuple[_Image, list[_Geometry]]: ...

    @overload
    def batch(
        self,
        sources: Iterable[SourceLike | Clip],
        *,
        return_geometry: bool = False,
        to: BatchTo = "numpy",
        on_error: OnBadFile = "raise",
        **options: Unpack[_BatchOptions],
    ) -> Any: ...

    def batch(
        self,
        sources: Iterable[SourceLike | Clip],
        *,
        out: Any = None,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        pad_to_multiple: int | None = None,
        on_error: OnBadFile = "raise",
        to: BatchTo = "numpy",
        source_layout: Layout = "HWC",
    ) -> Any:
        """The sources' tensors as one array, in order. `threads` defaults to the cores this process may use.

        `pad_to_multiple` pads the right and bottom with 0, after every step, to the batch's largest size rounded up to
        that multiple. `on_error="fill"` gives a Batch whose `images` has zeros for a bad file, where `ok` is False.
        `on_error="skip"` leaves its row out, with a warning, and does not go with `out`.

        `sources` may be an Arrow column of files, paths or image structs, in which a null is a bad file; under "fill",
        so is None in a list. `to="arrow"` gives a FixedShapeTensorArray.
        """
        call = self._call(source_channels, source_layout, to, return_geometry)
        return call.batch(sources, out, threads, seed, on_error, pad_to_multiple)

    def stream(
        self,
        iterable: Iterable[SourceLike | Clip],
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
        sources: Iterable[SourceLike | Clip],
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

    def transform(
        self,
        source: SourceLike | Clip | Sequence[SourceLike],
        target: "pf.Target | Sequence[pf.Target]",
        seed: Seed = None,
        *,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        to: To = "numpy",
    ) -> tuple[Any, _Target]:
        """One source's tensor, and a new target that has moved with it. The tensor is that of `pipe(source, seed=)`.

        With a Mosaic, both are lists of four. A DetectionMixUp doubles their length.
        """
        return self._call(source_channels, source_layout, to, False).annotated(source, target, seed)

    def _call(self, source_channels: str, source_layout: str, to: BatchTo, geometry: bool) -> Call:
        return Call(self._engine, source_channels, source_layout, to, geometry)
