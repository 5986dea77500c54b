"""Runs real pipelines around an estimated window, one choice at a time, until none comes closer to the tensor."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.names import PadMode
from pixfeed.diagnosis.framing import Fill, Framing, framings_near
from pixfeed.diagnosis.normalization import Line, fit_line
from pixfeed.io import read
from pixfeed.ops.conventions import CONVENTIONS, ResizeRule
from pixfeed.ops.padding import PAD_MODES
from pixfeed.pipeline.single import Pipeline
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.framing import Letterbox

RULES = [
    ResizeRule(like, interpolation, antialias)
    for like, convention in CONVENTIONS.items()
    for interpolation, choices in convention.interpolations.items()
    for antialias in choices
]
# One of each family. On a large photo, a filter of the wrong family hides which geometry is right.
_SCOUTS = [
    ResizeRule("pillow", "bilinear", True),
    ResizeRule("opencv", "bilinear", False),
    ResizeRule("pillow", "nearest", False),
    ResizeRule("opencv", "nearest", False),
]
_FLOAT_RULES = [
    rule
    for rule in RULES
    if rule.like in ("torch", "opencv") and rule.interpolation in ("bilinear", "bicubic", "lanczos", "area")
]
_SAMPLES = 10_000
_ROUNDS = 4
_SLIGHT_GAIN = 0.98
# Errors in levels of 255.
_EQUAL = 1e-3
_SETTLED = 0.1  # only float rounding is left, even that of float16
_ROUNDING = 6  # rounding and clamping to uint8 could explain it, even on noise
_HOPELESS = 25


class Recipe(NamedTuple):
    """Everything about a pipeline but its decoding and statistics."""

    framing: Framing
    rule: ResizeRule
    channels: str  # "RGB", "BGR", "L", or "LLL" for grey in three channels
    floats: bool = False  # the image is turned into floats before it is resized
    pad_mode: PadMode = "constant"
    early_fill: Fill = 0  # of padding that comes before the resize
    native_letterbox: bool = False  # the convention's own Letterbox, in place of the framing


class Trial(NamedTuple):
    error: float  # root mean square, in levels of 255
    recipe: Recipe
    line: Line
    levels: Array  # some of the recipe's pixels, and what the tensor holds there
    values: Array


class Search:
    """Trials of recipes on uint8 RGB `pixels` against (height, width, channels) `values`."""

    def __init__(self, pixels: Array, values: Array) -> None:
        self._pixels, self._values = pixels, values
        height, width, channels = values.shape
        self._orders = ["L"] if channels == 1 else ["RGB", "BGR", "LLL"]
        self._chosen = np.sort(np.random.default_rng(0).choice(height * width, min(height * width, _SAMPLES), False))
        self._wanted = values.reshape(-1, channels).take(self._chosen, axis=0)
        self._trials: dict[Recipe, Trial] = {}
        self._renders: dict[Recipe, tuple[Array, Array | None]] = {}

    @functools.cached_property
    def _grey(self) -> Array:
        return read(self._pixels, "L")

    def run(self, window: Array) -> list[Trial]:
        """The filters that come closest on the best geometry, best first."""
        framings = framings_near(window, self._pixels.shape[:2], self._values.shape[:2])
        best = self._best(
            Recipe(framing, rule, order, pad_mode=mode)
            for framing in framings
            for mode in self._pad_modes(framing)
            for rule in _SCOUTS
            for order in self._orders[:2]
        )
        for _ in range(_ROUNDS):
            best = self._best(best.recipe._replace(channels=order) for order in self._orders)
            if best.error > _HOPELESS + best.line.contrast:
                return [best]
            start = best = self._filters(best.recipe)[0]
            # Resizing before or after the window gives much the same picture, so each order gets its own climb.
            for resize_first in start.recipe.framing.resize_first, not start.recipe.framing.resize_first:
                seeds = [
                    framing for framing in [start.recipe.framing, *framings] if framing.resize_first == resize_first
                ]
                if seeds and best.error >= _SETTLED:
                    best = min(best, self._climb(start, seeds), key=lambda trial: trial.error)
            if best.error > max(_ROUNDING, _SLIGHT_GAIN * start.error):
                return [best]  # far off, and not for want of the right geometry
            if best is start:
                break
        return self._filters(best.recipe)

    def _climb(self, start: Trial, seeds: list[Framing]) -> Trial:
        """With the filter of `start`, from the best seed to better neighbours for as long as there are any."""
        fill = self._fill_level(start)

        def reframed(framing: Framing) -> Recipe:
            early = not framing.resize_first and any(framing.padding())
            return start.recipe._replace(
                framing=framing, early_fill=fill if early else 0, floats=False, native_letterbox=False
            )

        best = self._best(map(reframed, seeds))
        for _ in range(_ROUNDS):
            if best.error < _SETTLED:
                break
            before = best
            best = self._best(reframed(each) for each in best.recipe.framing.neighbours() if each.is_plausible())
            if best.error > _SLIGHT_GAIN * before.error:
                break
        return best

    def _filters(self, recipe: Recipe) -> list[Trial]:
        plain = recipe._replace(floats=False, native_letterbox=False)
        # Where conventions agree the first wins, and BGR points to OpenCV.
        rules = sorted(RULES, key=lambda rule: recipe.channels == "BGR" and rule.like != "opencv")
        recipes = [plain._replace(rule=rule) for rule in rules]
        if any(plain.framing.padding()):
            recipes += [each._replace(native_letterbox=True) for each in recipes if each.rule.like == "hasktorch"]
        trials = self._ranked(recipes)
        if trials[0].error > _ROUNDING or (trials[0].error < _SETTLED and trials[0].recipe.rule.like != "tensorflow"):
            return trials
        floatable = [each.recipe for each in trials if each.recipe.rule in _FLOAT_RULES and each.error <= _ROUNDING]
        return self._ranked(recipes + [each._replace(floats=True) for each in floatable[:2]])

    def _best(self, recipes: Iterable[Recipe]) -> Trial:
        trials = []
        for recipe in recipes:
            trials.append(self._trial(recipe))
            if trials[-1].error < _EQUAL:
                break
        return min(trials, key=lambda trial: trial.error)

    def _ranked(self, recipes: Iterable[Recipe]) -> list[Trial]:
        """Resizing floats is the rarer recipe, and has to win by more than noise."""
        return sorted(map(self._trial, recipes), key=lambda trial: trial.error * (1.01 if trial.recipe.floats else 1))

    def _trial(self, recipe: Recipe) -> Trial:
        if recipe not in self._trials:
            levels, content = self._render(recipe._replace(channels=recipe.channels.replace("BGR", "RGB")))
            levels = levels[:, ::-1] if recipe.channels == "BGR" else levels
            values = self._wanted if content is None else self._wanted.compress(content, axis=0)
            line = fit_line(levels, values)
            squares = line.error**2 * max(len(values), 1)
            if content is not None:
                # Padding after the resize may hold any value, as long as it is one value.
                border = self._wanted.compress(~content, axis=0)
                squares += np.square((border - border[:1]) / line.gain).sum() / len(line.gain)
            error = float(np.sqrt(squares / len(self._wanted)))
            self._trials[recipe] = Trial(error, recipe, line, levels[::4].copy(), values[::4].copy())
        return self._trials[recipe]

    def _render(self, recipe: Recipe) -> tuple[Array, Array | None]:
        """The recipe's levels at the samples that are not padding added after the resize, and which those are."""
        if recipe not in self._renders:
            framing, rule = recipe.framing, recipe.rule._asdict()
            steps: list[Step] = [Normalize(scale=1)] if recipe.floats else []
            if recipe.native_letterbox:
                steps.append(Letterbox(framing.output, **rule))
            else:
                steps += framing.literal_steps(recipe.early_fill, recipe.pad_mode, **rule)
            pipeline = Pipeline(steps, layout="HWC", output_channels="L" if recipe.channels == "L" else "RGB")
            made = pipeline(self._pixels if recipe.channels == "RGB" else self._grey)
            levels, content = made.reshape(-1, made.shape[2]).take(self._chosen, axis=0), None
            if framing.resize_first and recipe.pad_mode == "constant" and any(framing.padding()):
                box = pipeline.geometry(framing.source).boxes_to_output([0, 0, *framing.source[::-1]])
                x1, y1, x2, y2 = box.round(6)
                rows, columns = np.divmod(self._chosen, framing.output[1])
                content = (rows >= y1) & (rows < y2) & (columns >= x1) & (columns < x2)
                levels = levels.compress(content, axis=0)
            self._renders[recipe] = levels, content
        return self._renders[recipe]

    def _fill_level(self, trial: Trial) -> Fill:
        """Padding that comes before the resize blends into the picture, so trials need its real colour."""
        corner = padding_value(self._values, trial.recipe.framing)
        levels = np.rint((corner - trial.line.bias) / trial.line.gain).clip(0, 255).tolist()
        return tuple(levels[::-1] if trial.recipe.channels == "BGR" else levels)

    def _pad_modes(self, framing: Framing) -> tuple[PadMode, ...]:
        values = self._values
        has_flat_edge = any((edge == edge[0]).all() for edge in (values[0], values[-1], values[:, 0], values[:, -1]))
        return PAD_MODES if framing.resize_first and any(framing.padding()) and not has_flat_edge else ("constant",)


def padding_value(values: Array, framing: Framing) -> Array:
    """The corner that lies deepest in the padding."""
    left, top, right, bottom = framing.padding()
    return np.asarray(values[0, 0] if max(left, top) >= max(right, bottom) else values[-1, -1])
