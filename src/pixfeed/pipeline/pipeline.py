"""The Pipeline: steps and options, and every way of running them."""

import dataclasses
import functools
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixfeed import _checks
from pixfeed._checks import Array, Size
from pixfeed._threads import thread_count
from pixfeed.errors import DecodeError
from pixfeed.io.convert import to_8_bits
from pixfeed.io.source import ReadOptions, Source, check_source_channels, detached, open_source
from pixfeed.ops.conventions import convention
from pixfeed.ops.plan import Plan
from pixfeed.pipeline import arguments, storage
from pixfeed.pipeline.apply import Apply
from pixfeed.pipeline.batching import Destination, Filled, Shape, fill_batch, fill_batches, in_groups
from pixfeed.pipeline.geometry import Geometry
from pixfeed.pipeline.rng import resolve_seed
from pixfeed.pipeline.runner import Runner
from pixfeed.pipeline.steps import Normalize, Step

Seed = int | tuple[int, int] | None
_Numbered = tuple[int, Source | DecodeError]  # the error, if the source failed while it was being drawn


@dataclass(frozen=True, eq=False)
class Batch:
    """One batch of a stream. Row k of `images` is input number `indices[k]`; `errors` holds (number, error) pairs."""

    images: Array
    indices: NDArray[np.int64]
    errors: list[tuple[int, Exception]]


@dataclass(frozen=True, repr=False)
class Pipeline:
    """Steps that turn a source into a tensor. Immutable, picklable, and safe to share between threads.

    `like` gives each step the rules that it leaves open; `steps` holds them filled in. `layout` is "CHW" or "HWC",
    and `output_channels` "RGB", "BGR" or "L". `dtype` is uint8, float16, float32 or float64; None keeps what the steps
    give: float32 after a Normalize or a TensorFlow filter, else the image's own. `shrink_on_load` decodes large JPEGs
    at reduced scale, which changes values. The remaining options are those of `read`.
    """

    steps: Sequence[Step] = ()
    _: KW_ONLY
    like: str = "pillow"
    layout: str = "CHW"
    output_channels: str = "RGB"
    dtype: Any = None
    shrink_on_load: bool = False
    orient: bool = True
    background: Any = None
    truncated: str = "raise"
    max_pixels: int = _checks.MAX_PIXELS
    containers: Iterable[str] | None = None

    def __post_init__(self) -> None:
        convention(self.like)
        given = arguments.checked_steps(self.steps)
        steps = tuple(step._resolved(self.like) for step in given)
        names = [field.name for field in dataclasses.fields(ReadOptions) if hasattr(self, field.name)]
        options = ReadOptions(**{name: getattr(self, name) for name in names})
        output: dict[str, Any] = {
            "layout": _checks.choice("layout", self.layout, ("CHW", "HWC")),
            "output_channels": _checks.choice("output_channels", self.output_channels, ("RGB", "BGR", "L")),
            "dtype": arguments.checked_dtype(self.dtype),
            "shrink_on_load": _checks.flag("shrink_on_load", self.shrink_on_load),
        }
        runner = Runner(steps, options, **output)
        arguments.check_order(steps, runner.channels, output["dtype"])
        vars(self).update({name: getattr(options, name) for name in names}, **output, steps=steps)
        vars(self).update(_given_steps=given, _runner=runner)

    _given_steps: tuple[Step, ...] = dataclasses.field(init=False, compare=False)
    _runner: Runner = dataclasses.field(init=False, compare=False)

    @overload
    def __call__(
        self,
        source: Source,
        *,
        out: Array | None = None,
        seed: Seed = None,
        return_geometry: Literal[False] = False,
        source_channels: str = "RGB",
    ) -> Array: ...

    @overload
    def __call__(
        self,
        source: Source,
        *,
        out: Array | None = None,
        seed: Seed = None,
        return_geometry: Literal[True],
        source_channels: str = "RGB",
    ) -> tuple[Array, Geometry]: ...

    def __call__(
        self,
        source: Source,
        *,
        out: Array | None = None,
        seed: Seed = None,
        return_geometry: bool = False,
        source_channels: str = "RGB",
    ) -> Array | tuple[Array, Geometry]:
        """One source's tensor. `out` is a C-contiguous array to write it into; after an error it holds no result.

        `seed=(seed, i)` repeats item i of a batch.
        """
        runner = self._runner
        if return_geometry:
            runner.check_geometry_known()
        key = arguments.sample_key(seed) if runner.is_random or seed is not None else (0, 0, 0)
        result: Array

        def destination(_: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
            nonlocal result
            result = arguments.output_array(out, shape, dtype)
            return result

        plans = runner.render(open_source(source, runner.options, source_channels), key, destination)
        return (result, runner.geometry(plans)) if return_geometry else result

    @overload
    def batch(
        self,
        sources: Iterable[Source],
        *,
        out: Array | None = None,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: Literal[False] = False,
        source_channels: str = "RGB",
    ) -> Array: ...

    @overload
    def batch(
        self,
        sources: Iterable[Source],
        *,
        out: Array | None = None,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: Literal[True],
        source_channels: str = "RGB",
    ) -> tuple[Array, list[Geometry]]: ...

    def batch(
        self,
        sources: Iterable[Source],
        *,
        out: Array | None = None,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: str = "RGB",
    ) -> Array | tuple[Array, list[Geometry]]:
        """The sources' tensors as one array, in order. `threads` defaults to the cores this process may use."""
        if return_geometry:
            self._runner.check_geometry_known()
        check_source_channels(source_channels)
        sources = arguments.checked_sources("sources", sources)
        items: list[_Numbered] = list(enumerate(sources) if isinstance(sources, Sequence) else self._drawn(sources))
        if isinstance(out, np.ndarray):
            items = [
                (i, s.copy() if isinstance(s, np.ndarray) and np.may_share_memory(s, out) else s) for i, s in items
            ]
        render = functools.partial(self._render, resolve_seed(seed), source_channels)
        allocate = functools.partial(arguments.output_array, out)
        filled = fill_batch(items, render, threads=thread_count(threads), allocate=allocate)
        images = allocate(*self._runner.empty_batch_form()) if filled.images is None else filled.images
        return (images, [self._runner.geometry(plans) for plans in filled.results]) if return_geometry else images

    def stream(
        self,
        iterable: Iterable[Source],
        *,
        batch_size: int,
        on_error: str = "raise",
        threads: int | None = None,
        seed: int | None = None,
        source_channels: str = "RGB",
    ) -> Generator[Batch, None, None]:
        """Batches from an iterable of any length, read lazily and prepared a few batches ahead.

        With `on_error="skip"` a bad file leaves its batch a row short, and is listed in the batch's `errors`.
        File objects are read as they are drawn. Arrays are not copied: do not overwrite one before its batch is out.
        """
        check_source_channels(source_channels)
        sources = self._drawn(arguments.checked_sources("iterable", iterable))
        skip = _checks.choice("on_error", on_error, ("raise", "skip")) == "skip"
        batches = fill_batches(
            in_groups(sources, _checks.integer("batch_size", batch_size, least=1)),
            functools.partial(self._render, resolve_seed(seed), source_channels),
            threads=thread_count(threads),
            tolerate=(DecodeError,) if skip else (),
        )
        return self._streamed(batches)

    def crops(
        self,
        source: Source,
        boxes: ArrayLike,
        *,
        out: Array | None = None,
        threads: int | None = None,
        seed: int | None = None,
        source_channels: str = "RGB",
    ) -> Array:
        """Decode once, and run the pipeline on each pixel box (x1, y1, x2, y2).

        Corners are rounded to whole pixels and clipped to the image. A box with nothing inside the image is an error.
        """
        runner = self._runner
        pixels = open_source(source, runner.options, source_channels).pixels(runner.mode)
        parts = [pixels[y1:y2, x1:x2] for x1, y1, x2, y2 in arguments.pixel_boxes(boxes, pixels.shape[:2])]
        return self.batch(parts, out=out, threads=threads, seed=seed)

    def restore(self, tensor: ArrayLike) -> Array:
        """What the model sees, as uint8 RGB (height, width, channels): one tensor or a batch, with Normalize undone."""
        array = np.asarray(tensor)
        runner = self._runner
        if array.ndim not in (3, 4) or (image := runner.as_rgb_hwc(array)).shape[-1] != runner.channels:
            wanted = f"{self.layout} with {runner.channels} channel(s), or a batch of those"
            raise ValueError(f"tensor must be {wanted}, got {_checks.shown(array)}")
        rules = [step._rule for step in self.steps if isinstance(step, Normalize)]
        if not rules and image.dtype == np.uint16:
            image = to_8_bits(image, 16)
        for rule in reversed(rules):
            image = rule.fitted(runner.channels, 255).undo(image)
        return np.rint(np.nan_to_num(image.astype(np.float32))).clip(0, 255).astype(np.uint8, order="C")

    def output_shape(self, size: Size) -> Shape:
        """The tensor's shape for an image of (height, width), or the error it would get. No file is read.

        An Apply is taken to keep the size.
        """
        return self._runner.shape(self._runner.rehearse(_checks.size("size", size), (0, 0, 0))[-1].size)

    def geometry(self, size: Size, *, seed: Seed = None) -> Geometry:
        """Where the pixels of an image of (height, width) go. A random pipeline needs the seed of the call."""
        runner = self._runner
        runner.check_geometry_known()
        if seed is None and any(step._is_random and not isinstance(step, Apply) for step in self.steps):
            raise ValueError("seed must be given, because this pipeline is random; or use return_geometry=True")
        return runner.geometry(runner.rehearse(_checks.size("size", size), arguments.sample_key(seed)))

    def replace(self, **options: Any) -> "Pipeline":
        """A copy with other options, or other `steps`. A new `like` changes the rules that steps left open."""
        return Pipeline(**{"steps": self._given_steps, **self._options(), **options})

    def to_json(self) -> str:
        """The pipeline as versioned JSON, with every rule spelled out."""
        return storage.dumps(self._given_steps, self.steps, self._options())

    @classmethod
    def from_json(cls, text: str | bytes) -> "Pipeline":
        return storage.loads(text, cls)

    @classmethod
    def preset(cls, name: str, *, size: int | Size | None = None) -> "Pipeline":
        """A well-known recipe: "imagenet", "clip-openai", "inception", "yolo" or "megengine", at any size."""
        from pixfeed.pipeline.presets import preset

        return preset(name, size)

    @classmethod
    def from_pretrained(
        cls,
        name_or_folder: str | os.PathLike[str],
        *,
        like: str | None = None,
        revision: str | None = None,
        size: int | Size | str | None = None,
    ) -> "Pipeline":
        """The preprocessing of a timm or transformers model, from its config, importing neither library.

        `like="pillow"` gives transformers' PIL back end. `size` overrides the input size; "test" is timm's test size.
        """
        from pixfeed.pipeline.importers import from_pretrained

        return from_pretrained(name_or_folder, like=like, revision=revision, size=size)

    @classmethod
    def from_torchvision(cls, transform: Any, *, input: str = "pil") -> "Pipeline":
        """Convert a v1 or v2 Compose, or a weights' `.transforms()`. `input` is what it was fed: "pil" or "tensor"."""
        from pixfeed.pipeline.importers import from_torchvision

        return from_torchvision(transform, input=input)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Pipeline, self._given_steps, **self._options()), ()

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        changed = [f"{name}={value!r}" for name, value in self._options().items() if value != defaults[name]]
        return f"Pipeline({', '.join([repr(list(self._given_steps)), *changed])})"

    def _options(self) -> dict[str, Any]:
        return {
            field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.kw_only and field.init
        }

    def _drawn(self, sources: Iterable[Source]) -> Iterator[_Numbered]:
        """Numbers the sources, making each safe from whatever the iterator does to produce the next."""
        for index, source in enumerate(sources):
            item: _Numbered
            try:
                item = index, detached(source, self._runner.options)
            except DecodeError as error:
                item = index, error
            yield item

    def _render(self, seed: int, source_channels: str, item: _Numbered, destination: Destination) -> list[Plan]:
        index, source = item
        try:
            if isinstance(source, DecodeError):
                raise source
            image = open_source(source, self._runner.options, source_channels)
            return self._runner.render(image, (seed, 0, index), destination)
        except DecodeError as error:
            if error.name.startswith("<"):  # bytes and arrays have no name to tell them apart by
                raise type(error)(f"item {index} ({error.name})", error.cause) from error.__cause__
            raise
        except (TypeError, ValueError) as error:
            error.add_note(f"in item {index}")
            raise

    def _streamed(self, batches: Generator[Filled[_Numbered, list[Plan]], None, None]) -> Generator[Batch, None, None]:
        try:
            for filled in batches:
                yield Batch(
                    np.empty(*self._runner.empty_batch_form()) if filled.images is None else filled.images,
                    np.array([index for index, _ in filled.items], np.int64),
                    [(index, error) for (index, _), error in filled.failures],
                )
        finally:
            batches.close()
