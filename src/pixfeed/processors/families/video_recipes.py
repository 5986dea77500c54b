"""The recipes of video processors. In their requests each picture stands for a video."""

import math
from dataclasses import dataclass

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Image, Ones, join, largest, pad, stack
from pixfeed.processors.families import patch_sizes, patches, splits, stages
from pixfeed.processors.families.family import TOKENS, Fields
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings

PIXELS = "pixel_values_videos"


def _stacked(video: Picture) -> Block:
    return stack([Image(frame) for frame in video.frames()])


def framewise(settings: Settings, request: Request, key: str = PIXELS, values: stages.Stage = stages.values) -> Fields:
    """Each frame is resized, cropped and normalised."""
    steps = stages.steps_of(settings, stages.resize, stages.crop, values)
    return {key: [_stacked(video.then(steps)) for video in request.images]}


def sam2(settings: Settings, request: Request) -> Fields:
    sizes, resized = [video.size for video in request.images], [settings.pair("size")] * len(request.images)
    return {"original_sizes": sizes, "reshaped_input_sizes": resized} | framewise(settings, request)


def smolvlm(settings: Settings, request: Request) -> Fields:
    """Resized twice, the second time to a square. Shorter videos are padded with zeros."""
    how, finish, resizes = settings.filter(), stages.values(settings), settings.flag("do_resize")
    sides, square = settings.size_form("size", "long", "exact")[1], settings.edge("max_image_size", "long")

    def fit(video: Picture) -> Picture:
        size = (sides[0], sides[1]) if sides[1:] else splits.even_size(video.size, min(*sides, splits.IDEFICS_LONGEST))
        return video.resized(size, how).resized((square, square), how) if resizes else video

    blocks = [_stacked(fit(video).normalized(finish)) for video in request.images]
    if not settings.flag("do_pad"):
        return {"pixel_values": blocks}
    frames, _, *size = largest(blocks)
    return {
        "pixel_values": [pad(block, (frames, block.shape[1], *size)) for block in blocks],
        "pixel_attention_mask": [pad(Ones((frames, *block.shape[2:])), (frames, *size)) for block in blocks],
    }


def gemma4(settings: Settings, request: Request, *, merged: bool = False) -> Fields:
    counts = [video.origin.frames for video in request.images]
    frames = Request([frame for video in request.images for frame in video.frames()], counts)
    fields = patches.gemma4(settings, frames, merged=merged)
    tokens = frames.by_prompt(fields[TOKENS])
    return {
        PIXELS: fields["pixel_values"],
        "video_position_ids": fields["image_position_ids"],
        "num_frames_per_video": counts,
        "num_soft_tokens_per_video": [each[0] for each in tokens],
        TOKENS: list(map(sum, tokens)),
    }


@dataclass(frozen=True)
class JoinedVideos(patches.Joined):
    chunk: str | None = None  # the setting for the most steps in time that one grid has

    def __call__(self, settings: Settings, request: Request) -> Fields:
        merge, chunk = settings.integer("merge_size"), self.chunk and settings.optional(self.chunk)
        blocks, grids = self.blocks(settings, request, merge), []
        for block in blocks:
            most = chunk or block.steps
            grids.append([(min(most, block.steps - at), *block.grid) for at in range(0, block.steps, most)])
        fields: Fields = {PIXELS: join(blocks), "video_grid_thw": np.concatenate(grids, dtype=np.int64)}
        fields[TOKENS] = [block.shape[0] // merge**2 if "t" in self.layout else None for block in blocks]
        return fields | ({"num_chunks_per_video": list(map(len, grids))} if self.chunk else {})


def _within_area(size: Size, unit: int, least: int, most: int, frames: int = 1) -> Size:
    """The nearest multiples of `unit` at which the frames have from `least` to `most` pixels in all."""
    sides, area = [round(side / unit) * unit for side in size], frames * size[0] * size[1]
    if frames * math.prod(sides) > most:
        sides = [max(math.floor(side / math.sqrt(area / most) / unit), 1) * unit for side in size]
    elif frames * math.prod(sides) < least:
        sides = [math.ceil(side * math.sqrt(least / area) / unit) * unit for side in size]
    return sides[0], sides[1]


def qwen2_size(settings: Settings, video: Picture) -> Picture:
    """The limits are for each frame."""
    unit, (least, most), how = patch_sizes.unit_of(settings), patch_sizes.limits_of(settings), settings.filter()
    video.refuse_longer_than(patch_sizes.LONGEST)
    if settings.flag("cap_pixels_per_frame"):
        total = int(settings.integer("max_video_tokens") * unit * unit * 0.9)
        most = max(min(most, total * settings.integer("temporal_patch_size") // video.origin.frames), int(least * 1.05))
    return video.resized(_within_area(video.size, unit, least, most), how)


def qwen3_size(settings: Settings, video: Picture) -> Picture:
    """The limits are for the whole video."""
    unit, (least, most), how = patch_sizes.unit_of(settings), settings.pair("size", "both"), settings.filter()
    depth, count = settings.integer("temporal_patch_size"), video.origin.frames
    if count < depth:
        video.refuse(f"it needs at least temporal_patch_size={depth} frames, and has {count}")
    video.refuse_longer_than(patch_sizes.LONGEST, size := patch_sizes.enlarged(video.size, unit))
    if settings.flag("cap_pixels_per_frame"):
        cap = settings.integer("max_video_tokens") * unit * unit
        most = max(min(cap, most // count), int(least * 1.05)) * count
    return video.resized(_within_area(size, unit, least, most, count + -count % depth), how)
