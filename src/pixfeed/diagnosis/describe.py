"""A pipeline in words, and how one differs from another on a given photo."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.diagnosis.match import EXACT_LEVELS, Case
from pixfeed.diagnosis.normalization import line_of
from pixfeed.diagnosis.pipeline_code import TO_GREY
from pixfeed.io.options import ReadOptions
from pixfeed.pipeline.single import Pipeline
from pixfeed.steps.base import Step, as_size
from pixfeed.steps.fixed import CenterCrop, Normalize, Resize, Resizing
from pixfeed.steps.framing import Crop, Flip, Letterbox, Pad, PadTo

_BACKGROUNDS = {None: "dropped", (255, 255, 255): "composited over white", (0, 0, 0): "composited over black"}
_SAME_STATISTICS = 0.05  # in levels of 255


def channels(pipeline: Pipeline) -> str:
    if any(step is TO_GREY for step in pipeline._given_steps):
        return "three copies of grey"
    return "grey" if pipeline.output_channels == "L" else pipeline.output_channels


def geometry(pipeline: Pipeline) -> str:
    return ", then ".join(filter(None, map(_move, pipeline.steps))) or "left as it is"


def resampling(pipeline: Pipeline) -> str:
    step = _resizing(pipeline)
    if step is None:
        return "no resize"
    smoothing = (
        ""
        if step.interpolation.startswith(("nearest", "area"))
        else (" with" if step.antialias else " without") + " antialiasing"
    )
    floats = ", on floats" if isinstance(next(iter(pipeline.steps)), Normalize) else ""
    return f"{step.like} {step.interpolation}{smoothing}{floats}"


def statistics(pipeline: Pipeline) -> str:
    gain, bias = line(pipeline)
    if np.allclose(gain, 1) and np.allclose(bias, 0):
        return "0..255, not normalised"
    if np.allclose(gain, 1 / 255) and np.allclose(bias, 0):
        return "0..1, not normalised"
    white = 1 if any(isinstance(step, Normalize) and step.scale == 1 for step in pipeline.steps) else 255
    words = f"mean {_numbers(-bias / gain / white)} and std {_numbers(1 / gain / white)} on 0..{255 // white}"
    return f"{words}, for R, G and B" if pipeline.output_channels == "BGR" and "(" in words else words


def orientation(pipeline: Pipeline) -> str:
    return "applied" if pipeline.orient else "ignored"


def transparency(pipeline: Pipeline) -> str:
    colour = ReadOptions(background=pipeline.background).background_colour
    return _BACKGROUNDS.get(colour, f"composited over {colour}")


def line(pipeline: Pipeline, after: Step | None = None) -> tuple[Array, Array]:
    """The gain and bias, in RGB order, of all Normalize steps together, or of those `after` a step."""
    steps = list(pipeline.steps)
    count = 1 if pipeline.output_channels == "L" else 3
    gain, bias = np.ones(count), np.zeros(count)
    for step in steps[0 if after is None else steps.index(after) :]:
        if isinstance(step, Normalize):
            factor, offset = line_of(step, count)
            gain, bias = gain * factor, bias * factor + offset
    return gain, bias


def differences(case: Case, found: Pipeline, expected: Pipeline) -> Iterator[str]:
    """Only what changes this photo's tensor is listed: on a square photo, squashing equals cropping."""
    pixels = next(each for decoding, each in case.original.pixels.items() if decoding.orient == found.orient)
    size: Size = pixels.shape[:2]
    if channels(found) != channels(expected):
        yield f"channels are {channels(found)}, expected {channels(expected)}"
    if case.original.is_turned and found.orient != expected.orient:
        yield f"the EXIF orientation is {orientation(found)}, expected {orientation(expected)}"
    if case.original.is_transparent and transparency(found) != transparency(expected):
        yield f"transparency is {transparency(found)}, expected {transparency(expected)}"
    if not np.allclose(_corners(found, size), _corners(expected, size), rtol=0, atol=1e-6):
        has, wants = _apart(found, expected, size), _apart(expected, found, size)
        yield f"geometry is {has}, expected {wants}"
    if (change := _change_of_filter(found, expected, pixels)) > EXACT_LEVELS:
        yield f"the resize is {resampling(found)}, expected {resampling(expected)} (up to {change:.2g} of 255 levels)"
    if not _same_statistics(found, expected):
        swapped = " (the expected numbers, in reverse order)" if _same_line(line(found), line(expected), -1) else ""
        yield f"values are {statistics(found)}{swapped}, expected {statistics(expected)}"
    fills = _fill_level(found, size), _fill_level(expected, size)
    if (
        fills[0] is not None
        and fills[1] is not None
        and not np.allclose(fills[0], fills[1], rtol=0, atol=_SAME_STATISTICS)
    ):
        yield f"the padding's fill is {_numbers(fills[0].round(1))}, expected {_numbers(fills[1].round(1))} (on 0..255)"


def _move(step: Step) -> str:
    match step:
        case Resize(size=int(short), max_size=limit):
            return f"short side resized to {short}" + (f" (long side at most {limit})" if limit else "")
        case Resize(size=None, max_size=limit):
            return f"long side resized to {limit}"
        case Resize(size=(height, width), sizing=sizing):
            how = {None: "squashed to", "exact": "squashed to", "cover": "resized to cover"}.get(
                sizing, "resized to fit in"
            )
            return f"{how} {height}x{width}"
        case Letterbox():
            stride = f" (stride {step.stride})" if step.stride else ""
            return "letterboxed to {}x{}".format(*as_size(step.size)) + f"{stride} with fill {step.fill}"
        case CenterCrop():
            return "centre crop to {}x{}".format(*as_size(step.size))
        case Crop():
            return f"cropped to the box {step.box}"
        case Pad():
            content = f"with fill {step.fill}" if step.mode == "constant" else f"in mode {step.mode}"
            return (
                f"padded by {step.left}, {step.top}, {step.right}, {step.bottom} (left, top, right, bottom) {content}"
            )
        case PadTo():
            return "padded at the bottom and right to {}x{}".format(*as_size(step.size)) + f" with fill {step.fill}"
        case Flip():
            return "flipped left to right"
    return ""


def _apart(pipeline: Pipeline, other: Pipeline, size: Size) -> str:
    """Where two geometries read the same and differ by rounding, the pixels that each shows tell them apart."""
    if (words := geometry(pipeline)) != geometry(other):
        return words
    return f"{words} (showing the box {tuple(_corners(pipeline, size)[:2].ravel().round(1).tolist())})"


def _corners(pipeline: Pipeline, size: Size) -> Array:
    """Where the output's first and last corner lie in the source, and then its size."""
    mapping = pipeline.geometry(size, seed=0)
    return np.vstack([mapping.points_to_source([(0, 0), mapping.output_size[::-1]]), mapping.output_size])


def _resizing(pipeline: Pipeline) -> Resizing | None:
    return next((step for step in pipeline.steps if isinstance(step, Resizing)), None)


def _change_of_filter(found: Pipeline, expected: Pipeline, pixels: Array) -> float:
    """How far the tensor would move, in levels, if only its filter were put right."""
    used, wanted = _resizing(found), _resizing(expected)
    if used is None or wanted is None or resampling(found) == resampling(expected):
        return 0.0
    channels = "RGB" if found.output_channels == "BGR" else found.output_channels
    found = found.replace(layout="HWC", dtype="float32", output_channels=channels)
    steps = [dataclasses.replace(step, **wanted._rule._asdict()) if step == used else step for step in found.steps]
    if isinstance(steps[0], Normalize) and _fill_level(found, pixels.shape[:2]) is None:
        steps.append(steps.pop(0))
    return float(np.abs((found.replace(steps=steps)(pixels) - found(pixels)) / line(found)[0]).max())


def _same_statistics(found: Pipeline, expected: Pipeline) -> bool:
    """With the channels swapped, the right numbers in the right places are no second mistake."""
    swapped = {found.output_channels, expected.output_channels} == {"RGB", "BGR"}
    return any(_same_line(line(found), line(expected), order) for order in (1, -1)[: 1 + swapped])


def _same_line(one: tuple[Array, Array], other: tuple[Array, Array], order: int) -> bool:
    ends = np.array([[0], [255]])
    gap = (one[0] * ends + one[1])[:, ::order] - (other[0] * ends + other[1])
    return bool((np.abs(gap / other[0]) < _SAME_STATISTICS).all())


def _fill_level(pipeline: Pipeline, size: Size) -> Array | None:
    """The padding's colour on 0..255, if this photo gets any."""
    corners = _corners(pipeline, size)[:2]
    padders = [step for step in pipeline.steps if isinstance(step, Letterbox | CenterCrop | Pad | PadTo)]
    if not padders or ((corners > -1e-6) & (corners < np.add(size[::-1], 1e-6))).all():
        return None
    (gain, bias), (later_gain, later_bias) = line(pipeline), line(pipeline, after=padders[-1])
    return np.asarray((later_gain * padders[-1].fill + later_bias - bias) / gain)


def _numbers(values: Array) -> str:
    words = [f"{value + 0.0:.6g}" for value in values]
    return words[0] if len(set(words)) == 1 else f"({', '.join(words)})"
