"""The stages of processors that make one image of one image. Each turns settings into pipeline steps."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import crop_share
from pixfeed._util.names import Arithmetic, Interpolation
from pixfeed.processors.settings import Settings, remembered
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import CenterCrop, Normalize, Resize
from pixfeed.steps.framing import CenterCropFraction, PadTo, PadToMultiple, PadToSquare

Steps = tuple[Step, ...]
Stage = Callable[[Settings], Steps]

TO_FLOAT: Steps = (Normalize(scale=1),)

_CONVNEXT_SQUASHES_FROM = 384


@remembered
def steps_of(settings: Settings, *stages: Stage) -> Steps:
    return tuple(step for stage in stages for step in stage(settings))


def when(flag: str, stage: Stage) -> Stage:
    return lambda settings: stage(settings) if settings.flag(flag) else ()


def resizing(stage: Stage) -> Stage:
    return when("do_resize", stage)


def without(*names: str) -> Stage:
    """Refuses these switches when they are on."""

    def stage(settings: Settings) -> Steps:
        for name in names:
            settings.require(name, False)
        return ()

    return stage


def resize_step(settings: Settings, size: int | Size | None, **rule: Any) -> Steps:
    return (Resize(size, interpolation=settings.filter().interpolation, **rule),)


def usual_resize(settings: Settings, forms: str = "exact short both within", **rule: Any) -> Steps:
    form, numbers = settings.size_form("size", *forms.split())
    if form == "short":
        return resize_step(settings, numbers[0], **rule)
    if form == "both":
        return resize_step(settings, min(numbers), **{"max_size": numbers[1], "sizing": "short-side-rounded", **rule})
    sizing = "contain-floor" if form == "within" else None
    return resize_step(settings, (numbers[0], numbers[1]), sizing=sizing, **rule)


def _rounding(settings: Settings) -> Literal["floor", "floor-pad-ceil"]:
    return "floor" if settings.on_tensors else "floor-pad-ceil"


def centre(settings: Settings, size: Size) -> Steps:
    return (CenterCrop(size, rounding=_rounding(settings)),)


resize = resizing(usual_resize)
aliased_resize = resizing(partial(usual_resize, antialias=False))
detr_resize = resizing(partial(usual_resize, forms="exact both within"))
rf_detr_resize = resizing(partial(usual_resize, forms="exact both within", antialias=False))
crop = when("do_center_crop", lambda settings: centre(settings, settings.pair("crop_size")))


@remembered
def values(settings: Settings, prefix: str = "") -> Steps:
    """Rescaling and normalising, which the torchvision back end does in one go."""
    if not settings.flag("do_normalize"):
        return rescale(settings)
    scale = settings.number("rescale_factor") if settings.flag("do_rescale") else 1
    mean, std = (checks.per_channel(prefix + name, settings[prefix + name]) for name in ("image_mean", "image_std"))
    return (Normalize(mean, std, scale=scale, arithmetic="fused" if settings.on_tensors else "double-scale"),)


def rescale(settings: Settings, offset: int = 0) -> Steps:
    if not settings.flag("do_rescale"):
        return ()
    arithmetic: Arithmetic = "multiply" if settings.on_tensors else "double-scale"
    return (Normalize(offset, scale=settings.number("rescale_factor"), arithmetic=arithmetic),)


def normalize(settings: Settings) -> Steps:
    """Apart from rescaling."""
    return values(Settings(settings.values | {"do_rescale": False}, settings.like))


@resizing
def yolos_resize(settings: Settings) -> Steps:
    if settings.size_form("size", "exact", "both", "within")[0] != "both":
        return usual_resize(settings)
    return usual_resize(settings, sizing="short-side-yolos", multiple=16, rounding="down")


@resizing
def maskformer_resize(settings: Settings) -> Steps:
    multiple = settings.integer("size_divisor", least=0) or 1
    return usual_resize(settings, "exact both within", multiple=multiple, rounding="up")


@resizing
def textnet_resize(settings: Settings) -> Steps:
    return usual_resize(settings, "short", multiple=settings.integer("size_divisor"), rounding="up")


@resizing
def vilt_resize(settings: Settings) -> Steps:
    short, multiple = settings.edge("size", "short"), settings.optional("size_divisor")
    longest = int(1333 / 800 * short)
    return resize_step(
        settings, short, max_size=longest, sizing="scale-half-up", multiple=multiple or 1, rounding="down"
    )


bridgetower_crop = when("do_center_crop", lambda settings: centre(settings, (settings.edge("crop_size", "short"),) * 2))


@resizing
def convnext_resize(settings: Settings) -> Steps:
    return convnext_steps(settings, (settings.size_form("size", "short", "both")[1][0],) * 2)


def convnext_steps(settings: Settings, size: Size) -> Steps:
    if min(size) >= _CONVNEXT_SQUASHES_FROM:
        return resize_step(settings, size)
    share = crop_share("crop_pct", settings["crop_pct"])
    height, width = int(size[0] / share), int(size[1] / share)
    first = resize_step(settings, height) if height == width else resize_step(settings, (height, width), sizing="cover")
    return first + centre(settings, size)


@resizing
def poolformer_resize(settings: Settings) -> Steps:
    if settings["crop_pct"] is None:
        return usual_resize(settings)
    share = crop_share("crop_pct", settings["crop_pct"])
    sides = settings.size_form("size", "short", "exact")[1]
    first, last = int(sides[0] / share), int(sides[-1] / share)
    return resize_step(settings, first if sides[0] == sides[-1] else (first, last))


@resizing
def levit_resize(settings: Settings) -> Steps:
    form, sides = settings.size_form("size", "short", "exact")
    return resize_step(settings, int(256 / 224 * sides[0])) if form == "short" else usual_resize(settings)


@resizing
def dpt_resize(settings: Settings) -> Steps:
    sizing = "least-change" if settings.flag("keep_aspect_ratio") else None
    return resize_step(settings, settings.pair("size"), sizing=sizing, multiple=settings.integer("ensure_multiple_of"))


def dpt_crop(settings: Settings) -> Steps:
    return crop(settings) if settings.on_tensors else ()


def dpt_pad(settings: Settings) -> Steps:
    multiple = settings.optional("size_divisor") if settings.flag("do_pad") else None
    return (PadToMultiple(multiple, center=True),) if multiple else ()


@resizing
def glpn_resize(settings: Settings) -> Steps:
    return resize_step(settings, None, multiple=settings.integer("size_divisor"), rounding="down")


@resizing
def sam_resize(settings: Settings) -> Steps:
    return resize_step(settings, None, max_size=settings.edge("size", "long"), sizing="scale-half-up")


def janus_resize(settings: Settings, prefix: str = "") -> Steps:
    rule: dict[str, Any] = {"sizing": "scale-half-even", "min_size": settings.integer("min_size")}
    interpolation = settings.filter(prefix + "resample").interpolation
    return (Resize(None, max_size=settings.square(prefix + "size"), interpolation=interpolation, **rule),)


janus_pad = when("do_pad", lambda settings: (PadToSquare(fill=settings.colour("background_color")),))


def mean_square(settings: Settings) -> Steps:
    return (PadToSquare(fill=settings.mean_colour()),)


@resizing
def pixtral_resize(settings: Settings) -> Steps:
    sides = settings.size_form("size", "long", "exact")[1]
    multiple = settings.pair("patch_size")
    return resize_step(settings, (sides[0], sides[-1]), sizing="shrink-floor", multiple=multiple, rounding="up")


@resizing
def apertus_resize(settings: Settings) -> Steps:
    least, most = settings.pair("size", "area")
    return resize_step(settings, None, min_pixels=least, max_pixels=most, multiple=settings.integer("spatial_factor"))


def page(settings: Settings, thumbnail_filter: Interpolation | None = None) -> Steps:
    """A page, fitted to the size in two resizes and centred on black."""
    size = settings.pair("size")
    if settings.flag("do_pad"):  # otherwise the padding can be negative
        settings.require("do_resize", True)
        settings.require("do_thumbnail", True)
    steps = resize_step(settings, min(size)) if settings.flag("do_resize") else ()
    if settings.flag("do_thumbnail"):
        steps += (Resize(size, sizing="thumbnail", interpolation=thumbnail_filter or settings.filter().interpolation),)
    return steps + ((CenterCrop(size, rounding="floor"),) if settings.flag("do_pad") else ())


def perceiver_crop(settings: Settings) -> Steps:
    if not settings.flag("do_center_crop"):
        return ()
    size, whole = settings.pair("size"), settings.pair("crop_size")
    return (CenterCropFraction((size[0] / whole[0], size[1] / whole[1]), rounding=_rounding(settings)),)


def efficientnet_values(settings: Settings) -> Steps:
    steps = rescale(settings, 1) + normalize(settings) if settings.flag("rescale_offset") else values(settings)
    if settings.flag("include_top"):
        steps += (Normalize(0, checks.per_channel("image_std", settings["image_std"]), scale=1),)
    return steps


@resizing
def sapiens_resize(settings: Settings) -> Steps:
    if not settings.flag("do_pad"):
        return usual_resize(settings)
    size = settings.pair("size")
    return resize_step(settings, size, sizing="contain-floor") + centre(settings, size)


def eomt_pad(settings: Settings) -> Steps:
    return (PadTo(settings.square("size", "both")),) if settings.flag("do_pad") else ()


@resizing
def lcnet_resize(settings: Settings) -> Steps:
    if settings["resize_short"] is None:
        return usual_resize(settings)
    short, multiple = settings.integer("resize_short"), settings.optional("size_divisor")
    return resize_step(settings, short, sizing="scale-half-even", multiple=multiple or 1, rounding="up")


@resizing
def text_detector_resize(settings: Settings) -> Steps:
    settings.require("limit_type", "max", "resize_long")
    longest = settings.integer("limit_side_len", most=settings.optional("max_side_limit") or checks.MAX_SIDE)
    rule = {"sizing": "scale-floor", "upscale": settings["limit_type"] != "max", "multiple": 32, "min_size": 32}
    return TO_FLOAT + resize_step(settings, None, max_size=longest, **rule)
