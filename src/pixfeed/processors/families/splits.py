"""The classes that split an image by rules of their own: Idefics, Gemma 3, LFM2, MiniCPM and others."""

import math
from collections.abc import Callable

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.processors.blocks import Block, Image, Listed, Ones, Patches, join, nothing, one, stack, stack_alike, tiles
from pixfeed.processors.families import grids
from pixfeed.processors.families import stages as st
from pixfeed.processors.families.family import TOKENS, Fields, Verbatim, token_counts
from pixfeed.processors.families.patch_sizes import area_rule, rounded_up
from pixfeed.processors.families.patches import padded_patches
from pixfeed.processors.families.stages import steps_of, values
from pixfeed.processors.families.tiles import prompts_padded, windows
from pixfeed.processors.pictures import Picture, Request
from pixfeed.processors.settings import Settings
from pixfeed.steps.framing import PadToSquare

IDEFICS_LONGEST = 4096


def _with_long_side(size: Size, long: int, adjust: Callable[[int], int] = int) -> Size:
    """The short side follows, rounded down and then adjusted."""
    aspect = size[1] / size[0]
    return (adjust(int(long / aspect)), long) if aspect >= 1 else (long, adjust(int(long * aspect)))


def even_size(size: Size, long: int) -> Size:
    """With an even short side."""
    return _with_long_side(size, long, lambda short: max(short + short % 2, 1))


def _idefics_size(size: Size, long: int) -> Size:
    if max(size := even_size(size, long)) <= IDEFICS_LONGEST:
        return size
    return _with_long_side(size, IDEFICS_LONGEST, lambda short: max(short, 1))


def _idefics_canvas(size: Size, side: int) -> Size:
    return _with_long_side(size, rounded_up(max(size), side), lambda short: rounded_up(short, side))


def idefics3(settings: Settings, request: Request) -> Fields:
    """Resized twice, first to the stated size and then to whole tiles. The thumbnail is made from the second."""
    side, how, finish = settings.edge("max_image_size", "long"), settings.filter(), values(settings)
    form, stated = settings.size_form("size", "long", "exact") if settings.flag("do_resize") else (None, ())
    splits, tile = settings.flag("do_image_splitting"), (side, side)
    most = settings.optional("max_image_tiles") if splits else None

    def first_size(size: Size) -> Size:
        if form != "long":
            return (stated[0], stated[1]) if form else size
        long = min(stated[0], IDEFICS_LONGEST * side)
        while most and long > side and math.prod(_idefics_canvas(_idefics_size(size, long), side)) > most * side**2:
            long -= side
        return _idefics_size(size, long)

    def cut(image: Picture) -> tuple[Block, Size]:
        picture = image.resized(first_size(image.size), how)
        picture = picture.resized(_idefics_canvas(picture.size, side) if splits else tile, how)
        if picture.size == tile:
            return one(picture.normalized(finish)), (0, 0)
        picture = picture.shared()
        block = tiles(picture.normalized(finish), tile)
        return join([block, one(picture.resized(tile, how).normalized(finish))]), block.grid

    blocks, chosen = zip(*map(cut, request.images), strict=True)
    fields: Fields = {"pixel_values": [Listed(own) for own in request.by_prompt(blocks)]}
    if settings.flag("do_pad"):
        fields["pixel_values"] = prompts_padded(request, blocks, floats=True)
        fields["pixel_attention_mask"] = prompts_padded(request, [Ones((block.shape[0], *tile)) for block in blocks])
    if settings.flag("return_row_col_info"):
        fields["rows"], fields["cols"] = (Verbatim(request.by_prompt(each)) for each in zip(*chosen, strict=True))
    return fields | token_counts(settings, [block.shape[0] for block in blocks])


def idefics2(settings: Settings, request: Request) -> Fields:
    """Perhaps the four quarters and then the whole, each brought within limits."""
    form, limits = settings.size_form("size", "both", "exact") if settings.flag("do_resize") else (None, ())
    how, finish, splits = settings.filter(), values(settings), settings.flag("do_image_splitting")

    def fit(picture: Picture) -> Block:
        size = (limits[0], limits[1]) if form == "exact" else picture.size
        if form == "both":
            size = _with_long_side(size, limits[1]) if max(size) > limits[1] else size
            size = max(size[0], limits[0]), max(size[1], limits[0])
        return Image(picture.resized(size, how).normalized(finish))

    def cut(image: Picture) -> list[Block]:
        down, across = (((0, length // 2), (length // 2, length)) for length in image.size)
        quarters = [image.cropped(y, x, (h, w)) for y, h in down for x, w in across] if splits else []
        return [fit(picture) for picture in (*quarters, image)]

    def stacked(prompts: list[list[Block]]) -> list[Block]:
        return [stack(own) if own else nothing(stack(next(filter(None, prompts)))) for own in prompts]

    prompts = [[block for image in own for block in cut(image)] for own in request.by_prompt(request.images)]
    tokens = token_counts(settings, [5 if splits else 1] * len(request.images))
    if not settings.flag("do_pad"):
        return {"pixel_values": prompts} | tokens
    masks = stacked([[Ones(block.shape[1:]) for block in own] for own in prompts])
    return {"pixel_values": stack(stacked(prompts), floats=True), "pixel_attention_mask": stack(masks)} | tokens


def _pan_and_scan(settings: Settings, image: Picture) -> list[Picture]:
    """Crops along the long side of a long image."""
    smallest, most = (settings.integer(f"pan_and_scan_{name}") for name in ("min_crop_size", "max_num_crops"))
    short, long = sorted(image.size)
    count = min(max(min(int(long / short + 0.5), long // smallest), 2), most)
    step = math.ceil(long / count)
    if long / short < settings.number("pan_and_scan_min_ratio_to_activate") or min(step, short) < smallest:
        return []
    if image.size[1] >= image.size[0]:
        return [image.cropped(0, step * number, (short, step)) for number in range(count)]
    return [image.cropped(step * number, 0, (step, short)) for number in range(count)]


def gemma3(settings: Settings, request: Request) -> Fields:
    scans = settings.flag("do_pan_and_scan")
    steps = steps_of(settings, st.usual_resize if scans else st.resize, values)
    parts = [[image, *(_pan_and_scan(settings, image) if scans else ())] for image in request.images]
    pixels, counts = [Image(picture.then(steps)) for own in parts for picture in own], list(map(len, parts))
    return {"pixel_values": pixels, "num_crops": [count - 1 for count in counts]} | token_counts(settings, counts)


def lfm2(settings: Settings, request: Request) -> Fields:
    """A large image becomes tiles and a thumbnail, and each of those a padded sequence of patches."""
    settings.require("do_pad", True)
    patch, group, side = map(settings.integer, ("encoder_patch_size", "downsample_factor", "tile_size"))
    least, most = settings.integer("min_image_tokens"), settings.integer("max_image_tokens")
    how, finish, unit, tile = settings.filter(), values(settings), patch * group, (side, side)
    rule = area_rule(unit, least * unit**2, most * unit**2, unit)
    largest, splits = most * unit**2 * settings.number("max_pixels_tolerance"), settings.flag("do_image_splitting")
    most_tiles = settings.integer("max_tiles", most=grids.MOST_TILES) if splits else 1
    choices = grids.all_grids(settings.integer("min_tiles", most=most_tiles) if splits else 1, most_tiles)
    count = max(most * group**2, (side // patch) ** 2 if splits else 0)

    def cut(image: Picture) -> tuple[list[Picture], Size, Size]:
        whole = image.resized(image.size_after(rule), how)
        if most_tiles == 1 or math.prod(max(round(length / unit) * unit, patch) for length in image.size) <= largest:
            return [whole], (1, 1), whole.size
        grid = grids.nearest_shape(image.size, tile, choices)
        parts = windows(image.resized(grids.covered(grid, tile), how), tile)
        return parts + ([whole] if settings.flag("use_thumbnail") and grid != (1, 1) else []), grid, whole.size

    pictures, chosen, sizes = zip(*map(cut, request.images), strict=True)
    parts = [[padded_patches(picture.normalized(finish), patch, count) for picture in own] for own in pictures]
    pixels, masks, shapes = zip(*(part for own in parts for part in own), strict=True)
    fields: Fields = {
        "pixel_values": stack_alike(pixels),
        "pixel_attention_mask": stack(masks),
        "spatial_shapes": np.array(shapes, np.int64),
        TOKENS: [sum(-(-rows // group) * -(-columns // group) for _, _, (rows, columns) in own) for own in parts],
    }
    if settings.flag("return_row_col_info"):
        fields["image_rows"], fields["image_cols"] = map(list, zip(*chosen, strict=True))
        fields["image_sizes"] = list(map(list, sizes))
    return fields


def minicpm(settings: Settings, request: Request) -> Fields:
    """The whole and then the slices, with all their patches side by side in one strip."""
    settings.require("do_resize", True)
    settings.require("downsample_mode", "16x", "4x")
    if "small_image_upsize" in settings.values:
        settings.require("small_image_upsize", "always")
    side, patch, how = settings.integer("scale_resolution"), settings.integer("patch_size"), settings.filter()
    group, finish = 2 if settings["downsample_mode"] == "4x" else 4, values(settings) or st.TO_FLOAT
    most = settings.integer("max_slice_nums", most=grids.MOST_TILES) if settings.flag("slice_mode") else 1

    def of_one_slice(height: float, width: float) -> Size:
        aspect = width / height
        rows = int(side / math.sqrt(aspect))
        return _nearest(rows, patch * group), _nearest(int(rows * aspect), patch * group)

    def cut(image: Picture, grid: Size | None) -> list[Patches]:
        pictures = [image.resized(of_one_slice(*image.size), how)]
        if grid:
            tile = of_one_slice(_nearest(image.size[0], grid[0]) / grid[0], _nearest(image.size[1], grid[1]) / grid[1])
            pictures += windows(image.resized(grids.covered(grid, tile), how), tile)
        return [Patches(picture.normalized(finish), (patch, patch), "c i YXj") for picture in pictures]

    chosen = [grids.slice_grid(image.size, side, most) for image in request.images]
    parts = list(map(cut, request.images, chosen))
    blocks = [block for own in parts for block in own]
    return {
        "pixel_values": stack([join(blocks, axis=2)]),
        "target_sizes": np.array([block.grid for block in blocks], np.int32),
        "grids": Verbatim(list(grid or (0, 0)) for grid in chosen),
        "num_patches_per_image": Verbatim(map(len, parts)),
        TOKENS: [sum(math.prod(block.grid) // group**2 for block in own) for own in parts],
    }


def _nearest(length: float, multiple: int) -> int:
    return max(round(length / multiple), 1) * multiple


def _high_res_square(settings: Settings) -> st.Steps:
    return *st.janus_resize(settings, "high_res_"), PadToSquare(fill=settings.colour("high_res_background_color"))


def deepseek_hybrid(settings: Settings, request: Request) -> Fields:
    """Two sizes of the image on a square. The small one is made from the large one."""
    settings.require("do_resize", True)
    settings.require("do_pad", True)
    large, small = steps_of(settings, _high_res_square), steps_of(settings, st.janus_resize, st.janus_pad, values)
    finish = values(settings, "high_res_")
    squares = [image.then(large).shared() for image in request.images]
    return {
        "pixel_values": [Image(square.then(small)) for square in squares],
        "high_res_pixel_values": [Image(square.normalized(finish)) for square in squares],
    } | token_counts(settings, [1] * len(squares))


def fuyu(settings: Settings, request: Request) -> Fields:
    settings.require("padding_mode", "constant")
    screen, how, finish = settings.pair("size"), settings.filter(), values(settings)
    fill, padded = settings.integer("padding_value", least=0, most=255), settings.flag("do_pad")

    def fit(image: Picture) -> Picture:
        scale = min(screen[0] / image.size[0], screen[1] / image.size[1]) if settings.flag("do_resize") else 1
        return image.resized((int(image.size[0] * scale), int(image.size[1] * scale)), how) if scale < 1 else image

    prompts = request.by_prompt(request.images) if request.counts else [[image] for image in request.images]
    fitted = [list(map(fit, own)) for own in prompts if own]
    firsts = [own[0] for own in fitted]
    pixels = [
        [Image((each.padded(screen, fill) if padded else each).normalized(finish)) for each in own] for own in fitted
    ]
    return {
        "images": stack_alike(list(map(stack_alike, pixels))) if settings.on_tensors else pixels,
        "image_unpadded_heights": [[each.size[0]] for each in firsts],
        "image_unpadded_widths": [[each.size[1]] for each in firsts],
        "image_scale_factors": [[each.size[0] / each.origin.size[0]] for each in firsts],
        "image_sizes": [each.origin.size for each in firsts],
    }
