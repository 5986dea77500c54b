"""Well-known recipes."""

from collections.abc import Callable

import pixfeed as pf  # which imports the rarer steps only when they are used
from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import Interpolation, Preset
from pixfeed.ops.conventions import BILINEAR
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import CenterCrop, Normalize, Resize
from pixfeed.steps.recipe import Recipe

CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
CLIP_STD = (0.26862954, 0.26130258, 0.27577711)
FITS = ("crop", "stretch", "letterbox")


def resize_and_crop(size: Size, share: float, interpolation: Interpolation = BILINEAR) -> list[Step]:
    """Shrink until a centre crop of `size` keeps `share` of the tighter side."""
    height, width = int(size[0] / share), int(size[1] / share)
    if height == width:
        return [Resize(height, interpolation=interpolation), CenterCrop(size)]
    return [Resize((height, width), sizing="cover", interpolation=interpolation), CenterCrop(size)]


def fitted(size: Size, fit: str, interpolation: Interpolation = BILINEAR) -> list[Step]:
    """The steps that bring any image to `size` in one of the usual ways."""
    if fit == "crop":
        return resize_and_crop(size, 1.0, interpolation)
    return [(Resize if fit == "stretch" else pf.Letterbox)(size, interpolation=interpolation)]


def _imagenet(size: Size) -> Recipe:
    return Recipe([*resize_and_crop(size, 0.875), Normalize(IMAGENET_MEAN, IMAGENET_STD)])


def _clip(size: Size) -> Recipe:
    return Recipe([*resize_and_crop(size, 1.0, "bicubic"), Normalize(CLIP_MEAN, CLIP_STD)])


def _inception(size: Size) -> Recipe:
    return Recipe([*resize_and_crop(size, 0.875, "bicubic"), Normalize(0.5, 0.5)])


def _yolo(size: Size) -> Recipe:
    return Recipe([pf.Letterbox(size, fill=114, scale_fill=True), Normalize()], like="opencv")


def _yolo_train(size: Size) -> Recipe:
    steps = [pf.Mosaic(max(size)), pf.YOLOAffine(size), pf.RandomHSV(), pf.RandomFlip(), Normalize()]
    return Recipe(steps, like="opencv")


def _megengine(size: Size) -> Recipe:
    normalize = Normalize((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), scale=1)
    return Recipe([Resize(size), normalize], like="stb", output_channels="BGR")


PRESETS: dict[Preset, tuple[Callable[[Size], Recipe], int]] = {
    "imagenet": (_imagenet, 224),
    "clip-openai": (_clip, 224),
    "inception": (_inception, 299),
    "yolo": (_yolo, 640),
    "yolo-train": (_yolo_train, 640),
    "megengine": (_megengine, 224),
}


def preset(name: Preset, size: int | Size | None) -> Recipe:
    make, usual_size = PRESETS[checks.choice("the preset's name", name, PRESETS)]
    return make(checks.size("size", usual_size if size is None else size))
