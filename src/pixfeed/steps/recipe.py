"""A pipeline's arguments, as the presets and importers give them to `Pipeline`."""

from collections.abc import Sequence
from typing import Any

from pixfeed.steps.base import Step


class Recipe:
    def __init__(self, steps: Sequence[Step], **options: Any) -> None:
        # Unless a recipe says otherwise, its library drops alpha, as Pillow's convert and OpenCV's imread do.
        options.setdefault("background", None)
        self.steps, self.options = steps, options
