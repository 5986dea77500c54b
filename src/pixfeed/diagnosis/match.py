"""`diagnose`: the search from end to end."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Layout, SourceChannels
from pixfeed._util.pickling import public
from pixfeed.diagnosis.alignment import Locator, Photo, Sighting
from pixfeed.diagnosis.inputs import Decoding, Original, Tensor, tensor_batch
from pixfeed.diagnosis.normalization import likely_steps
from pixfeed.diagnosis.pipeline_code import closest_spelling, code_for, pipeline_for
from pixfeed.diagnosis.search import Search, Trial
from pixfeed.io.sources.source import SourceLike
from pixfeed.pipeline.single import Pipeline

MAX_BATCH = 256
MOST_MATCHES = 5
# In levels of 255. Another JPEG decoder alone costs about one level, root mean square.
EXACT_LEVELS = 0.01
CLOSE_LEVELS = 2.0

_CANDIDATES = 6


@public()
@dataclass(frozen=True)
class Match:
    """A pipeline that reproduces a tensor, or nearly.

    `max_error` is the largest difference between the two, in the tensor's units. `exact` says that float rounding is
    all that is left. `index` is the item of the batch that was matched.
    """

    pipeline: Pipeline
    max_error: float
    exact: bool
    index: int

    @property
    def code(self) -> str:
        """Python source that makes the pipeline, given `import pixfeed as pf`."""
        return code_for(self.pipeline)


def diagnose(
    source: SourceLike,
    tensor: Any,
    *,
    index: int | None = None,
    source_channels: SourceChannels = "RGB",
    source_layout: Layout = "HWC",
) -> list[Match]:
    """Find the pipelines that turn `source` into `tensor`, best first. The list is empty if nothing matches.

    `tensor` is an array, a framework's tensor or the path of a .npy file, with or without a batch axis. In a batch,
    the item that looks most like the source is used, unless `index` names one.
    """
    return Case(source, tensor, index, source_channels, source_layout).matches()


class View(NamedTuple):
    sighting: Sighting
    decoding: Decoding
    mirrored: bool


class Case:
    """One photo and one tensor. After `matches`, `view` is where the photo was seen best, even if nothing matched."""

    view: View

    def __init__(
        self,
        source: SourceLike,
        tensor: Any,
        index: int | None = None,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
    ) -> None:
        batch, layout = tensor_batch(tensor)
        self.batch_size = len(batch)
        if index is None and len(batch) > MAX_BATCH:
            raise ValueError(f"index must be given for a batch of more than {MAX_BATCH}, got {len(batch)} items")
        self.original = Original(source, source_channels, source_layout)
        if index is None:
            likenesses = [self.glance(Tensor(item, layout).values) for item in batch] if len(batch) > 1 else [0]
            index = int(np.argmax(likenesses))
        self.index = checks.integer("index", index, least=0, most=len(batch) - 1)
        self.tensor = Tensor(batch[self.index], layout)

    def glance(self, values: Array) -> float:
        locator = Locator(values)
        return max(map(locator.glance, self.original.photos.values()))

    def matches(self) -> list[Match]:
        self.view = self._best_view(Locator.locate)
        trials = self._search(self.view)
        if not trials or trials[0].error > CLOSE_LEVELS / 2:
            elsewhere = self._best_view(Locator.locate_anywhere)
            if 1 - elsewhere.sighting.likeness < 0.8 * (1 - self.view.sighting.likeness):
                others = self._search(elsewhere)
                if not trials or (others and others[0].error < trials[0].error):
                    self.view, trials = elsewhere, others
        return self._written(trials) if trials else []

    def is_rounding(self, error: Array, gain: Array | float) -> bool:
        """Whether differences from the tensor are too small to be anything but float rounding."""
        last_bit = np.finfo(np.float16).eps * np.abs(self.tensor.values) if self.tensor.dtype == np.float16 else 0
        return bool((error <= EXACT_LEVELS * np.abs(gain) + last_bit).all())

    def _best_view(self, locate: Callable[[Locator, Photo], Sighting]) -> View:
        views = []
        for mirrored in False, True:
            locator = Locator(self._values(mirrored))
            views += [View(locate(locator, photo), each, mirrored) for each, photo in self.original.photos.items()]
        # A symmetric picture looks the same mirrored, and the usual reading then wins.
        return min(views, key=lambda view: (1.0001 - view.sighting.likeness) * (1.05 if view.mirrored else 1))

    def _values(self, mirrored: bool) -> Array:
        return self.tensor.values[:, ::-1] if mirrored else self.tensor.values

    def _search(self, view: View) -> list[Trial]:
        """The best trials, or none if not even the first is close."""
        trials = Search(self.original.pixels[view.decoding], self._values(view.mirrored)).run(view.sighting.window)
        return trials if trials[0].error <= min(CLOSE_LEVELS, trials[0].line.contrast / 5) else []

    def _written(self, trials: list[Trial]) -> list[Match]:
        """All get the statistics of the best trial: a wrong filter would bend its own fit."""
        line = trials[0].line
        spellings = likely_steps(line, trials[0].recipe.channels == "BGR")
        pixels = self.original.pixels[self.view.decoding]

        def match(trial: Trial) -> Match:
            normalize = closest_spelling(spellings, trial)
            pipeline = pipeline_for(trial, normalize, self.view.decoding, self.view.mirrored, self.tensor)
            error = np.abs(self.tensor.channels_last(pipeline(pixels)) - self.tensor.values)
            return Match(pipeline, float(error.max()), self.is_rounding(error, line.gain), self.index)

        found = []
        # Conventions that agree on the trials' samples are listed once, but may still differ in a few other pixels.
        groups = itertools.groupby(trials, lambda trial: (trial.error, trial.recipe.floats))
        for (error, _), alike in itertools.islice(groups, _CANDIDATES):
            first = match(next(alike))
            rivals = map(match, alike) if error < EXACT_LEVELS and not first.exact else ()
            found.append(next((rival for rival in rivals if rival.exact), first))
        best = self._most_likely(found)
        others = [each for each in found if each is not best and each.max_error >= best.max_error]
        return [best, *sorted(others, key=lambda each: each.max_error)][:MOST_MATCHES]

    def _most_likely(self, found: list[Match]) -> Match:
        """Of matches in order of their mean error, which names an inexact one's filter better than the largest does."""

        def doubt(match: Match) -> tuple[bool, float]:
            # Float filters differ by rounding alone, and TensorFlow's users keep their channels last.
            unusual = match.pipeline.like == "tensorflow" and self.tensor.layout == "CHW"
            return unusual and match.max_error > 0, match.max_error

        return min((each for each in found if each.exact), key=doubt, default=found[0])
