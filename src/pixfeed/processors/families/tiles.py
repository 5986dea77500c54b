"""The classes that cut an image into a grid of tiles, most of them with a thumbnail of the whole."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import (
    FLOAT32,
    Block,
    Image,
    Join,
    Listed,
    Nothing,
    Ones,
    Padded,
    Stack,
    stack_alike,
    tiles,
)
from pixfeed.processors.families import grids
from pixfeed.processors.families.family import TOKENS, Fields, Recipe, Verbatim, token_counts
from pixfeed.processors.families.stages import Steps, crop, resize, values
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings
from pixfeed.steps.framing import PadToSquare

Chooser = Callable[[Settings, Size], Callable[[Size], Size]]  # settings and tile, to what gives an image's grid


def one(picture: Picture) -> Block:
    return Stack([Image(picture)])


def prompts_padded(request: Request, blocks: Sequence[Block], *, dtype: np.dtype[Any] | None = None) -> Block:
    """(prompts, the most tiles that one has, ...), from each image's tiles."""
    return Stack([Join(own) if own else Nothing(blocks[0]) for own in request.by_prompt(blocks)], dtype=dtype)


def _limits(settings: Settings) -> Size:
    return settings.integer("min_patches"), settings.integer("max_patches", most=grids.MOST_TILES)


def by_shape(settings: Settings, tile: Size) -> Callable[[Size], Size]:
    choices = grids.all_grids(*_limits(settings))
    return lambda size: grids.nearest_shape(size, tile, choices)


def by_scale(settings: Settings, tile: Size) -> Callable[[Size], Size]:
    choices = grids.all_grids(1, _limits(settings)[1])
    return lambda size: grids.least_scaling(size, tile[0], choices)


def by_cover(settings: Settings, tile: Size) -> Callable[[Size], Size]:
    choices = grids.all_grids(1, _limits(settings)[1])
    if len(choices) > 1 and not settings.flag("use_covering_area_grid"):
        return by_shape(settings, tile)
    return lambda size: grids.fewest_covering(size, tile[0], choices)


@dataclass(frozen=True)
class Stretched:
    """The image is stretched over its grid, as in InternVL. All tiles of a request are in one list."""

    choose: Chooser
    thumbnail_first: bool = False
    grid_key: str | None = None  # in place of num_patches

    def __call__(self, settings: Settings) -> Recipe:
        if self.grid_key:
            settings.require("do_center_crop", False)
            settings.require("do_resize", True)
        finish, whole = values(settings), resize(settings)
        tile = settings.pair("size") if settings.flag("crop_to_patches") else None
        choose, how = self.choose(settings, tile) if tile else None, settings.filter()

        def cut(image: Picture) -> tuple[Block, Size]:
            if not (tile and choose):
                return one(image.then(whole + finish)), (1, 1)
            grid = choose(image.size)
            parts: list[Block] = [tiles(image.resized(grids.covered(grid, tile), how).normalized(finish), tile)]
            if grid != (1, 1):
                parts.insert(0 if self.thumbnail_first else 1, one(image.resized(tile, how).normalized(finish)))
            return Join(parts), grid

        def recipe(request: Request) -> Fields:
            blocks, chosen = zip(*map(cut, request.images), strict=True)
            counts = [block.shape[0] for block in blocks]
            layout = {self.grid_key: list(map(list, chosen))} if self.grid_key else {"num_patches": counts}
            return {"pixel_values": Listed(blocks), **layout, **token_counts(settings, counts)}

        return recipe


def granite_docling(settings: Settings) -> Recipe:
    settings.require("dense_max_patches", 0)
    tile, how, finish, (least, most) = settings.pair("size"), settings.filter(), values(settings), _limits(settings)
    most = most if settings.flag("crop_to_patches") else 1
    choices = grids.all_grids(min(least, most), most, 16)

    def recipe(request: Request) -> Fields:
        chosen = [grids.nearest_shape(image.size, tile, choices) for image in request.images]
        blocks = []
        for image, grid in zip(request.images, chosen, strict=True):
            canvases = [grids.covered(grid, tile), tile][: 1 if grid == (1, 1) else 2]
            blocks.append(Join([tiles(image.resized(size, how).normalized(finish), tile) for size in canvases]))
        return {
            "pixel_values": prompts_padded(request, blocks),
            "pixel_attention_mask": prompts_padded(request, [Ones(block.shape[:1], bool) for block in blocks]),
            "rows": Verbatim(request.by_prompt([grid[0] for grid in chosen])),
            "cols": Verbatim(request.by_prompt([grid[1] for grid in chosen])),
        }

    return recipe


def letterboxed(image: Picture, canvases: Sequence[Size], settings: Settings) -> Picture:
    """Centred on the canvas that keeps the most detail."""
    canvas = grids.most_detail(image.size, canvases)
    return image.resized(grids.fitted(image.size, canvas, math.ceil), settings.filter()).padded(canvas, centred=True)


def windows(picture: Picture, tile: Size) -> list[Picture]:
    """Tiles that get steps of their own. Those at the far edges may be smaller."""
    whole = picture.shared()
    corners = ((top, left) for top in range(0, whole.size[0], tile[0]) for left in range(0, whole.size[1], tile[1]))
    return [whole.cropped(top, left, tile) for top, left in corners]


def llava_next(settings: Settings, *, onevision: bool = False) -> Recipe:
    """A thumbnail and then the tiles, each of which is resized and cropped as a whole image would be."""
    canvases, how, padded = settings.sizes("image_grid_pinpoints"), settings.filter(), settings.flag("do_pad")
    sides = settings.size_form("size", "exact", "short")[1]
    side = sides[0] if settings["crop_size"] is None else settings.pair("crop_size")[0]
    framing, finish = resize(settings) + crop(settings), values(settings)
    square: Steps = (PadToSquare(fill=settings.mean_colour()),) if onevision else ()
    tile = side, side

    def cut(image: Picture) -> Block:
        thumbnail = one(image.resized((sides[0], sides[-1]), how).then(framing + finish))
        canvas = letterboxed(image, canvases, settings)
        kept = all(image.size_after(framing[:count], tile) == tile for count in range(1, len(framing) + 1))
        if kept and canvas.size[0] % side == 0 and canvas.size[1] % side == 0:
            return Join([thumbnail, tiles(canvas.normalized(finish), tile)])
        return Join([thumbnail, *(one(window.then(framing + finish)) for window in windows(canvas, tile))])

    def recipe(request: Request) -> Fields:
        counts = [count for count in request.counts or [1] * len(request.images) if count]
        alone = [count == 1 or not onevision for count in counts for _ in range(count)]
        blocks = [
            cut(image) if is_alone else one(image.then(square + framing + finish))
            for image, is_alone in zip(request.images, alone, strict=True)
        ]
        if padded:
            most = max(block.shape[0] for block in blocks)
            blocks = [Padded(block, (most, *block.shape[1:])) for block in blocks]
        fields: Fields = {"pixel_values": blocks, "image_sizes": [image.size for image in request.images]}
        if onevision:
            return fields | {"batch_num_images": counts}
        if patch := settings.optional("patch_size"):
            extra = settings.optional("num_additional_image_tokens", least=0) or 0
            extra -= settings["vision_feature_select_strategy"] == "default"
            fields[TOKENS] = [_llava_tokens(image.size, canvases, side, patch) + extra for image in request.images]
        return fields

    return recipe


def _llava_tokens(size: Size, canvases: Sequence[Size], side: int, patch: int) -> int:
    """The thumbnail's patches, those of the canvas that are not padding, and one token at the end of each row."""
    rows, columns = (length // side * (side // patch) for length in grids.most_detail(size, canvases))
    if size[1] / size[0] > columns / max(rows, 1):
        rows -= (rows - int(round(size[0] * (columns / size[1]), 7))) // 2 * 2
    else:
        columns -= (columns - int(round(size[1] * (rows / size[0]), 7))) // 2 * 2
    return (side // patch) ** 2 + rows * (columns + 1)


def mllama(settings: Settings) -> Recipe:
    settings.require("do_resize", True)
    settings.require("do_pad", True)
    side, most = settings.square("size"), settings.integer("max_image_tiles", most=grids.MOST_TILES)
    how, finish = settings.filter(), values(settings)
    numbered = sorted(grids.all_grids(1, most))
    choices = sorted(numbered, key=math.prod)

    def cut(image: Picture, grid: Size) -> Block:
        canvas = grid[0] * side, grid[1] * side
        room = min(max(image.size[0], side), canvas[0]), min(max(image.size[1], side), canvas[1])
        picture = image.resized(grids.fitted(image.size, room, lambda length: int(length) or 1), how)
        block = tiles(picture.padded(canvas).normalized(finish), (side, side))
        return Stack([Padded(block, (most, *block.shape[1:]))])

    def recipe(request: Request) -> Fields:
        chosen = [grids.least_scaling(image.size, side, choices) for image in request.images]
        pixels = prompts_padded(request, list(map(cut, request.images, chosen)), dtype=FLOAT32)
        ids, counts = np.zeros(pixels.shape[:2], np.int64), np.ones((*pixels.shape[:2], 1), np.int64)
        for prompt, own in enumerate(request.by_prompt(chosen)):
            ids[prompt, : len(own)] = [numbered.index(grid) + 1 for grid in own]
            counts[prompt, : len(own), 0] = [math.prod(grid) for grid in own]
        return {
            "pixel_values": pixels,
            "aspect_ratio_ids": ids,
            "aspect_ratio_mask": (np.arange(most) < counts).astype(np.int64),
            "num_tiles": Verbatim(request.by_prompt([math.prod(grid) for grid in chosen])),
        }

    return recipe


def aria(settings: Settings) -> Recipe:
    settings.require("max_image_size", 980, 490)
    side, how, finish = settings.integer("max_image_size"), settings.filter(), values(settings)
    shortest = settings.integer("min_image_size", most=side)
    canvases = settings.sizes("split_resolutions") if settings.flag("split_image") else None

    def fit(picture: Picture) -> Picture:
        short = max(int(min(picture.size) * (side / max(picture.size))), shortest)
        return picture.resized((short, side) if picture.size[1] >= picture.size[0] else (side, short), how)

    def recipe(request: Request) -> Fields:
        crops = [
            windows(letterboxed(image, canvases, settings), (side, side)) if canvases else [image]
            for image in request.images
        ]
        pictures = [fit(picture) for own in crops for picture in own]
        return {
            "pixel_values": stack_alike([Image(each.padded((side, side)).normalized(finish)) for each in pictures]),
            "pixel_mask": Stack([Padded(Ones(each.size, bool), (side, side)) for each in pictures]),
            "num_crops": max(map(len, crops)),
        }

    return recipe


def deepseek_ocr(settings: Settings, *, unlimited: bool = False) -> Recipe:
    """The whole page on a square, and tiles of any page that is larger than one."""
    side, how, finish = settings.integer("tile_size"), settings.filter(), values(settings)
    tile, fill = (side, side), settings.colour("background_color")
    choose = by_shape(settings, tile) if settings.flag("crop_to_patches") else None
    whole = max(settings.pair("size")) if unlimited else settings.pair("size")[0] if choose else side
    stretches = unlimited and not choose and whole <= settings.integer("maximum_pad_value", least=0)

    def page(image: Picture) -> Block:
        height, width = (whole if stretches else round(length * (whole / max(image.size))) for length in image.size)
        return Image(image.resized((height, width), how).padded((whole, whole), fill, centred=True).normalized(finish))

    def recipe(request: Request) -> Fields:
        chosen = [choose(image.size) if choose and max(image.size) > side else None for image in request.images]
        local = [
            tiles(image.resized(grids.covered(grid, tile), how).normalized(finish), tile)
            for image, grid in zip(request.images, chosen, strict=True)
            if grid
        ]
        counts = [math.prod(grid or (0,)) for grid in chosen]
        fields: Fields = {"pixel_values": list(map(page, request.images)), "num_local_patches": counts}
        if unlimited:
            fields["num_local_patches"] = Verbatim(counts)
            fields["patches_grid"] = Verbatim([grid[1], grid[0]] if grid else [1, 1] for grid in chosen)
        return fields | ({"pixel_values_local": Listed(local)} if local else {})

    return recipe
