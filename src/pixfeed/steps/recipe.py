"""A pipeline's steps as a whole. It knows them by their traits, so that a pipeline imports only those that it has."""

from collections.abc import Sequence
from typing import Any

from pixfeed.steps.base import Step, walk


class Recipe:
    """A pipeline's arguments, as the presets and importers give them to `Pipeline`."""

    def __init__(self, steps: Sequence[Step], **options: Any) -> None:
        # Unless a recipe says otherwise, its library drops alpha, as Pillow's convert and OpenCV's imread do.
        options.setdefault("background", None)
        self.steps, self.options = steps, options


def works_on_bytes(step: Step, native: bool) -> str | None:
    """The name of this step, or of the first inside it, that needs 8-bit values."""
    return next((type(each).__name__ for each in walk([step]) if each._needs_bytes(native)), None)


def clip_step(steps: Sequence[Step]) -> Any:
    """The step that chooses a video's frames, or None."""
    first = steps[0] if steps and steps[0]._role == "clip" else None
    if later := next((step for step in walk(steps[1:] if first else steps) if step._role == "clip"), None):
        raise ValueError(f"{type(later).__name__} must be the first step, and the only one that chooses frames")
    return first


def uncombined(steps: Sequence[Any]) -> list[Step]:
    return [step._with(p=0) if step._role in ("mosaic", "blend") else step for step in steps]


def combining_steps(steps: Sequence[Step]) -> tuple[Any, Any]:
    """The Mosaic and the DetectionMixUp, or None for either, if they stand where they can work."""
    mosaic = steps[0] if steps and steps[0]._role == "mosaic" else None
    place = next((place for place, step in enumerate(steps) if step._role == "blend"), None)
    for step in walk(step for index, step in enumerate(steps) if index not in (place, 0 if mosaic else None)):
        if step._role in ("mosaic", "blend"):
            rule = "be a Pipeline's first step" if step._role == "mosaic" else "be a Pipeline's own step"
            raise ValueError(f"{type(step).__name__} must {rule}, and come once; for only some samples, give it p=")
        if (mosaic or place is not None) and (step._role == "clip" or step._needs_mask):
            cause = "it draws from one picture's mask" if step._needs_mask else "they take pictures, not clips"
            raise ValueError(f"this {type(step).__name__} does not go with Mosaic or DetectionMixUp, because {cause}")
    if any(step._role == "python" for step in walk(steps[: place or 0])):
        raise ValueError("an Apply must come after DetectionMixUp, which repeats the steps before it in compiled code")
    return mosaic, None if place is None else steps[place]
