"""A diagnosis for people: the matches, what differs from a model's own preprocessing, and a picture of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pixfeed._checks import Array
from pixfeed.diagnosis import describe
from pixfeed.diagnosis.alignment import Locator
from pixfeed.diagnosis.match import Case
from pixfeed.io.source import Source
from pixfeed.ops import resize
from pixfeed.pipeline.pipeline import Pipeline

_SAME_PICTURE = 0.9


class Report:
    def __init__(self, source: Source, tensor: Any, index: int | None = None) -> None:
        self._case = Case(source, tensor, index)
        self.matches = self._case.matches()

    def verdict(self) -> str:
        case = self._case
        item = f"item {case.index} of the batch" if case.batch_size > 1 else "the tensor"
        if not self.matches:
            return f"Nothing matches {item}. {self._hint()}"
        best = self.matches[0]
        if best.exact:
            return f"Found a pipeline that reproduces {item}" + (
                " to float rounding." if best.max_error else " exactly."
            )
        return (
            f"Found a pipeline that comes close to {item}, within {self.levels(best.max_error):.2g} of 255 levels.\n"
            "The rest may come from another JPEG decoder, another rounding or a filter that pixfeed lacks."
        )

    def facts(self) -> list[tuple[str, str]]:
        """What the best match does, topic by topic."""
        pipeline, original = self.matches[0].pipeline, self._case.original
        facts = [
            ("layout", f"{pipeline.layout}, {self._case.tensor.dtype.name}"),
            ("channels", describe.channels(pipeline)),
            ("geometry", describe.geometry(pipeline)),
            ("resize", describe.resampling(pipeline)),
            ("values", describe.statistics(pipeline)),
        ]
        facts += [("EXIF orientation", describe.orientation(pipeline))] * original.is_turned
        return facts + [("transparency", describe.transparency(pipeline))] * original.is_transparent

    def ranking(self) -> list[tuple[str, str, str]]:
        """Each match's largest error in the tensor's units and in levels, and its filter."""
        return [
            (f"{match.max_error:.3g}", f"{self.levels(match.max_error):.3g}", describe.resampling(match.pipeline))
            for match in self.matches
        ]

    def levels(self, error: float) -> float:
        return error / float(np.abs(describe.line(self.matches[0].pipeline)[0]).max())

    def differences(self, expected: Pipeline) -> list[str]:
        """How the tensor differs from what `expected` makes of the photo. Empty if only by float rounding."""
        case, tensor = self._case, self._case.tensor
        wanted = self._output(expected)
        found = list(self._differences_of_form(expected, wanted))
        if wanted.shape == tensor.values.shape:
            gain = describe.line(expected)[0][:: -1 if expected.output_channels == "BGR" else 1]
            error = np.abs(wanted - tensor.values)
            if case.is_rounding(error, gain):
                return found
            gap = f"values are off by up to {error.max():.3g} ({(error / np.abs(gain)).max():.3g} of 255 levels)"
            unexplained = [f"{gap}, for a reason that was not found"]
        else:
            unexplained = []
        causes = list(describe.differences(case, self.matches[0].pipeline, expected)) if self.matches else []
        return found + (causes or unexplained)

    def picture(self, expected: Pipeline) -> Array:
        """The tensor as a model that wants `expected` sees it, what that model should see, and their difference."""
        from pixfeed import draw

        viewer = expected.replace(layout="HWC")
        wanted = viewer.restore(self._output(expected))
        values = self._case.tensor.values
        if values.shape[2] != wanted.shape[2]:
            values = values.mean(2, keepdims=True).repeat(wanted.shape[2], axis=2)
        given = viewer.restore(values)
        difference = np.abs(resize(given, wanted.shape[:2]).astype(int) - wanted).max(2)
        largest = int(difference.max())
        brightened = (difference * 255 // max(largest, 1)).astype(np.uint8)
        captions = ["the tensor", "expected", f"difference (white is {largest} of 255)" if largest else "no difference"]
        side = min(max(*wanted.shape[:2], 224), 640)
        return draw.grid([given, wanted, brightened], captions, columns=3, cell=side)

    def _output(self, pipeline: Pipeline) -> Array:
        return pipeline.replace(layout="HWC")(self._case.original.source, seed=0)

    def _differences_of_form(self, expected: Pipeline, wanted: Array) -> Iterator[str]:
        tensor = self._case.tensor
        if tensor.layout != expected.layout:
            yield f"layout is {tensor.layout}, expected {expected.layout}"
        if tensor.values.shape[:2] != wanted.shape[:2]:
            yield "size is {}x{}, expected {}x{}".format(*tensor.values.shape[:2], *wanted.shape[:2])
        if tensor.values.shape[2] != wanted.shape[2] and not self.matches:
            yield f"there are {tensor.values.shape[2]} channel(s), expected {wanted.shape[2]}"
        if tensor.dtype != wanted.dtype:
            yield f"dtype is {tensor.dtype.name}, expected {wanted.dtype.name}"

    def _hint(self) -> str:
        case, values = self._case, self._case.tensor.values
        if (values == values[0, 0]).all():
            return "Every pixel of it is the same."
        sighting = case.view.sighting
        best, mistake = max((self._likeness(undone), words) for words, undone in self._mistakes_undone())
        if best > max(_SAME_PICTURE, sighting.likeness):
            return f"It does show this photo, but {mistake}."
        if sighting.likeness > _SAME_PICTURE:
            box = tuple(np.rint(sighting.window).astype(int).ravel().tolist())
            return (
                f"It resembles the box {box} of this photo, so something else may have changed it, such as a colour "
                "adjustment, a blur, a second resize or a filter with aligned corners."
            )
        return "It does not look like this photo; check that the two belong together."

    def _likeness(self, values: Array) -> float:
        return Locator(values).locate(next(iter(self._case.original.photos.values()))).likeness

    def _mistakes_undone(self) -> Iterator[tuple[str, Array]]:
        """Slips that no pipeline makes, each with the values as they were before it."""
        values = self._case.tensor.values
        height, width, channels = values.shape
        yield "with its height and width axes exchanged", values.transpose(1, 0, 2)
        yield "upside down", values[::-1]
        for turns in 1, 2, 3:
            yield f"turned by {90 * turns} degrees clockwise", np.rot90(values, turns)
        if channels > 1 and self._case.tensor.layout == "CHW":
            yield (
                "reshaped from HWC to CHW where it needed a transpose",
                values.transpose(2, 0, 1).reshape(values.shape),
            )
        elif channels > 1:
            planes = values.reshape(channels, height, width)
            yield "reshaped from CHW to HWC where it needed a transpose", planes.transpose(1, 2, 0)
