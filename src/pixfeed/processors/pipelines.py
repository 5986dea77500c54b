"""The pipeline of a transformers image processor that makes one image of each image."""

import dataclasses
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import Values
from pixfeed.processors.config import Config
from pixfeed.processors.families import stages
from pixfeed.processors.families.plain import Plain
from pixfeed.steps.base import Step, as_size
from pixfeed.steps.fixed import CenterCrop, Resize
from pixfeed.steps.framing import PadTo
from pixfeed.steps.recipe import Recipe

_WHITE = (255, 255, 255)


def recipe_of(stated: Values, model: Values, *, like: str, size: int | Size | None) -> Recipe:
    """`stated` holds the image processor's settings, and `model` those of config.json."""
    settings = Config.loaded(stated, model, {}, like)
    for name in {"image_mean", "image_std"} - stated.keys():
        if settings.values[name] == [0.5] * 3:
            settings.values[name] = 0.5  # as saved pipelines have it
    recipe = settings.family.recipe
    if settings.family.plain_unless and not settings.flag(settings.family.plain_unless):
        settings.check()  # which refuses the settings that it does not follow
        recipe = Plain((stages.resize, stages.values))
    if not isinstance(recipe, Plain):
        raise ValueError(
            f"{settings.name}ImageProcessor gives patches or tiles, not one image; use Processor.from_pretrained"
        )
    steps = list(recipe.steps(settings))
    if size and settings.name == "ConvNext" and settings.flag("do_resize") and not settings.flag("do_center_crop"):
        steps = [*stages.convnext_steps(settings, as_size(size)), *stages.values(settings)]
    elif size:
        if not any(isinstance(step, Resize | CenterCrop | PadTo) for step in steps):
            steps = [*stages.resize_step(settings, as_size(size)), *steps]
        steps = _at_size(steps, size)

    # Without the conversion, transformers keeps whatever channels it is given, and the model says how many it takes.
    channels = 3 if settings.converts else model.get("num_channels") or 3
    if channels not in (1, 3):
        raise ValueError(f"the model must take 1 or 3 channels, but its num_channels is {checks.shown(channels)}")
    order = "L" if channels == 1 else "BGR" if recipe.is_bgr(settings) else "RGB"
    return Recipe(steps, like=like, output_channels=order, background=_WHITE if settings.converts else None)


def _at_size(steps: list[Step], wanted: int | Size) -> list[Step]:
    """Where a crop or padding sets the input size, what comes before it keeps its proportion to it."""
    frames = [as_size(step.size) for step in steps if isinstance(step, CenterCrop | PadTo)]
    if not frames:
        return [_resize_to(step, wanted) if isinstance(step, Resize) else step for step in steps]
    old, new = frames[-1], as_size(wanted)

    def scaled(size: int | Size) -> Size:
        height, width = as_size(size)
        return max(height * new[0] // old[0], 1), max(width * new[1] // old[1], 1)

    def changes(step: Step) -> dict[str, Any]:
        if not isinstance(step, Resize | CenterCrop | PadTo):
            return {}
        if isinstance(step.size, tuple) or not isinstance(step, Resize):
            return {"size": scaled(step.size or 1)}
        if step.max_size:
            return {"size": step.size and min(scaled(step.size)), "max_size": min(scaled(step.max_size))}
        height, width = ((step.size or min(old)) * side // min(old) for side in new)
        return {"size": height} if height == width else {"size": (height, width), "sizing": "cover"}

    return [dataclasses.replace(step, **changes(step)) for step in steps]


def _resize_to(step: Resize, wanted: int | Size) -> Resize:
    """An integer is the side that the rule goes by, if it goes by one."""
    if isinstance(step.size, tuple):
        return dataclasses.replace(step, size=as_size(wanted))
    if isinstance(wanted, int) and step.size:
        return dataclasses.replace(step, size=wanted, max_size=step.max_size and max(step.max_size, wanted))
    if isinstance(wanted, int) and step.max_size:
        return dataclasses.replace(step, max_size=wanted)
    return Resize(as_size(wanted), interpolation=step.interpolation, antialias=step.antialias)
