"""A diagnosis for people: the matches, what differs from a model's own preprocessing, and a picture of it."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.diagnosis import describe, mistakes
from pixfeed.diagnosis.alignment import Locator
from pixfeed.diagnosis.match import Case
from pixfeed.io.sources.source import SourceLike
from pixfeed.ops.images import resize
from pixfeed.pipeline.single import Pipeline

_SAME_PICTURE = 0.9
_SAME_ONCE_MENDED = 0.7  # a mistake may have cost detail, as a cast to uint8 does


class Report:
    def __init__(self, source: SourceLike, tensor: Any, index: int | None = None) -> None:
        self._case = Case(source, tensor, index)
        self.matches = self._case.matches()

    def verdict(self) -> str:
        case = self._case
        item = f"item {case.index} of the batch" if case.batch_size > 1 else "the tensor"
        if not self.matches:
            return f"Nothing matches {item}.\n{self._hint()}"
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

    def mistake(self, expected: Pipeline | None = None) -> str | None:
        """A well-known mistake in the best match's arithmetic."""
        if not self.matches:
            return None
        return mistakes.arithmetic_mistake(
            describe.line(self.matches[0].pipeline), describe.line(expected) if expected else None
        )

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
        else:
            gap = None
        if not self.matches:
            return found + [cause for cause in (self._unmatched_mistake, gap) if cause]
        causes = [*describe.differences(case, self.matches[0].pipeline, expected), self.mistake(expected)]
        return found + (list(filter(None, causes)) or list(filter(None, [gap])))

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
        if self._unmatched_mistake:
            return f"{self._unmatched_mistake[0].upper()}{self._unmatched_mistake[1:]}."
        if sighting.likeness > _SAME_PICTURE:
            box = tuple(np.rint(sighting.window).astype(int).ravel().tolist())
            return (
                f"It resembles the box {box} of this photo, so something else may have changed it, such as a colour "
                "adjustment, a blur, a second resize or a filter with aligned corners."
            )
        return "It does not look like this photo; check that the two belong together."

    @functools.cached_property
    def _unmatched_mistake(self) -> str | None:
        """The mistake whose undoing makes the tensor look most like the photo, if any does."""
        case, photo = self._case, next(iter(self._case.original.photos.values()))
        if mistakes.is_cast_after_normalising(case.tensor.values):
            return "its values show uint8 wrap-around: they were cast to uint8 after normalising; keep them as floats"
        candidates = mistakes.undone(case.tensor.values, case.tensor.layout)
        likeness, words = max((Locator(values).locate(photo).likeness, words) for words, values in candidates)
        helps = likeness > _SAME_ONCE_MENDED and 1 - likeness < 0.8 * (1 - case.view.sighting.likeness)
        return f"it shows this photo, but {words}" if helps else None
