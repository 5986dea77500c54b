"""The sizes of a transformers image processor: it resizes, then crops the middle, and pads after normalising."""

from typing import Any, NamedTuple

from pixfeed import _checks
from pixfeed._checks import Size
from pixfeed.pipeline.importers.settings import Settings, crop_share
from pixfeed.pipeline.steps import as_size

_CONVNEXT_SQUASHES_FROM = 384


class Target(NamedTuple):
    """The arguments of a Resize that give its size."""

    size: int | Size
    max_size: int | None = None
    sizing: str | None = None


class Sizes(NamedTuple):
    resize: Target | None
    crops: tuple[Size, ...]
    pad: Size | None


def sizes_of(family: str, settings: Settings, wanted: int | Size | None) -> Sizes:
    """`wanted` is the caller's size for the model's input."""
    resize = _target(family, settings) if settings["do_resize"] else None
    crops: tuple[Size, ...] = (_two_sides("crop_size", settings["crop_size"]),) if settings["do_center_crop"] else ()
    pad = _two_sides("pad_size", settings["pad_size"]) if settings["do_pad"] and settings["pad_size"] else None
    if family == "ConvNext" and resize:
        if not isinstance(resize.size, int):
            raise ValueError(f"size must give shortest_edge for ConvNext, got {_checks.shown(settings['size'])}")
        if not crops:
            return _convnext(as_size(wanted or resize.size), settings["crop_pct"])
        own = _convnext(as_size(resize.size), settings["crop_pct"])
        resize, crops = own.resize, own.crops + crops
    sizes = Sizes(resize, crops, pad)
    return _overridden(sizes, wanted) if wanted else sizes


def _two_sides(name: str, value: Any) -> Size:
    if not isinstance(value, dict):
        return _checks.size(name, value)
    if value.keys() != {"height", "width"}:
        raise ValueError(f"{name} must give height and width, got {_checks.shown(value)}")
    return _checks.size(name, (value["height"], value["width"]))


def _target(family: str, settings: Settings) -> Target:
    size = settings["size"]
    if isinstance(size, int) and family == "Detr":
        return _short_side(size, settings["max_size"])
    if isinstance(size, int) and not settings["default_to_square"]:
        return _short_side(size, None)
    if not isinstance(size, dict) or size.keys() == {"height", "width"}:
        return Target(_two_sides("size", size))
    if size.keys() in ({"shortest_edge"}, {"shortest_edge", "longest_edge"}):
        return _short_side(size["shortest_edge"], size.get("longest_edge"))
    if size.keys() == {"max_height", "max_width"}:
        return Target(_checks.size("size", (size["max_height"], size["max_width"])), sizing="contain-floor")
    raise ValueError(
        "size must give height and width, or shortest_edge with or without longest_edge, or max_height and max_width; "
        f"got {_checks.shown(size)}"
    )


def _short_side(shortest: Any, longest: Any) -> Target:
    short = _checks.side("size", shortest)
    if longest is None:
        return Target(short)
    limit = _checks.side("the longest edge of size", longest)
    return Target(min(short, limit), limit, "short-side-rounded")


def _convnext(size: Size, crop_pct: Any) -> Sizes:
    if min(size) >= _CONVNEXT_SQUASHES_FROM:
        return Sizes(Target(size), (), None)
    share = crop_share("crop_pct", crop_pct)
    return Sizes(_covering((int(size[0] / share), int(size[1] / share))), (size,), None)


def _covering(size: Size) -> Target:
    return Target(size[0]) if size[0] == size[1] else Target(size, sizing="cover")


def _overridden(sizes: Sizes, wanted: int | Size) -> Sizes:
    """Where a crop or padding sets the input size, what comes before it keeps its proportion to it."""
    resize, crops, pad = sizes
    old, new = pad or (crops[-1] if crops else None), as_size(wanted)
    if old is None:
        if resize and isinstance(resize.size, int) and isinstance(wanted, int):
            return Sizes(_short_side(wanted, resize.max_size and max(resize.max_size, wanted)), (), None)
        return Sizes(Target(new, sizing=resize.sizing if resize and isinstance(resize.size, tuple) else None), (), None)

    def scaled(size: Size) -> Size:
        return max(size[0] * new[0] // old[0], 1), max(size[1] * new[1] // old[1], 1)

    if resize and isinstance(resize.size, tuple):
        resize = resize._replace(size=scaled(resize.size))
    elif resize and resize.max_size:
        resize = _short_side(min(scaled(as_size(resize.size))), min(scaled(as_size(resize.max_size))))
    elif resize:
        height, width = as_size(resize.size)
        resize = _covering((height * new[0] // min(old), width * new[1] // min(old)))
    return Sizes(resize, tuple(map(scaled, crops)), pad and new)
