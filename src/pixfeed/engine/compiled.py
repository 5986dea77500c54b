"""One pipeline's steps as the engine's program, and the form of what it gives."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.engine.keys import Key
from pixfeed.ops.conventions import convention
from pixfeed.ops.programs import FLOAT32, NUMPY_DTYPES, UINT8, compile_steps, planning_errors, plans_for
from pixfeed.steps import bands
from pixfeed.steps.base import Step, one_or_each, walk
from pixfeed.steps.fixed import Normalize, Resizing
from pixfeed.steps.recipe import clip_step, combining_steps, works_on_bytes
from pixfeed.targets.rules import TargetRules

Shape = tuple[int, ...]
Form = tuple[Size, int, _core.Dtype, int]  # a result's size, channels, dtype, and frames if it is a clip

_ANY_KEY = Key()
_CHANNELS_LAST = {3: (1, 2, 0), 4: (0, 2, 3, 1), 5: (0, 1, 3, 4, 2)}  # by the number of axes

NO_BOXES = (
    "a crop such as RandomIoUCrop draws from a target's boxes, but there are none; "
    "give a Target with boxes to pipe.transform, or as the label in a loader"
)


@dataclass(eq=False, repr=False)
class ValueTable:
    """`values[image + offsets]` finishes a uint8 image, or a batch of them."""

    values: Array
    offsets: Array


class Split(NamedTuple):
    """A pipeline in two parts, of which the first leaves uint8 as it is."""

    first: _core.Program
    rest: _core.Program
    table: ValueTable  # does what `rest` does


def rounded_up(size: Size, multiple: int) -> Size:
    return size[0] + -size[0] % multiple, size[1] + -size[1] % multiple


def _argument(name: str, value: Any) -> Any:
    if isinstance(value, tuple):  # a map, as its width and its bytes
        return np.frombuffer(value[1], FLOAT32).reshape(-1, value[0])
    if not isinstance(value, list):
        return value
    return one_or_each(name, value) if name == "fill" else tuple(value)


def _gives_floats(step: Step) -> bool:
    return any(isinstance(each, Resizing) and convention(each.like).float_results for each in walk([step]))


def _draws_decide_floats(steps: Sequence[Step], is_native: bool) -> bool:
    """Whether only some samples would end as floats, since a resize that gives them, or an Apply, is in a branch."""
    is_float = is_drawn = False
    for step in steps:
        if works_on_bytes(step, is_native) or (step._role == "python" and not is_native):
            is_float = is_drawn = False
        if isinstance(step, Resizing):
            is_float = is_float or _gives_floats(step)
        elif _gives_floats(step) or (is_float and any(each._role == "python" for each in walk([step]))):
            is_drawn = True
    return is_drawn


class Compiled:
    """`steps` are resolved. It never changes, so threads may share it."""

    def __init__(
        self,
        steps: Sequence[Step],
        *,
        layout: str = "CHW",
        output_channels: str = "RGB",
        dtype: str | None = None,
        shrink_on_load: bool = False,
        max_pixels: int = checks.MAX_PIXELS,
        target_rules: TargetRules | None = None,
    ) -> None:
        self.is_random = any(step._is_random for step in steps)
        self.mosaic, self.blend = combining_steps(steps)
        self.part_count = (4 if self.mosaic else 1) * (2 if self.blend else 1) if self.mosaic or self.blend else 0
        # The choice of frames is made in Python, before the program starts.
        self.clip = clip_step(steps)
        steps = steps[1:] if self.clip else steps
        self._frames = self.clip.frames if self.clip else 0
        self.mode = output_channels.replace("BGR", "RGB")  # what to ask of OpenImage.pixels
        self.is_native = self.mode == "native"
        # For native bands, the count that the steps state, or else 0.
        self.channels = bands.stated_count(steps) if self.is_native else 1 if self.mode == "L" else 3
        counts = (getattr(step, "_channels_out", None) for step in walk(steps))
        self.result_channels = [self.channels, *filter(None, counts)][-1]
        self.wants_depth = not self.is_native and bands.expects_deep_values(steps)
        # Albumentations keeps an array's second or fourth band, so reading it as alpha would be a surprise.
        self.knows_no_alpha = not self.is_native and any(step._keeps_bands for step in walk(steps))
        self.needs_boxes = any(step._needs_boxes for step in walk(steps))
        self.needs_mask = next((type(step).__name__ for step in walk(steps) if step._needs_mask), "")
        self.needs_annotations = bool(self.needs_boxes or self.needs_mask)
        dtype = dtype or ("float32" if _draws_decide_floats(steps, self.is_native) else None)
        # The scale of a reduced decode is sometimes chosen ahead of the sample's run, where the boxes are not at hand.
        self.dtype, self.shrinks = (
            dtype,
            shrink_on_load and not (self.needs_annotations or self.is_native or self.part_count),
        )
        self.target_rules = target_rules or TargetRules()
        self.python_steps: list[Any] = [step for step in walk(steps) if step._role == "python"]
        self.program = compile_steps(
            ({**step._settings(), "needs_bytes": works_on_bytes(step, self.is_native)} for step in steps),
            channels=None if self.is_native else self.channels,
            dtype=dtype,
            max_pixels=max_pixels,
            shrink_on_load=self.shrinks,
            bands=self.is_native,
        )
        self._steps = steps
        self._planar, self._backwards = not layout.endswith("C"), output_channels == "BGR"
        self._frame_axis = int(layout == "CTHW")
        self._with_steps = functools.partial(
            Compiled,
            layout=layout,
            output_channels=output_channels,
            shrink_on_load=shrink_on_load,
            max_pixels=max_pixels,
        )

    def plans(self, size: Size, key: Key = _ANY_KEY) -> list[_core.Plan]:
        """For an image of this size, taking each Python step to keep the size. It is uint8 if the steps allow that."""
        channels = self.channels or 3
        for dtype in bands.DTYPES[:-1] if self.is_native else ():
            with contextlib.suppress(ValueError):
                return plans_for(self.program, size, channels, dtype, key)
        return plans_for(self.program, size, channels, FLOAT32 if self.is_native else UINT8, key)

    def output_form(self, size: Size) -> tuple[Shape, np.dtype[Any]]:
        plan = self.plans(size)[-1]
        return self.shape(plan.size, self.result_channels, self._frames), NUMPY_DTYPES[plan.dtype]

    def empty_batch_form(self, pad_to_multiple: int | None = None) -> tuple[Shape, np.dtype[Any]]:
        """The shape and dtype of a batch of no images. A size that depends on the source is given as 0."""
        try:
            one, other = (self.plans(each)[-1] for each in ((4096, 4099), (4111, 4102)))
            size, dtype = one.size if one.size == other.size else (0, 0), one.dtype
        except ValueError:
            unstated = FLOAT32 if any(isinstance(step, Normalize) for step in self._steps) else UINT8
            size, dtype = (0, 0), _core.Dtype[self.dtype or unstated.name]
        shape = self.shape(rounded_up(size, pad_to_multiple or 1), self.result_channels, self._frames)
        return (0, *shape), NUMPY_DTYPES[dtype]

    def check_geometry_known(self) -> None:
        if self.part_count:
            raise ValueError("Mosaic and DetectionMixUp combine pictures, so there is no one geometry; use a Target")
        if any(step.moves_pixels for step in self.python_steps):
            raise ValueError("an Apply step may move pixels, so there is no geometry; if not, pass moves_pixels=False")

    def check_targets_can_follow(self) -> None:
        if any(step.moves_pixels and not step._takes_target for step in self.python_steps):
            raise ValueError(
                "an Apply step may move pixels, so a target cannot follow; if it does not, pass moves_pixels=False, "
                "and if it does, pass target=True and move the target in it"
            )

    def _check_needs_no_target(self) -> None:
        if self.needs_annotations:
            raise ValueError(NO_BOXES if self.needs_boxes else f"{self.needs_mask} draws from a target's mask")

    def moves(self, size: Size, key: Key) -> list[Any]:
        """As the core records them."""
        self._check_needs_no_target()
        return [move for plan in self.plans(size, key) for move in plan.moves]

    def operations(self, size: Size, key: Key) -> list[tuple[str, dict[str, Any]]]:
        if self.python_steps:
            raise ValueError("a pipeline with an Apply has no list of operations, because that step is your own code")
        self.check_geometry_known()
        self._check_needs_no_target()
        with planning_errors():
            calls = self.program.calls(size, self.channels or 3, key)
        listed = [(name, {each: _argument(each, value) for each, value in arguments}) for name, arguments in calls]
        if self.mode == "L":
            listed.insert(0, ("grayscale", {"channels": 1}))
        return [*listed, ("permute_channels", {"order": (2, 1, 0)})] if self._backwards else listed

    def shape(self, size: Size, channels: int, frames: int = 0) -> Shape:
        picture = (channels, *size) if self._planar else (*size, channels)
        return (*picture[: self._frame_axis], frames, *picture[self._frame_axis :]) if frames else picture

    def as_frames(self, batch: Array) -> Array:
        """A view of a batch of pictures or clips as (rows, frames, height, width, RGB)."""
        return self.as_rgb_hwc(batch[:, None] if batch.ndim == 4 else batch.swapaxes(1, 1 + self._frame_axis))

    def as_rgb_hwc(self, tensor: Array) -> Array:
        """A view of one output, or a batch, with the channels last and in RGB order. Not for layout "CTHW"."""
        if self._planar:
            tensor = tensor.transpose(_CHANNELS_LAST[tensor.ndim])
        return tensor[..., ::-1] if self._backwards else tensor

    def split_at_values(self) -> Split | None:
        """For uint8 sources: the steps that leave uint8, and a table for the rest.

        None where there is no rest, other steps come after a Normalize, or a resize gives floats.
        """
        if self.is_native or self.result_channels != self.channels:
            return None
        count = len(self._steps)
        while count and isinstance(self._steps[count - 1], Normalize):
            count -= 1
        for step in walk(self._steps[:count]):
            if isinstance(step, Normalize) or _gives_floats(step) or getattr(step, "_takes_any_form", False):
                return None
        rest = self._with_steps(self._steps[count:], dtype=self.dtype, layout="CHW", max_pixels=2**60)
        (plan,) = rest.plans((1, 256))
        if (dtype := NUMPY_DTYPES[plan.dtype]) == UINT8:
            return None
        values = np.empty((self.channels, 1, 256), dtype)
        plan.run(np.arange(256, dtype=np.uint8).reshape(1, 256, 1), rest.as_rgb_hwc(values))
        offsets = np.arange(0, values.size, 256, dtype=np.int32).reshape(
            self.shape((1, 1), self.channels, self._frame_axis)
        )
        return Split(self._with_steps(self._steps[:count]).program, rest.program, ValueTable(values.ravel(), offsets))
