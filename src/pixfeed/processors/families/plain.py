"""The recipe of processors that make one image of each image. `Pipeline.from_pretrained` takes these."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Image, Ones, largest, pad, stack_alike
from pixfeed.processors.families.family import TOKENS, Fields, Recipe, Verbatim, token_counts
from pixfeed.processors.families.stages import Stage, Steps, pixtral_resize, steps_of
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings
from pixfeed.steps.fixed import Resize
from pixfeed.steps.framing import PadTo

# Rules under which a very thin image keeps one row in a pipeline and none in transformers, with the aspect ratio at
# which that starts, in units of the long side.
_VANISHES_FROM = {"contain-floor": 1, "short-side-rounded": 2}


@dataclass(frozen=True)
class Plain:
    """`stages` are run in order. The rest says what becomes of a batch."""

    stages: tuple[Stage, ...]
    # With zeros, after the stages. "asked": by do_pad, to pad_size or else the batch's largest size. "batch": by
    # do_pad, to the largest. "always": without do_pad.
    pads: Literal["asked", "batch", "always"] | None = None
    mask: bool = False  # a pixel_mask comes with the padding
    # When it gives one tensor though none was asked for. With "prompts", each prompt's images are a video.
    stacks: Literal["padded", "on tensors", "prompts"] | None = None
    bgr: bool | str = False  # or the setting that decides
    original_sizes: str | None = None  # the key for them
    resized_sizes: str | None = None  # the key for the sizes after the first stage
    longest: int | None = None  # the greatest aspect ratio that its resize takes
    more: Recipe | None = None  # for further keys

    def steps(self, settings: Settings) -> Steps:
        """For one image by itself."""
        size = self._pad_size(settings)
        return steps_of(settings, *self.stages) + ((PadTo(size),) if size else ())

    def is_bgr(self, settings: Settings) -> bool:
        return settings.flag(self.bgr) if isinstance(self.bgr, str) else self.bgr

    def _is_padded(self, settings: Settings) -> bool:
        return self.pads == "always" or (self.pads is not None and settings.flag("do_pad"))

    def _pad_size(self, settings: Settings) -> Size | None:
        stated = self._is_padded(settings) and self.pads != "batch" and settings["pad_size"]
        return settings.pair("pad_size") if stated else None

    def __call__(self, settings: Settings, request: Request) -> Fields:
        first, steps = steps_of(settings, self.stages[0]), steps_of(settings, *self.stages)
        padded, pad_size, bgr = self._is_padded(settings), self._pad_size(settings), self.is_bgr(settings)
        for image in request.images if first else ():
            self._check_shape(image, first)
        more = self.more(settings, request) if self.more else {}
        pictures = [image.then(steps) for image in request.images]
        pixels: list[Block] = [Image(picture, bgr=bgr) for picture in pictures]
        if self.stacks == "prompts":
            videos = request.by_prompt(pixels)
            return {"pixel_values": list(map(stack_alike, videos)) if settings.on_tensors else videos}
        fields: Fields = {"pixel_values": pixels}
        if padded:
            height, width = pad_size or largest(pixels)[1:]
            for picture in pictures:
                picture.padded((height, width))  # refuses one that is too large
            fields["pixel_values"] = [pad(block, (block.shape[0], height, width)) for block in pixels]
            if self.mask:
                fields["pixel_mask"] = [pad(Ones(picture.size), (height, width)) for picture in pictures]
        if (self.stacks == "on tensors" and settings.on_tensors) or (self.stacks == "padded" and padded):
            fields = {key: stack_alike(blocks) for key, blocks in fields.items()}
        if self.original_sizes:
            fields[self.original_sizes] = [image.size for image in request.images]
        if self.resized_sizes:
            fields[self.resized_sizes] = [image.then(first).size for image in request.images]
        return fields | token_counts(settings, [1] * len(pictures)) | more

    def _check_shape(self, image: Picture, first: Steps) -> None:
        if self.longest:
            image.refuse_longer_than(self.longest)
        is_thin = max(image.size) > 8 * min(image.size)
        if is_thin and isinstance(step := first[0], Resize) and step.sizing in _VANISHES_FROM:
            image.refuse_longer_than(_VANISHES_FROM[step.sizing] * (max(image.size_after(first[:1])) + 1))


def pixtral_tokens(settings: Settings, request: Request) -> Fields:
    merge = settings.optional("spatial_merge_size") or 1
    down, across = (side * merge for side in settings.pair("patch_size"))
    sizes = [image.then(steps_of(settings, pixtral_resize)).size for image in request.images]
    return {TOKENS: [(height // down) * (width // across) for height, width in sizes]}


def eomt_offsets(settings: Settings, request: Request) -> Fields:
    return {"patch_offsets": Verbatim()}


def text_detector_sizes(settings: Settings, request: Request) -> Fields:
    settings.require("do_resize", True)
    return {"target_sizes": [np.array(image.size, np.float32) for image in request.images]}
