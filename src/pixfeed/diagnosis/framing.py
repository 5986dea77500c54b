"""A tensor's geometry in whole pixels: the candidates near an estimate, and the steps that say each one best."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pixfeed._core import centre_offset, letterbox_size
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import Like, OneSideSizing, PadMode
from pixfeed.ops.conventions import CROP_ROUNDINGS
from pixfeed.ops.padding import Box
from pixfeed.pipeline.single import Pipeline
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import CenterCrop, Resize
from pixfeed.steps.framing import Crop, Letterbox, Pad, PadTo

Fill = float | tuple[float, ...]
Span = tuple[int, int]

_USUAL_STRIDE = 32
_USUAL_CAP = 800, 1333  # the short and long side of most detectors


class Framing(NamedTuple):
    """One resize and one window, in either order. The window pads where it reaches outside the image."""

    source: Size
    output: Size
    resize_first: bool
    y: Span  # the window's start, and then the resized length if `resize_first`, or else the window's length
    x: Span

    @property
    def resized(self) -> Size:
        return (self.y[1], self.x[1]) if self.resize_first else self.output

    def window(self) -> tuple[Box, Size]:
        """The window, and the size of the image that it is cut from."""
        (top, height), (left, width) = self.y, self.x
        if self.resize_first:
            return (left, top, left + self.output[1], top + self.output[0]), (height, width)
        return (left, top, left + width, top + height), self.source

    def in_source(self) -> Array:
        """The window as [[x1, y1], [x2, y2]] in the source's pixels."""
        box, size = self.window()
        return np.asarray(np.reshape(box, (2, 2)) * np.divide(self.source, size)[::-1])

    def padding(self) -> Box:
        (x1, y1, x2, y2), (height, width) = self.window()
        return max(-x1, 0), max(-y1, 0), max(x2 - width, 0), max(y2 - height, 0)

    def is_plausible(self) -> bool:
        """A window of little but padding is not, which also bounds the memory that a trial takes."""
        (x1, y1, x2, y2), (height, width) = self.window()
        rows, columns = min(y2, height) - max(y1, 0), min(x2, width) - max(x1, 0)
        # Nobody pads a photo by a sliver and then resizes it, and each trial of that copies the whole photo.
        if not self.resize_first and 0 < max(self.padding()) < max(self.source) / 100:
            return False
        return min(rows, columns) >= 2 and rows * columns * (400 if self.resize_first else 8) >= (y2 - y1) * (x2 - x1)

    def neighbours(self) -> Iterator["Framing"]:
        """This framing, and those with an edge or two moved by a pixel."""
        for start, length in itertools.product((0, -1, 1), (0, -1, 1, -2, 2)):
            if abs(start + length) <= 1:
                yield self._replace(y=(self.y[0] + start, self.y[1] + length))
                yield self._replace(x=(self.x[0] + start, self.x[1] + length))

    def cuts(self, fill: Fill, mode: PadMode) -> tuple[list[Step], list[Step]]:
        """The window as a Crop and a Pad, each only where needed."""
        (x1, y1, x2, y2), (height, width) = self.window()
        inside = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
        crop: list[Step] = [] if inside == (0, 0, width, height) else [Crop(inside)]
        sides = self.padding()
        if not any(sides):
            return crop, []
        if self.resize_first and mode == "constant" and sides[:2] == (0, 0):
            return crop, [PadTo(self.output, fill=fill)]
        return crop, [Pad(*sides, fill=fill, mode=mode)]

    def literal_steps(self, fill: Fill, mode: PadMode, **filter_: Any) -> list[Step]:
        crop, pad = self.cuts(fill, mode)
        resize = Resize(self.resized, **filter_)
        return [resize, *crop, *pad] if self.resize_first else [*crop, *pad, resize]

    def usual_steps(self, like: Like, fill: Fill, mode: PadMode, **filter_: Any) -> list[Step]:
        """The steps that people write for this geometry, which also suit photos of other sizes."""
        wanted = self._effect(self.literal_steps(fill, mode, **filter_), like)
        return next(
            steps for steps in self._spellings(like, fill, mode, filter_) if self._effect(steps, like) == wanted
        )

    def _spellings(self, like: Like, fill: Fill, mode: PadMode, filter_: dict[str, Any]) -> Iterator[list[Step]]:
        (x1, y1, x2, y2), _ = self.window()
        crop, pad = self.cuts(fill, mode)
        windows = [crop + pad]
        if (crop or pad) and mode == "constant":
            centred = (CenterCrop((y2 - y1, x2 - x1), rounding=r, fill=fill) for r in (None, *CROP_ROUNDINGS))
            windows[:0] = ([step] for step in centred)
        if not self.resize_first:
            yield from ([*window, Resize(self.output, **filter_)] for window in windows)
            return
        if pad and not crop and mode == "constant" and like != "hasktorch":
            if self.output[0] != self.output[1]:
                yield [Letterbox(max(self.output), fill=fill, stride=_USUAL_STRIDE, **filter_)]
            for upscale in True, False:
                yield [Letterbox(self.output, fill=fill, upscale=upscale, **filter_)]
        if self.resized == self.source and like != "stb":
            yield from windows
        short, long = sorted(self.resized)
        resizes = [Resize(self.resized, **filter_)]
        if crop or pad or short != long:
            by_short_side = [Resize(short, **filter_)] + [Resize((short, short), sizing="cover", **filter_)] * bool(
                crop
            )
            sizings: list[OneSideSizing | None] = [None, "short-side-rounded"]
            capped = [Resize(_USUAL_CAP[0], max_size=_USUAL_CAP[1], sizing=s, **filter_) for s in sizings]
            by_long_side = [Resize(None, max_size=long, **filter_), Resize((long, long), sizing="contain", **filter_)]
            resizes = capped + (by_long_side + by_short_side if pad else by_short_side) + resizes
        yield from ([resize, *window] for resize in resizes for window in windows)

    def _effect(self, steps: list[Step], like: Like) -> tuple[Size, list[Any]] | None:
        try:
            geometry = Pipeline(steps, like=like).geometry(self.source)
        except ValueError:  # a Crop that misses this spelling's image
            return None
        return geometry.output_size, geometry.points_to_source([(0, 0), self.output[::-1]]).round(6).tolist()


def framings_near(window: Array, source: Size, output: Size) -> list[Framing]:
    """Candidates for a window estimated as [[x1, y1], [x2, y2]] in the source, the most usual first."""
    start, length = window[0, ::-1], (window[1] - window[0])[::-1]
    pitch = length / output

    def framing(resize_first: bool, starts: Any, lengths: Any) -> Framing:
        y, x = np.rint([starts, lengths]).astype(int).T.tolist()
        return Framing(source, output, resize_first, (y[0], y[1]), (x[0], x[1]))

    # The usual framings are tried outright, since a smooth picture pins the estimate down poorly.
    found = [framing(True, (0, 0), output)]
    short = round(float(np.mean(min(source) / pitch)))
    fitted = letterbox_size(source, output, upscale=True)
    for resized in (
        [short * side // min(source) for side in source],
        fitted,
        np.rint(source / pitch).astype(int).tolist(),
    ):
        for rounding in "even", "floor":
            found.append(
                framing(True, [centre_offset(*sides, rounding) for sides in zip(resized, output, strict=True)], resized)
            )
    found.append(framing(True, (0, 0), fitted))
    for side in min(source), max(source):
        found.append(framing(False, [centre_offset(each, side, "floor") for each in source], (side, side)))
    # Filters that round positions down move the picture by about half an output pixel.
    for shift in 0, pitch / 2, (pitch - 1) / 2:
        found += [framing(True, (start + shift) / pitch, source / pitch), framing(False, start + shift, length)]
    nearby = [each for each in found if np.abs(each.in_source() - window).max() < max(source) / 8]
    return [each for each in dict.fromkeys(found[:1] + nearby) if each.is_plausible()] or found[:1]
