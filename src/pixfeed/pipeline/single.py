"""The Pipeline: steps and options, and the ways to make and inspect one."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

import numpy as np

import pixfeed as pf  # which imports the rarer classes only when they are used
from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import Layout, Like, OutputChannels, Preset, PretrainedLike, SourceChannels, Truncated
from pixfeed._util.pickling import public
from pixfeed._util.tensors import To
from pixfeed.engine.compiled import Compiled, Shape
from pixfeed.engine.engine import Column, Engine, Entry
from pixfeed.engine.sources import Decoded, Reader
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import to_8_bits
from pixfeed.io.sources.source import SourceLike, resolve
from pixfeed.ops.conventions import convention
from pixfeed.ops.programs import as_moves
from pixfeed.pipeline import arguments
from pixfeed.pipeline.base import Runnable, Seed, ThreadOptions
from pixfeed.steps import presets
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.recipe import Recipe
from pixfeed.targets.rules import TargetRules

OutputLayout = Literal["CHW", "HWC", "TCHW", "CTHW", "THWC"]
MaskNearest = Literal["torch", "torch-exact"]


class _Fields(TypedDict, total=False):
    steps: Sequence[Step]
    like: Like
    layout: OutputLayout
    output_channels: OutputChannels
    dtype: Any
    shrink_on_load: bool
    orient: bool | None
    background: Any
    truncated: Truncated
    max_pixels: int
    containers: Iterable[str] | None
    value_range: tuple[float, float] | None
    color: Literal["srgb"] | None
    page: int | None
    ycbcr: bool
    mask_fill: int | None
    mask_nearest: MaskNearest | None


@public()
@dataclass(frozen=True, repr=False)
class Pipeline(Runnable[Array, "pf.Geometry", "pf.Target"]):
    """Steps that turn a source into a tensor. Immutable, picklable, and safe to share between threads.

    `like` gives each step the rules that it leaves open; `steps` holds them filled in. `layout` is "CHW" or "HWC",
    which for a clip mean "TCHW" and "THWC", or "CTHW". `output_channels` is "RGB", "BGR", "L", or "native" for
    every stored band at its stored depth; a colour JPEG then gives RGB, or with `ycbcr` what it stores.
    `dtype` is uint8, float16, bfloat16, float32 or float64; None keeps
    what the steps give: float32 after a Normalize or a TensorFlow filter, else the image's own. `shrink_on_load`
    decodes large JPEGs at reduced scale, which changes values.

    For targets: `mask_fill` is the class of padding, and must be given if a class map is padded. `mask_nearest` resizes
    masks by torch's "nearest" or "nearest-exact" rule in place of the convention's. Pictures are read upright unless
    `orient` is False, but a target may need it stated. The remaining options are those of `read`.
    """

    steps: Sequence[Step] = ()
    _: KW_ONLY
    like: Like = "pillow"
    layout: OutputLayout = "CHW"
    output_channels: OutputChannels = "RGB"
    dtype: Any = None
    shrink_on_load: bool = False
    orient: bool | None = None
    background: Any = "auto"
    truncated: Truncated = "raise"
    max_pixels: int = checks.MAX_PIXELS
    containers: Iterable[str] | None = None
    value_range: tuple[float, float] | None = None
    color: Literal["srgb"] | None = None
    page: int | None = None
    ycbcr: bool = False
    # Equal pipelines give equal pictures. These two concern only masks.
    mask_fill: int | None = dataclasses.field(default=None, compare=False)
    mask_nearest: MaskNearest | None = dataclasses.field(default=None, compare=False)

    def __post_init__(self) -> None:
        convention(self.like)
        given = arguments.checked_steps(self.steps)
        steps = tuple(step._resolved(self.like) for step in given)
        rules = TargetRules.checked(self.mask_fill, self.mask_nearest, self.orient)
        vars(self).update(rules._asdict(), orient=rules.orient is not False, _padding_class=rules.mask_fill or 0)
        names = [field.name for field in dataclasses.fields(ReadOptions)]
        options = ReadOptions(**{name: getattr(self, name) for name in names})
        output: dict[str, Any] = {
            "layout": checks.choice("layout", self.layout, get_args(OutputLayout)),
            "output_channels": checks.choice("output_channels", self.output_channels, ("RGB", "BGR", "L", "native")),
            "dtype": arguments.checked_dtype(self.dtype),
            "shrink_on_load": checks.flag("shrink_on_load", self.shrink_on_load),
        }
        if self.output_channels == "native":
            options.check_keeps_samples("native")
        elif options.ycbcr:
            raise ValueError(f"ycbcr=True needs output_channels='native', got {self.output_channels!r}")
        compiled = Compiled(steps, max_pixels=options.max_pixels, target_rules=rules, **output)
        arguments.check_order(steps, None if compiled.is_native else compiled.channels, output["dtype"])
        vars(self).update({name: getattr(options, name) for name in names}, **output, steps=steps)
        vars(self).update(
            _given_steps=given,
            _compiled=compiled,
            _engine=Engine([Entry(Reader(options, compiled))], [Column(compiled)]),
        )

    _padding_class: int = dataclasses.field(init=False)  # so that stating mask_fill=0 leaves a pipeline equal
    _given_steps: tuple[Step, ...] = dataclasses.field(init=False, compare=False)
    _compiled: Compiled = dataclasses.field(init=False, compare=False)
    _engine: Engine = dataclasses.field(init=False, compare=False)

    @overload
    def crops(
        self,
        source: SourceLike,
        boxes: "np.typing.ArrayLike",
        *,
        to: Literal["numpy"] = "numpy",
        **options: Unpack[ThreadOptions],
    ) -> Array: ...

    @overload
    def crops(
        self, source: SourceLike, boxes: "np.typing.ArrayLike", *, to: To, **options: Unpack[ThreadOptions]
    ) -> Any: ...

    def crops(
        self,
        source: SourceLike,
        boxes: "np.typing.ArrayLike",
        *,
        out: Any = None,
        threads: int | None = None,
        seed: int | None = None,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        to: To = "numpy",
    ) -> Any:
        """Decode once, and run the pipeline on each pixel box (x1, y1, x2, y2).

        Corners are rounded to whole pixels and clipped to the image. A box with nothing inside the image is an error.
        """
        reader = self._engine.for_arrays(source_channels, source_layout).entries[0].reader
        pixels = reader.pixels(reader.open(resolve(source)))
        if out is not None and np.may_share_memory(pixels, tensors.as_array("out", out)):
            pixels = pixels.copy()
        parts = [pixels[y1:y2, x1:x2] for x1, y1, x2, y2 in arguments.pixel_boxes(boxes, pixels.shape[:2])]
        decoded: list[Any] = [Decoded(part, part.shape[:2]) for part in parts]
        return self.batch(decoded, out=out, threads=threads, seed=seed, to=to)

    def restore(self, tensor: "np.typing.ArrayLike") -> Array:
        """What the model sees, as uint8 RGB (height, width, channels): one tensor or a batch, with Normalize undone."""
        array = tensors.widened(np.asarray(tensors.as_array("tensor", tensor)))
        compiled = self._compiled
        if compiled.is_native:
            raise ValueError("restore gives 8-bit colours, which output_channels='native' does not have")
        array = array.swapaxes(-4, -3) if self.layout == "CTHW" and array.ndim > 3 else array
        if array.ndim not in (3, 4, 5) or (image := compiled.as_rgb_hwc(array)).shape[-1] != compiled.result_channels:
            wanted = f"{self.layout} with {compiled.result_channels} channel(s), or a batch of those"
            raise ValueError(f"tensor must be {wanted}, got {checks.shown(array)}")
        rules = [step._rule for step in self.steps if isinstance(step, Normalize)]
        if not rules and image.dtype == np.uint16:
            image = to_8_bits(image, 16)
        for rule in reversed(rules):
            image = rule.fitted(compiled.result_channels, 255).undo(image)
        return np.rint(np.nan_to_num(image.astype(np.float32))).clip(0, 255).astype(np.uint8, order="C")

    def output_shape(self, size: Size) -> Shape:
        """The tensor's shape for an image of (height, width), or the error it would get. No file is read.

        An Apply is taken to keep the size. Native bands count as 0 unless a step has a value for each.
        """
        return self._compiled.output_form(checks.size("size", size))[0]

    def geometry(self, size: Size, *, seed: Seed = None) -> "pf.Geometry":
        """Where the pixels of an image of (height, width) go. A random pipeline needs the seed of the call."""
        self._compiled.check_geometry_known()
        if seed is None and any(step._is_random and not isinstance(step, pf.Apply) for step in self.steps):
            raise ValueError("seed must be given, because this pipeline is random; or use return_geometry=True")
        size = checks.size("size", size)
        return pf.Geometry(size, as_moves(self._compiled.moves(size, arguments.sample_key(seed))))

    def operations(self, size: Size, *, seed: Seed = None) -> list[tuple[str, dict[str, Any]]]:
        """What a uint8 image of (height, width) gets, as (name of a pixfeed function, its keyword arguments).

        Making those calls in turn gives `pipe(image, seed=seed)`, with the channels last.
        """
        if seed is None and self._compiled.is_random and not self._compiled.python_steps:
            raise ValueError("seed must be given, because this pipeline is random")
        return self._compiled.operations(checks.size("size", size), arguments.sample_key(seed))

    def replace(self, **options: Unpack[_Fields]) -> "Pipeline":
        """A copy with other options, or other `steps`. A new `like` changes the rules that steps left open."""
        fields: dict[str, Any] = {"steps": self._given_steps, **self._options(), **options}
        return Pipeline(**fields)

    __replace__ = replace  # the dataclass's own would pass on steps whose rules are filled in, and so ignore `like`

    def to_json(self) -> str:
        """The pipeline as versioned JSON, with every rule spelled out."""
        from pixfeed.pipeline import storage  # like the importers, slow to import and seldom needed

        return storage.dumps(self._given_steps, self.steps, self._options())

    @classmethod
    def from_json(cls, text: str | bytes) -> "Pipeline":
        from pixfeed.pipeline import storage

        return storage.loads(text, cls)

    @classmethod
    def preset(cls, name: Preset, *, size: int | Size | None = None) -> "Pipeline":
        """A recipe by name: "imagenet", "clip-openai", "inception", "yolo", "yolo-train" or "megengine"; any size."""
        return _from_recipe(presets.preset(name, size))

    @classmethod
    def from_pretrained(
        cls,
        name_or_folder: str | os.PathLike[str],
        *,
        like: PretrainedLike | None = None,
        revision: str | None = None,
        size: int | Size | Literal["test"] | None = None,
        train: bool = False,
    ) -> "Pipeline":
        """The preprocessing of a timm or transformers model, from its config, importing neither library.

        `like="pillow"` gives transformers' PIL back end. `size` overrides the input size; "test" is timm's test size.
        `train=True` gives a random resized crop and a flip, with the model's size, filter and statistics.
        """
        from pixfeed.importers import from_pretrained, training_steps

        train = checks.flag("train", train)
        pipe = from_pretrained(_from_recipe, name_or_folder, like=like, revision=revision, size=size)
        return pipe.replace(steps=training_steps(pipe._given_steps, pipe.output_shape, size)) if train else pipe

    @classmethod
    def from_torchvision(
        cls,
        transform: Any,
        *,
        input: Literal["pil", "tensor"] = "pil",
        unknown: Literal["raise", "apply"] = "raise",
        replace: Mapping[Any, Any] | None = None,
    ) -> Any:
        """Convert a v1 or v2 Compose, or a weights' `.transforms()`. `input` is what it was fed: "pil" or "tensor".

        `replace` maps a class or a function to the step that stands for it, or to a function that makes one from it.
        With `unknown="apply"`, what is still left runs as it is, and a warning lists it. The result is a Pipeline, or
        Views for FiveCrop, TenCrop and a script's own class that lists the results of the transforms that it holds.
        """
        from pixfeed.importers import from_torchvision

        found = from_torchvision(transform, input=input, unknown=unknown, replace=replace)
        return pf.Views([*map(_from_recipe, found)]) if isinstance(found, list) else _from_recipe(found)

    @classmethod
    def from_albumentations(cls, source: Any, *, unknown: Literal["raise", "apply"] = "raise") -> "Pipeline":
        """Convert an Albumentations 2.0 Compose, or the JSON or YAML file that `A.save` wrote, or its dict.

        The layout is HWC, unless it has a ToTensorV2. With `unknown="apply"`, a transform that pixfeed lacks runs as it
        is, targets included, and a warning lists it.
        """
        from pixfeed.importers import from_albumentations

        return pf.albumentations.Compose(**from_albumentations(source, unknown=unknown)).pipeline

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Pipeline, self._given_steps, **self._options()), ()

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        changed = [f"{name}={value!r}" for name, value in self._options().items() if value != defaults[name]]
        return f"Pipeline({', '.join([repr(list(self._given_steps)), *changed])})"

    def _options(self) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self) if field.kw_only and field.init]
        return {name: getattr(self, name) for name in names} | self._compiled.target_rules._asdict()


def _from_recipe(recipe: Recipe) -> Pipeline:
    return Pipeline(recipe.steps, **recipe.options)
