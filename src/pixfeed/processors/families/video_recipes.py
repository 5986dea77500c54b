"""The recipes of video processors. In their requests each picture stands for a video, and `counts` has its frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Image, Join, Ones, Padded, Stack, Tubes, largest
from pixfeed.processors.families import patch_sizes, patches, stages
from pixfeed.processors.families.family import TOKENS, Fields, Recipe
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings

PIXELS = "pixel_values_videos"
_SMOLVLM_LONGEST = 4096

# Reads the settings, and gives what resizes a video of so many frames to whole patches.
Fitting = Callable[[Settings], Callable[[Picture, int], Picture]]


def _videos(request: Request) -> list[tuple[Picture, int]]:
    return list(zip(request.images, request.counts or (), strict=True))


def _frames(video: Picture, count: int) -> list[Picture]:
    """A video's frames are numbered on from its own number."""
    first = video.origin
    return [video._replace(origin=first._replace(number=first.number + place)) for place in range(count)]


def _stacked(video: Picture, count: int) -> Block:
    return Stack([Image(frame) for frame in _frames(video, count)])


def framewise(key: str = PIXELS, values: stages.Stage = stages.values) -> Callable[[Settings], Recipe]:
    """Each frame is resized, cropped and normalised."""

    def make(settings: Settings) -> Recipe:
        steps = stages.resize(settings) + stages.crop(settings) + values(settings)
        return lambda request: {key: [_stacked(video.then(steps), count) for video, count in _videos(request)]}

    return make


def sam2(settings: Settings) -> Recipe:
    size, pixels = settings.pair("size"), framewise()(settings)
    return lambda request: {
        "original_sizes": [video.size for video in request.images],
        "reshaped_input_sizes": [size] * len(request.images),
        **pixels(request),
    }


def smolvlm(settings: Settings) -> Recipe:
    """Resized twice, the second time to a square. Shorter videos are padded with zeros."""
    how, finish, resizes = settings.filter(), stages.values(settings), settings.flag("do_resize")
    sides, square = settings.size_form("size", "long", "exact")[1], settings.edge("max_image_size", "long")

    def fit(video: Picture) -> Picture:
        (height, width), long = video.size, min(sides[0], _SMOLVLM_LONGEST)
        short = int(long / (width / height)) if width >= height else int(long * (width / height))
        short = max(short + short % 2, 1)
        size = (sides[0], sides[1]) if sides[1:] else (short, long) if width >= height else (long, short)
        return video.resized(size, how).resized((square, square), how) if resizes else video

    def recipe(request: Request) -> Fields:
        blocks = [_stacked(fit(video).normalized(finish), count) for video, count in _videos(request)]
        if not settings.flag("do_pad"):
            return {"pixel_values": blocks}
        frames, _, *size = largest(blocks)
        return {
            "pixel_values": [Padded(block, (frames, block.shape[1], *size)) for block in blocks],
            "pixel_attention_mask": [Padded(Ones((frames, *block.shape[2:])), (frames, *size)) for block in blocks],
        }

    return recipe


def gemma4(settings: Settings, *, merged: bool = False) -> Recipe:
    as_images = patches.gemma4(settings, merged=merged)

    def recipe(request: Request) -> Fields:
        videos = _videos(request)
        fields = as_images(Request([frame for video in videos for frame in _frames(*video)], None))
        tokens = request.by_prompt(fields[TOKENS])
        return {
            PIXELS: fields["pixel_values"],
            "video_position_ids": fields["image_position_ids"],
            "num_frames_per_video": request.counts,
            "num_soft_tokens_per_video": [each[0] for each in tokens],
            TOKENS: list(map(sum, tokens)),
        }

    return recipe


@dataclass(frozen=True)
class Tubed:
    """The patches of all videos in one array, with their grids. The last frame is repeated to fill its patches."""

    fitting: Fitting
    layout: str = "YXyx ctij"
    chunk: str | None = None  # the setting for the most time steps in one grid

    def __call__(self, settings: Settings) -> Recipe:
        fit, finish = self.fitting(settings) if settings.flag("do_resize") else None, stages.values(settings)
        patch, merge = settings.integer("patch_size"), settings.integer("merge_size")
        depth = settings.integer("temporal_patch_size") if "t" in self.layout else 1
        group, chunk = merge if "y" in self.layout else 1, self.chunk and settings.optional(self.chunk)

        def recipe(request: Request) -> Fields:
            blocks, grids, tokens = [], [], []
            for video, count in _videos(request):
                frames = _frames((fit(video, count) if fit else video).normalized(finish), count)
                frames += frames[-1:] * (-count % depth)
                starts = range(0, len(frames), depth)
                tubes = [Tubes(frames[at : at + depth], (patch, patch), self.layout, group=group) for at in starts]
                steps, most = len(tubes), chunk or len(tubes)
                blocks += tubes
                grids.append([(min(most, steps - at), *tubes[0].grid) for at in range(0, steps, most)])
                tokens.append(steps * tubes[0].shape[0] // merge**2 if "t" in self.layout else None)
            fields: Fields = {PIXELS: Join(blocks), "video_grid_thw": np.concatenate(grids, dtype=np.int64)}
            return fields | {TOKENS: tokens} | ({"num_chunks_per_video": list(map(len, grids))} if self.chunk else {})

        return recipe


def like_an_image(fitting: patch_sizes.Fitting, **names: str) -> Fitting:
    """An image processor's rule. `names` gives the video processor's name for a setting, where that differs."""

    def make(settings: Settings) -> Callable[[Picture, int], Picture]:
        renamed: dict[str, Any] = {name: settings[own] for name, own in names.items()}
        fit = fitting(Settings(settings.values | renamed, settings.like))
        return lambda video, _: fit(video)

    return make


def _within_area(size: Size, unit: int, least: int, most: int, frames: int = 1) -> Size:
    """The nearest multiples of `unit` at which the frames have from `least` to `most` pixels in all."""
    sides, area = [round(side / unit) * unit for side in size], frames * size[0] * size[1]
    if frames * math.prod(sides) > most:
        sides = [max(math.floor(side / math.sqrt(area / most) / unit), 1) * unit for side in size]
    elif frames * math.prod(sides) < least:
        sides = [math.ceil(side * math.sqrt(least / area) / unit) * unit for side in size]
    return sides[0], sides[1]


def qwen2_size(settings: Settings) -> Callable[[Picture, int], Picture]:
    """The limits are for each frame."""
    unit, (least, most), how = patch_sizes.unit_of(settings), patch_sizes.limits_of(settings), settings.filter()

    def fit(video: Picture, count: int) -> Picture:
        video.refuse_longer_than(patch_sizes.LONGEST)
        allowed = most
        if settings.flag("cap_pixels_per_frame"):
            total = int(settings.integer("max_video_tokens") * unit * unit * 0.9)
            allowed = max(min(most, total * settings.integer("temporal_patch_size") // count), int(least * 1.05))
        return video.resized(_within_area(video.size, unit, least, allowed), how)

    return fit


def qwen3_size(settings: Settings) -> Callable[[Picture, int], Picture]:
    """The limits are for the whole video."""
    unit, (least, most), how = patch_sizes.unit_of(settings), settings.pair("size", "both"), settings.filter()
    depth = settings.integer("temporal_patch_size")

    def fit(video: Picture, count: int) -> Picture:
        if count < depth:
            video.refuse(f"it needs at least temporal_patch_size={depth} frames, and has {count}")
        size, allowed = patch_sizes.glm_first(*video.size, unit), most
        video.refuse_longer_than(patch_sizes.LONGEST, size)
        if settings.flag("cap_pixels_per_frame"):
            cap = settings.integer("max_video_tokens") * unit * unit
            allowed = max(min(cap, most // count), int(least * 1.05)) * count
        return video.resized(_within_area(size, unit, least, allowed, count + -count % depth), how)

    return fit
