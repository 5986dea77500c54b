"""The sizes to which models that take a sequence of patches resize an image."""

import bisect
import functools
import math
from collections.abc import Callable

from pixfeed._util.checks import Size
from pixfeed.processors.families.stages import TO_FLOAT, Steps
from pixfeed.processors.pictures import Picture
from pixfeed.processors.settings import Filter, Settings, remembered
from pixfeed.steps.fixed import Resize

# Gives the picture at a whole number of patches.
Fitting = Callable[[Settings, Picture], Picture]

LONGEST = 200  # the greatest aspect ratio that Qwen2-VL and its relatives take


def rounded_up(length: float, multiple: int) -> int:
    return math.ceil(length / multiple) * multiple


@functools.lru_cache(maxsize=256)
def area_rule(multiple: int, least: float, most: float, min_size: int | None = None) -> Steps:
    return (Resize(None, multiple=multiple, min_pixels=least, max_pixels=most, min_size=min_size),)


@remembered
def unit_of(settings: Settings) -> int:
    expansion = settings.optional("patch_expand_factor") or 1
    return settings.integer("patch_size") * settings.integer("merge_size") * expansion


@remembered
def limits_of(settings: Settings) -> Size:
    """The least and the most pixels. A call may give them by their older names."""
    least, most = settings.optional("min_pixels"), settings.optional("max_pixels")
    stated = (least, most) if least and most else settings.pair("size", "both")
    return least or stated[0], most or stated[1]


def by_area(
    settings: Settings, image: Picture, size: Size | None = None, *, frames: int = 1, how: Filter | None = None
) -> Picture:
    """The nearest multiples of the image's size, or of `size`, at which `frames` have an area within limits."""
    (least, most), how = limits_of(settings), how or settings.filter()
    rule = area_rule(unit_of(settings), least / frames, most / frames)
    image.refuse_longer_than(LONGEST, size)
    return image.resized(image.size_after(rule, size), how)


def enlarged(size: Size, unit: int) -> Size:
    """So that no side is under `unit`."""
    scale = max(unit / size[0], unit / size[1])
    return (int(size[0] * scale), int(size[1] * scale)) if scale > 1 else size


def glm(settings: Settings, image: Picture) -> Picture:
    settings.require("temporal_patch_size", 2, 1, 4)  # which divide without rounding
    frames = settings.integer("temporal_patch_size")
    return by_area(settings, image, enlarged(image.size, unit_of(settings)), frames=frames)


def hunyuan(settings: Settings, image: Picture) -> Picture:
    return by_area(settings, image, how=Filter("bicubic"))


def paddle(settings: Settings, image: Picture) -> Picture:
    unit, (height, width) = unit_of(settings), image.size
    if height < unit:
        height, width = unit, round(width * unit / height)
    return by_area(settings, image, (round(height * unit / width), unit) if width < unit else (height, width))


def ovis(settings: Settings, image: Picture) -> Picture:
    """It takes any aspect ratio."""
    unit, how, (short, long) = unit_of(settings), settings.filter(), sorted(image.size)
    short, long = (unit, round(unit / short * long)) if short < unit else (short, min(long, LONGEST * short))
    size = (short, long) if image.size[0] < image.size[1] else (long, short)
    return image.resized(image.size_after(area_rule(unit, *limits_of(settings)), size), how)


def glm_image(settings: Settings, image: Picture) -> Picture:
    """Half the size, after the sides have been brought within limits."""
    unit, how, (short, long) = unit_of(settings), settings.filter(), sorted(image.size)
    shortest, longest = (round(math.sqrt(pixels)) for pixels in limits_of(settings))
    image.refuse_longer_than(4)
    if short < unit:
        image.refuse(f"its sides must be at least {unit}", is_bad_file=True)
    scale = max(shortest / short, 1.0)
    scale = longest / long if long * scale > longest else scale
    sides = [max(round(side // 2 * scale / unit), 1) * unit for side in image.size]
    if (excess := max(sides) / longest) > 1:
        sides = [max(math.floor(side / excess / unit), 1) * unit for side in sides]
    return image.resized((sides[0], sides[1]), how)


def glm_padded(settings: Settings, image: Picture) -> Picture:
    """The image keeps its shape, on a canvas whose number of tokens is within limits."""
    unit, how, frames = unit_of(settings), settings.filter(), settings.integer("temporal_patch_size")
    least, most = (settings.integer(name) * unit**2 for name in ("min_image_tokens", "max_image_tokens"))
    height, width = image.size

    def canvas_at(rows: int) -> Size:
        return rounded_up(rows, unit), rounded_up(max(width * rows // height, 1), unit)

    canvas = canvas_at(height)
    if math.prod(canvas) < least:
        scale = math.sqrt(frames * least / (frames * height * width))
        canvas = rounded_up(math.ceil(height * scale), unit), rounded_up(math.ceil(width * scale), unit)
    if math.prod(canvas) > most:
        rows = bisect.bisect_right(range(1, height + 1), most, key=lambda rows: math.prod(canvas_at(rows)))
        canvas = canvas_at(rows) if rows else (unit, unit)
    scale = min(canvas[0] / height, canvas[1] / width, 1 if height * width >= least else math.inf)
    size = max(min(int(height * scale), canvas[0]), 1), max(min(int(width * scale), canvas[1]), 1)
    return image.resized(size, how).padded(canvas)


def kimi(settings: Settings, image: Picture) -> Picture:
    """Shrinks to a number of patches, in all and along a side, and pads to whole groups."""
    patch, unit, most = settings.integer("patch_size"), unit_of(settings), settings.integer("max_patches")
    how, longest, (height, width) = settings.filter(), settings.square("size", "within") * patch, image.size
    patches = max(height // patch, 1) * max(width // patch, 1)
    scale = min(1.0, math.sqrt(most / patches), longest / height, longest / width)
    height, width = (min(max(int(side * scale), 1), longest) for side in image.size)
    return image.resized((height, width), how).padded((rounded_up(height, unit), rounded_up(width, unit)))


def muse(settings: Settings, image: Picture, limit: str = "max_image_tokens") -> Picture:
    """Of the grids next to the ideal one, that whose shape is nearest the image's."""
    unit, most, how, (height, width) = unit_of(settings), settings.integer(limit), settings.filter(), image.size
    rows, columns = height / unit, width / unit
    if rows * columns > most:
        ratio = columns / rows
        rows = (most / ratio) ** 0.5
        columns = rows * ratio
    # A set, because its order settles ties in transformers.
    near = {(down, across) for down in (int(rows), math.ceil(rows)) for across in (int(columns), math.ceil(columns))}
    allowed = [grid for grid in near if 1 <= grid[0] * grid[1] <= most]
    fallback = max(round(rows), 1), max(round(columns), 1)
    best = min(allowed, key=lambda grid: abs(grid[0] / grid[1] - height / width), default=fallback)
    return image.resized((best[0] * unit, best[1] * unit), how)


def nemotron(settings: Settings, image: Picture) -> Picture:
    patch, how = settings.integer("patch_size"), settings.filter()
    settings.require("downsample_ratio", 0.5, 0.25, 1)
    group, least = round(1 / settings.number("downsample_ratio")), settings.integer("min_num_patches")
    # Above the room that the context has, the limit would depend on the number of images.
    room = (settings.integer("max_model_len", least=5) - 4) * group**2
    most = max(settings.integer("max_num_patches", most=room), least)
    sides = [round(side / patch + 0.5) for side in image.size]
    scale = min(math.sqrt(most / math.prod(sides)), 1.0)
    sides = [int(scale * side) for side in sides]
    if most > least and 0 < math.prod(sides) < least:
        scale = math.sqrt(least / math.prod(sides))
        sides = [math.ceil(scale * side) for side in sides]
    for axis in 0, 1:
        if spare := sides[axis] % group:
            more = sides[axis] + group - spare
            sides[axis] = more if more * sides[1 - axis] <= most else max(group, sides[axis] - spare)
    return image.normalized(TO_FLOAT).resized((sides[0] * patch, sides[1] * patch), how)


def neomme(settings: Settings, image: Picture) -> Picture:
    patch, how, resizes = settings.integer("patch_size"), settings.filter(), settings.flag("do_resize")
    least, most = settings.pair("size", "area") if resizes and settings["size"] is not None else (0, math.inf)
    height, width = _neomme_size(*image.size, least, most, (resizes and settings.optional("max_side")) or math.inf)
    return image.resized((height, width), how).padded((rounded_up(height, patch), rounded_up(width, patch)))


def _neomme_size(height: int, width: int, least: float, most: float, longest: float) -> Size:
    def is_allowed(size: Size) -> bool:
        return max(size) <= longest and size[0] * size[1] <= most

    area = height * width
    scale = min(max((least / area) ** 0.5, 1.0), longest / max(height, width), (most / area) ** 0.5)
    if scale == 1:
        return height, width
    nearest, below, above = (
        (max(way(height * scale), 1), max(way(width * scale), 1)) for way in (round, math.floor, math.ceil)
    )
    if is_allowed(nearest):
        return above if max(area, math.prod(nearest)) < least and is_allowed(above) else nearest
    if math.prod(below) <= most:
        return below
    long = max(int(most) // min(below), 1)
    return (long, below[1]) if below[0] >= below[1] else (below[0], long)


@functools.lru_cache(maxsize=1024)
def most_patches(size: Size, patch: int, most: int) -> Size:
    """SigLIP 2's size: the largest scale, found by bisection to its precision, at which there are at most `most`."""
    height, width = size
    low, high = 1e-5 / 10, 100.0
    while high - low >= 1e-5:
        middle = (low + high) / 2
        if math.ceil(height * middle / patch) * math.ceil(width * middle / patch) <= most:
            low = middle
        else:
            high = middle
    return rounded_up(height * low, patch), rounded_up(width * low, patch)


def most_tokens(size: Size, unit: int, most: int) -> Size:
    """Gemma 4's size: scaled to the area of `most` squares of `unit`, and cut down to whole ones."""
    scale = math.sqrt(most * unit**2 / (size[0] * size[1]))
    rows, columns = (int(scale * side / unit) for side in size)
    if not (rows and columns):  # so thin that it gets one line of them
        length = min(max(size) // min(size), most)
        rows, columns = (1, length) if rows == 0 else (length, 1)
    return rows * unit, columns * unit
