"""The classes that cut an image into a grid of tiles, most of them with a thumbnail of the whole."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Image, Listed, Ones, join, nothing, one, pad, stack, stack_alike, tiles
from pixfeed.processors.families import grids
from pixfeed.processors.families.family import TOKENS, Fields, Verbatim, token_counts
from pixfeed.processors.families.stages import crop, mean_square, resize, steps_of, values
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings


def prompts_padded(request: Request, blocks: Sequence[Block], *, floats: bool = False) -> Block:
    """(prompts, the most tiles that one has, ...), from each image's tiles."""
    return stack([join(own) if own else nothing(blocks[0]) for own in request.by_prompt(blocks)], floats=floats)


def _limits(settings: Settings) -> Size:
    return settings.integer("min_patches"), settings.integer("max_patches", most=grids.MOST_TILES)


def by_shape(settings: Settings, size: Size, tile: Size) -> Size:
    return grids.nearest_shape(size, tile, grids.all_grids(*_limits(settings)))


def by_scale(settings: Settings, size: Size, tile: Size) -> Size:
    return grids.least_scaling(size, tile[0], grids.all_grids(1, _limits(settings)[1]))


def by_cover(settings: Settings, size: Size, tile: Size) -> Size:
    choices = grids.all_grids(1, _limits(settings)[1])
    if len(choices) > 1 and not settings.flag("use_covering_area_grid"):
        return by_shape(settings, size, tile)
    return grids.fewest_covering(size, tile[0], choices)


def _stretched(settings: Settings, image: Picture, grid: Size, tile: Size) -> Block:
    how, finish = settings.filter(), values(settings)
    return tiles(image.resized(grids.covered(grid, tile), how).normalized(finish), tile)


def _with_thumbnail(settings: Settings, image: Picture, grid: Size, tile: Size, first: bool = False) -> Block:
    parts = [_stretched(settings, image, grid, tile)]
    if grid != (1, 1):
        parts.insert(0 if first else 1, one(image.resized(tile, settings.filter()).normalized(values(settings))))
    return join(parts)


@dataclass(frozen=True)
class Stretched:
    """The image is stretched over its grid, as in InternVL. All tiles of a request are in one list."""

    choose: Callable[[Settings, Size, Size], Size]  # the grid for an image's size and a tile's
    thumbnail_first: bool = False
    grid_key: str | None = None  # in place of num_patches

    def __call__(self, settings: Settings, request: Request) -> Fields:
        if self.grid_key:
            settings.require("do_center_crop", False)
            settings.require("do_resize", True)
        whole, images = steps_of(settings, resize, values), request.images
        if settings.flag("crop_to_patches"):
            tile = settings.pair("size")
            chosen = [self.choose(settings, image.size, tile) for image in images]
            pairs = zip(images, chosen, strict=True)
            blocks = [_with_thumbnail(settings, image, grid, tile, self.thumbnail_first) for image, grid in pairs]
        else:
            chosen, blocks = [(1, 1)] * len(images), [one(image.then(whole)) for image in images]
        counts = [block.shape[0] for block in blocks]
        layout = {self.grid_key: list(map(list, chosen))} if self.grid_key else {"num_patches": counts}
        return {"pixel_values": Listed(blocks), **layout, **token_counts(settings, counts)}


def granite_docling(settings: Settings, request: Request) -> Fields:
    settings.require("dense_max_patches", 0)
    tile, (least, most) = settings.pair("size"), _limits(settings)
    most = most if settings.flag("crop_to_patches") else 1
    choices = grids.all_grids(min(least, most), most, 16)
    chosen = [grids.nearest_shape(image.size, tile, choices) for image in request.images]
    blocks = [_with_thumbnail(settings, image, grid, tile) for image, grid in zip(request.images, chosen, strict=True)]
    rows, columns = (Verbatim(request.by_prompt(each)) for each in zip(*chosen, strict=True))
    masks = prompts_padded(request, [Ones(block.shape[:1], bool) for block in blocks])
    return {
        "pixel_values": prompts_padded(request, blocks),
        "pixel_attention_mask": masks,
        "rows": rows,
        "cols": columns,
    }


def letterboxed(image: Picture, canvases: Sequence[Size], settings: Settings) -> Picture:
    """Centred on the canvas that keeps the most detail."""
    canvas = grids.most_detail(image.size, canvases)
    return image.resized(grids.fitted(image.size, canvas, math.ceil), settings.filter()).padded(canvas, centred=True)


def windows(picture: Picture, tile: Size) -> list[Picture]:
    """Tiles that get steps of their own. Those at the far edges may be smaller."""
    whole = picture.shared()
    corners = ((top, left) for top in range(0, whole.size[0], tile[0]) for left in range(0, whole.size[1], tile[1]))
    return [whole.cropped(top, left, tile) for top, left in corners]


def llava_next(settings: Settings, request: Request, *, onevision: bool = False) -> Fields:
    """A thumbnail and then the tiles, each of which is resized and cropped as a whole image would be."""
    canvases, how = settings.sizes("image_grid_pinpoints"), settings.filter()
    sides = settings.size_form("size", "exact", "short")[1]
    side = sides[0] if settings["crop_size"] is None else settings.pair("crop_size")[0]
    framing, finish, tile = steps_of(settings, resize, crop), values(settings), (side, side)
    square = steps_of(settings, mean_square) if onevision else ()
    crops_tiles = settings.flag("do_center_crop") and settings.pair("crop_size") != tile

    def cut(image: Picture) -> Block:
        thumbnail, canvas = image.resized((sides[0], sides[-1]), how), letterboxed(image, canvases, settings)
        if thumbnail.size != tile or crops_tiles or canvas.size[0] % side or canvas.size[1] % side:
            return join([one(each.then(framing + finish)) for each in (thumbnail, *windows(canvas, tile))])
        return join([one(thumbnail.normalized(finish)), tiles(canvas.normalized(finish), tile)])

    counts = [count for count in request.counts or [1] * len(request.images) if count]
    alone = [count == 1 or not onevision for count in counts for _ in range(count)]
    blocks = [
        cut(image) if is_alone else one(image.then(square + framing + finish))
        for image, is_alone in zip(request.images, alone, strict=True)
    ]
    if settings.flag("do_pad"):
        most = max(block.shape[0] for block in blocks)
        blocks = [pad(block, (most, *block.shape[1:])) for block in blocks]
    fields: Fields = {"pixel_values": blocks, "image_sizes": [image.size for image in request.images]}
    if onevision:
        return fields | {"batch_num_images": counts}
    if patch := settings.optional("patch_size"):
        extra = settings.optional("num_additional_image_tokens", least=0) or 0
        extra -= settings["vision_feature_select_strategy"] == "default"
        fields[TOKENS] = [_llava_tokens(image.size, canvases, side, patch) + extra for image in request.images]
    return fields


def _llava_tokens(size: Size, canvases: Sequence[Size], side: int, patch: int) -> int:
    """The thumbnail's patches, those of the canvas that are not padding, and one token at the end of each row."""
    rows, columns = (length // side * (side // patch) for length in grids.most_detail(size, canvases))
    if size[1] / size[0] > columns / max(rows, 1):
        rows -= (rows - int(round(size[0] * (columns / size[1]), 7))) // 2 * 2
    else:
        columns -= (columns - int(round(size[1] * (rows / size[0]), 7))) // 2 * 2
    return (side // patch) ** 2 + rows * (columns + 1)


def mllama(settings: Settings, request: Request) -> Fields:
    settings.require("do_resize", True)
    settings.require("do_pad", True)
    side, most = settings.square("size"), settings.integer("max_image_tiles", most=grids.MOST_TILES)
    how, finish, numbered = settings.filter(), values(settings), sorted(grids.all_grids(1, most))
    choices = sorted(numbered, key=math.prod)
    chosen, blocks = [grids.least_scaling(image.size, side, choices) for image in request.images], []
    for image, grid in zip(request.images, chosen, strict=True):
        canvas = grid[0] * side, grid[1] * side
        room = min(max(image.size[0], side), canvas[0]), min(max(image.size[1], side), canvas[1])
        picture = image.resized(grids.fitted(image.size, room, lambda length: int(length) or 1), how)
        block = tiles(picture.padded(canvas).normalized(finish), (side, side))
        blocks.append(stack([pad(block, (most, *block.shape[1:]))]))
    pixels = prompts_padded(request, blocks, floats=True)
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


def aria(settings: Settings, request: Request) -> Fields:
    settings.require("max_image_size", 980, 490)
    side, how, finish = settings.integer("max_image_size"), settings.filter(), values(settings)
    shortest, tile = settings.integer("min_image_size", most=side), (side, side)
    canvases = settings.sizes("split_resolutions") if settings.flag("split_image") else None

    def fit(picture: Picture) -> Picture:
        short = max(int(min(picture.size) * (side / max(picture.size))), shortest)
        return picture.resized((short, side) if picture.size[1] >= picture.size[0] else (side, short), how)

    crops = [windows(letterboxed(image, canvases, settings), tile) if canvases else [image] for image in request.images]
    pictures = [fit(picture) for own in crops for picture in own]
    return {
        "pixel_values": stack_alike([Image(each.padded(tile).normalized(finish)) for each in pictures]),
        "pixel_mask": stack([pad(Ones(each.size, bool), tile) for each in pictures]),
        "num_crops": max(map(len, crops)),
    }


def deepseek_ocr(settings: Settings, request: Request, *, unlimited: bool = False) -> Fields:
    """The whole page on a square, and tiles of any page that is larger than one."""
    side, how, finish = settings.integer("tile_size"), settings.filter(), values(settings)
    tile, fill, is_tiled = (side, side), settings.colour("background_color"), settings.flag("crop_to_patches")
    choices = grids.all_grids(*_limits(settings)) if is_tiled else ()
    whole = max(settings.pair("size")) if unlimited else settings.pair("size")[0] if is_tiled else side
    stretches = unlimited and not is_tiled and whole <= settings.integer("maximum_pad_value", least=0)
    pages, local, chosen = [], Listed(), []
    for image in request.images:
        grid = grids.nearest_shape(image.size, tile, choices) if is_tiled and max(image.size) > side else None
        chosen.append(grid)
        if grid:
            local.append(_stretched(settings, image, grid, tile))
        height, width = (whole if stretches else round(length * (whole / max(image.size))) for length in image.size)
        page = image.resized((height, width), how).padded((whole, whole), fill, centred=True)
        pages.append(Image(page.normalized(finish)))
    counts = [math.prod(grid or (0,)) for grid in chosen]
    fields: Fields = {"pixel_values": pages, "num_local_patches": Verbatim(counts) if unlimited else counts}
    if unlimited:
        fields["patches_grid"] = Verbatim([grid[1], grid[0]] if grid else [1, 1] for grid in chosen)
    return fields | ({"pixel_values_local": local} if local else {})
