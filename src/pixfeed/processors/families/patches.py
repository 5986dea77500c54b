"""The classes that cut an image into a sequence of patches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Ones, Patches, join, pad, stack_alike
from pixfeed.processors.families import patch_sizes as sizes
from pixfeed.processors.families.family import (
    BICUBIC,
    CLIP,
    IDENTITY,
    LANCZOS,
    NOT_SQUARE,
    RGB,
    TOKENS,
    Family,
    Fields,
    short_side,
    statistics,
    unused,
    within,
)
from pixfeed.processors.families.stages import values
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings, Values


@dataclass(frozen=True)
class Joined:
    """The patches of all images in one array, with each image's grid. `layout` is that of `Patches`."""

    fitting: sizes.Fitting
    layout: str = "YXyx ctij"
    grid_key: str = "image_grid_thw"
    always_fits: bool = False  # even without do_resize
    merge_key: str | None = None

    def __call__(self, settings: Settings, request: Request) -> Fields:
        ratio = settings.number("downsample_ratio") if settings["downsample_ratio"] else 1
        merge = settings.optional("merge_size") or round(1 / ratio)
        blocks, time = self.blocks(settings, request, merge), (1,) if self.grid_key.endswith("thw") else ()
        fields: Fields = {
            "pixel_values": join(blocks),
            self.grid_key: np.array([(*time, *block.grid) for block in blocks], np.int64),
            TOKENS: [block.shape[0] // merge**2 for block in blocks],
        }
        return fields | ({self.merge_key: np.full(len(blocks), merge, np.int64)} if self.merge_key else {})

    def blocks(self, settings: Settings, request: Request, merge: int) -> list[Patches]:
        patch, finish, pictures = settings.integer("patch_size"), values(settings), request.images
        group = merge if "y" in self.layout else 1
        depth = settings.integer("temporal_patch_size") if "t" in self.layout else 1
        if self.always_fits or settings.flag("do_resize"):
            pictures = [self.fitting(settings, image) for image in pictures]
        return [
            Patches(each.normalized(finish), (patch, patch), self.layout, group=group, depth=depth) for each in pictures
        ]


def padded_patches(picture: Picture, patch: int, count: int) -> tuple[Block, Block, Size]:
    """At least `count` patches with their channels last, their mask, and the grid of those that are not padding."""
    block = Patches(picture, (patch, patch), "YX ijc")
    length, depth = block.shape
    mask = pad(Ones((min(length, count),), np.int32), (count,))  # which transformers never makes longer
    return pad(block, (max(length, count), depth)), mask, block.grid


def _fitted(settings: Settings, request: Request, size_for: Callable[[Size], Size]) -> list[Picture]:
    how, finish = settings.filter() if settings.flag("do_resize") else None, values(settings)
    return [(image.resized(size_for(image.size), how) if how else image).normalized(finish) for image in request.images]


def siglip2(settings: Settings, request: Request) -> Fields:
    patch, count = settings.integer("patch_size"), settings.integer("max_num_patches")
    pictures = _fitted(settings, request, lambda size: sizes.most_patches(size, patch, count))
    pixels, masks, grids = map(list, zip(*[padded_patches(each, patch, count) for each in pictures], strict=True))
    tokens = [rows * columns for rows, columns in grids]
    return {"pixel_values": pixels, "pixel_attention_mask": masks, "spatial_shapes": grids, TOKENS: tokens}


def gemma4(settings: Settings, request: Request, *, merged: bool = False) -> Fields:
    """`merged`: each token's square of patches is given as one large patch."""
    settings.require("max_soft_tokens", 280, 70, 140, 560, 1120)
    settings.require("resample", 3, 2, 1)
    tokens, pooled = settings.integer("max_soft_tokens"), settings.integer("pooling_kernel_size")
    unit = settings.integer("patch_size") * pooled
    patch, per_token = (unit, 1) if merged else (unit // pooled, pooled**2)
    pictures = _fitted(settings, request, lambda size: sizes.most_tokens(size, unit, tokens))
    blocks, _, grids = zip(*(padded_patches(each, patch, tokens * per_token) for each in pictures), strict=True)
    pixels = stack_alike(blocks)
    positions = np.full((*pixels.shape[:2], 2), -1, np.int64)
    for places, (rows, columns) in zip(positions, grids, strict=True):
        places[: rows * columns, 1], places[: rows * columns, 0] = np.divmod(np.arange(rows * columns), columns)
    counts = [rows * columns // per_token for rows, columns in grids]
    return {
        "pixel_values": pixels,
        "image_position_ids": positions,
        "num_soft_tokens_per_image": counts,
        TOKENS: counts,
    }


def with_old_limits(default_size: Values, stated: Values) -> Values:
    """Loads a class that takes its limits under the names min_pixels and max_pixels too."""
    size = default_size if stated.get("size") in (None, [672, 672]) else stated["size"]
    for old, new in ("min_pixels", "shortest_edge"), ("max_pixels", "longest_edge"):
        if stated.get(old) is not None and isinstance(size, dict):
            size = {key: value for key, value in size.items() if key != old} | {new: stated[old]}
    return stated | {"size": size} | _OLD_LIMITS


def _qwen(least: int, most: int, recipe: Joined | None = None, **defaults: Any) -> Family:
    everything: Values = _QWEN | short_side(least, most) | _OLD_LIMITS | defaults
    return Family(recipe or Joined(sizes.by_area), everything, on_load=partial(with_old_limits, everything["size"]))


def _nemotron_on_load(stated: Values) -> Values:
    return {f"image_{name}": stated[f"norm_{name}"] for name in ("mean", "std") if stated.get(f"norm_{name}")} | stated


_OLD_LIMITS = unused("min_pixels max_pixels")
_MERGED = RGB | BICUBIC | NOT_SQUARE | {"patch_size": 14, "temporal_patch_size": 2, "merge_size": 2}
_QWEN = _MERGED | CLIP
_STILL: Values = {"patch_size": 16, "temporal_patch_size": 1}
_UNMERGED = statistics((0.5,) * 3, (0.5,) * 3) | {"temporal_patch_size": 1, "merge_size": 1}
_QWEN2_AREA = 56**2, 28**2 * 1280
_GLM = Family(Joined(sizes.glm), _QWEN | short_side(112**2, 28**2 * 15000))
_HUNYUAN = _qwen(512**2, 2048**2, Joined(sizes.hunyuan, "YyXx ctij"), **_STILL, spatial_patch_size=1)
_ERNIE = Family(Joined(sizes.by_area), _QWEN | short_side(56**2, 28**2 * 6177) | {"temporal_patch_size": 1})
_GEMMA4 = RGB | BICUBIC | IDENTITY | {"size": None, "do_normalize": False}
_GEMMA4 |= {"patch_size": 16, "max_soft_tokens": 280, "pooling_kernel_size": 3}

PATCHES = {
    "Qwen2VL": _qwen(*_QWEN2_AREA)._replace(models="qwen2_vl qwen2_5_vl qwen2_5_omni qwen3_vl qwen3_5 colqwen2"),
    "CohereCompass": _qwen(*_QWEN2_AREA),
    "Cosmos3Edge": Family(Joined(sizes.glm, "YXyx ijct"), _MERGED | _STILL | short_side(256**2, 4096**2)),
    "Ernie4_5_VLMoe": _ERNIE,
    "Ernie4_5_VL_Moe": _ERNIE,
    "Gemma4": Family(gemma4, _GEMMA4, "gemma4"),
    "Gemma4Unified": Family(partial(gemma4, merged=True), _GEMMA4, pillow=False),
    "Glm4v": _GLM,
    "Glm46V": _GLM,
    "Glm5Next": Family(
        Joined(sizes.glm_padded),
        _QWEN
        | {"size": {"longest_edge": 1}, "patch_expand_factor": 1, "min_image_tokens": 16, "max_image_tokens": 8000},
        pillow=False,
    ),
    "Glmga": _GLM._replace(defaults=_GLM.defaults | {"patch_expand_factor": 1}, pillow=False),
    "GlmImage": _qwen(*_QWEN2_AREA, Joined(sizes.glm_image)),
    "HunYuanVL": _HUNYUAN,
    "HYV4VL": _HUNYUAN,
    "Kimi_K25": Family(
        Joined(sizes.kimi, "YX c i j"),
        RGB | BICUBIC | within(512) | {"max_patches": 16384, "patch_size": 14, "merge_size": 2},
        pillow=False,
    ),
    "MiniMaxM3VL": _qwen(4 * 28**2, 672**2)._replace(pillow=False),
    "MuseGlimmer": Family(
        Joined(sizes.muse, "YX tcij"), _MERGED | LANCZOS | {"size": None, "max_image_tokens": 4096}, pillow=False
    ),
    "NemotronH_Omni_Reasoning_V3": Family(
        Joined(sizes.nemotron, "YX cij", "image_grid_hw", always_fits=True),
        RGB
        | BICUBIC
        | CLIP
        | {"size": None, "do_resize": False, "patch_size": 16, "downsample_ratio": 0.5}
        | {"min_num_patches": 1024, "max_num_patches": 13312, "max_model_len": 16384}
        | unused("norm_mean norm_std"),
        on_load=_nemotron_on_load,
        pillow=False,
    ),
    "NeoMME": Family(
        Joined(sizes.neomme, "YX ijc", "image_grid_hw", always_fits=True),
        RGB | {"size": None, "patch_size": 32, "max_side": None},
        pillow=False,
    ),
    "Ovis2_5": Family(Joined(sizes.ovis), _MERGED | _STILL | {"resample": 2} | short_side(448**2, 1344 * 1792)),
    "PaddleOCRVL": _qwen(384**2, 1536**2, Joined(sizes.paddle, "YX ct i j"), temporal_patch_size=1),
    "Siglip2": Family(siglip2, {"size": None, "patch_size": 16, "max_num_patches": 256}, "siglip2"),
    "VideoLlama3": _qwen(*_QWEN2_AREA, Joined(sizes.by_area, merge_key="image_merge_sizes"), **_UNMERGED),
}
