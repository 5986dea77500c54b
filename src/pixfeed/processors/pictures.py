"""What is to be made of a source, as steps and the size they lead to. No pixel is touched."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, NoReturn, TypeVar

from pixfeed import _core
from pixfeed._util.checks import Size
from pixfeed.errors import DecodeError, LimitError
from pixfeed.io.failures import MissingOptionError
from pixfeed.ops.moves import Move
from pixfeed.ops.programs import Settings, as_moves, compile_steps, plans_for
from pixfeed.processors.settings import Filter
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize, Resize
from pixfeed.steps.framing import Crop, Pad

_T = TypeVar("_T")


class Origin(NamedTuple):
    """One of a request's images, or a video, whose frames are numbered on from its own number."""

    number: int
    name: str
    size: Size
    like: str
    pixel_limit: int
    frames: int = 1


class Picture(NamedTuple):
    """The result of `steps` on the origin, or on `base`, which is made once for all the pictures that come from it."""

    origin: Origin
    size: Size
    channels: int
    floats: bool = False
    steps: tuple[Step, ...] = ()
    base: "Picture | None" = None

    def refuse(self, reason: str, *, is_bad_file: bool = False) -> NoReturn:
        """A bad file, which may be skipped, is one whose size no setting would make up for."""
        height, width = self.origin.size
        cause = f"at {height} high and {width} wide it does not suit this processor: {reason}"
        raise (DecodeError if is_bad_file else MissingOptionError)(self.origin.name, cause) from None

    def refuse_longer_than(self, ratio: int, size: tuple[float, float] | None = None) -> None:
        sides = size or self.size
        if max(sides) / min(sides) > ratio:
            self.refuse(f"its long side may be at most {ratio} times its short side", is_bad_file=True)

    def size_after(self, steps: tuple[Step, ...], size: Size | None = None) -> Size:
        try:
            program = _program(steps, self.origin.like, 3, None, self.origin.pixel_limit)
            return program.plans(size or self.size, 3, _core.Dtype.uint8, (0, 0, 0, 0))[0].size
        except _core.PastLimit as error:
            raise LimitError(self.origin.name, f"the result of {error}") from None
        except ValueError as error:
            self.refuse(str(error), is_bad_file=True)

    def program(self, dtype: str | None) -> _core.Program:
        return _program(self.steps, self.origin.like, self.channels, dtype, self.origin.pixel_limit)

    def moves(self) -> list[Move]:
        """From the origin."""
        whole = self._replace(steps=(self.base.steps if self.base else ()) + self.steps)
        return as_moves(plans_for(whole.program(None), self.origin.size, 3)[0].moves)

    def frames(self) -> list["Picture"]:
        """Of a video. An image is its own only frame."""
        if (first := self.origin).frames == 1:
            return [self]
        numbers = range(first.number, first.number + first.frames)
        return [self._replace(origin=first._replace(number=number, frames=1)) for number in numbers]

    def then(self, steps: tuple[Step, ...]) -> "Picture":
        """After steps that find their own sizes."""
        return self._with(steps, self.size_after(steps)) if steps else self

    def normalized(self, steps: tuple[Step, ...]) -> "Picture":
        """After steps that change only values."""
        return self._with(steps, self.size)

    def resized(self, size: Size, how: Filter) -> "Picture":
        if size == self.size:
            return self
        self._check(size)
        return self._with((_resize(size, how),), size)

    def cropped(self, top: int, left: int, size: Size) -> "Picture":
        """The window is cut short at the picture's edges."""
        bottom, right = min(top + size[0], self.size[0]), min(left + size[1], self.size[1])
        self._check(size := (bottom - top, right - left))
        return self if size == self.size else self._with((Crop((left, top, right, bottom)),), size)

    def padded(self, size: Size, fill: float | tuple[float, ...] = 0, *, centred: bool = False) -> "Picture":
        if size == self.size:
            return self
        rows, columns = size[0] - self.size[0], size[1] - self.size[1]
        if min(rows, columns) < 0:
            self.refuse(f"at {self.size} it is larger than the size it is padded to, {size}")
        self._check(size)
        top, left = (rows // 2, columns // 2) if centred else (0, 0)
        return self._with((_pad(left, top, columns - left, rows - top, fill=fill),), size)

    def shared(self) -> "Picture":
        """The same picture, to be made once however many are made from it."""
        return self._replace(steps=(), base=self) if self.steps and not self.base else self

    def _check(self, size: Size) -> None:
        if min(size) < 1:
            self.refuse(f"it would have a side of no pixels, at {size}", is_bad_file=True)
        if size[0] * size[1] > self.origin.pixel_limit:
            limit = self.origin.pixel_limit
            raise LimitError(self.origin.name, f"it would become {size}, which is past the limit pixel_limit={limit}")

    def _with(self, steps: tuple[Step, ...], size: Size) -> "Picture":
        self._check(size)
        channels, floats = self.channels, self.floats
        for step in steps:
            floats = floats or isinstance(step, Normalize)
            if channels != 3 and _is_in_colour(step):  # grey is repeated, as transformers' broadcasting does
                if channels != 1:
                    self.refuse(f"it has {channels} channels and the processor expects 3; pass do_convert_rgb=True")
                channels = 3
        return Picture(self.origin, size, channels, floats, self.steps + steps, self.base)


class Request(NamedTuple):
    """The images of one call. `counts` has the number in each prompt, if the caller gave a list for each."""

    images: list[Picture]
    counts: list[int] | None = None

    def by_prompt(self, items: Sequence[_T]) -> list[list[_T]]:
        """One item for each image, grouped. Images in a flat list belong to one prompt."""
        remaining = iter(items)
        return [[next(remaining) for _ in range(count)] for count in self.counts or [len(items)]]


def blank_request(size: Size, like: str, pixel_limit: int) -> Request:
    return Request([Picture(Origin(0, "the image", size, like, pixel_limit), size, 3)])


def _is_in_colour(step: Step) -> bool:
    return any(isinstance(getattr(step, name, None), tuple) for name in ("mean", "std", "fill"))


_pad = functools.lru_cache(maxsize=256)(Pad)


@functools.lru_cache(maxsize=1024)
def _resize(size: Size, how: Filter) -> Step:
    return Resize(size, interpolation=how.interpolation, antialias=how.antialias)


@functools.lru_cache(maxsize=1024)
def _program(steps: tuple[Step, ...], like: str, channels: int, dtype: str | None, pixel_limit: int) -> _core.Program:
    """With dtype "uint8", rescaling and normalising are left out."""
    if dtype == "uint8":
        first = next((place for place, step in enumerate(steps) if isinstance(step, Normalize)), len(steps))
        if any(isinstance(step, Resize) for step in steps[first:]):
            raise ValueError("dtype 'uint8' cannot hold the pixels of this processor, which resizes floats")
        steps = tuple(step for step in steps if not isinstance(step, Normalize))
    return compile_steps(
        [_settings(step, like) for step in steps], channels=channels, dtype=dtype, max_pixels=pixel_limit
    )


@functools.lru_cache(maxsize=1024)
def _settings(step: Step, like: str) -> Settings:
    return step._resolved(like)._settings()
