"""What the transforms of torchvision's detection and segmentation recipes become."""

from collections.abc import Iterable
from typing import Any

from pixfeed._util import checks
from pixfeed.importers.torchvision_augment import add_on_bytes
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.steps import detection


def _step(transform: Any, *names: str, **settings: Any) -> Any:
    """pixfeed's step of the same name, with the settings in `names` as they are."""
    kind = getattr(detection, type(transform).__name__)
    return kind(**{name: getattr(transform, name) for name in names}, **settings)


def _resizing(*names: str) -> Converter:
    return lambda chain, transform: chain.steps.append(_step(transform, *names, **chain.resampling(transform)))


def _zoom_out(chain: Chain, transform: Any) -> None:
    chain.steps.append(_step(transform, "side_range", "p", fill=chain.fill(transform)))


def _iou_crop(chain: Chain, transform: Any) -> None:
    names = "min_scale", "max_scale", "min_aspect_ratio", "max_aspect_ratio", "trials"
    chain.steps.append(_step(transform, *names, sampler_options=transform.options))


def _distort(chain: Chain, transform: Any) -> None:
    add_on_bytes(chain, _step(transform, "brightness", "contrast", "saturation", "hue", "p"))


def _sanitize(chain: Chain, transform: Any) -> None:
    chain.steps.append(_step(transform, "min_size", "min_area"))


def _box_format(chain: Chain, transform: Any) -> None:
    if (name := getattr(transform.format, "name", transform.format).upper()) != "XYXY":
        raise ValueError(f"a Target's boxes are XYXY, not {name}; leave it out, and see Target.to_transformers")


CONVERTERS: dict[str, Converter] = {
    "RandomShortestSize": _resizing("min_size", "max_size"),
    "RandomResize": _resizing("min_size", "max_size"),
    "ScaleJitter": _resizing("target_size", "scale_range"),
    "RandomZoomOut": _zoom_out,
    "RandomIoUCrop": _iou_crop,
    "RandomPhotometricDistort": _distort,
    "SanitizeBoundingBoxes": _sanitize,
    "ClampBoundingBoxes": Chain.keep,  # a target's boxes always are
    "ConvertBoundingBoxFormat": _box_format,
}


def mask_fill(transforms: Iterable[Any]) -> int:
    """What the transforms state as the fill for tv_tensors.Mask. A fill that is meant for everything is not taken."""
    fills = set()
    for transform in transforms:
        if isinstance(fill := getattr(transform, "fill", None), dict):
            fills |= {value for kind, value in fill.items() if getattr(kind, "__name__", None) == "Mask"} - {None}
        if isinstance(nested := getattr(transform, "transforms", None), Iterable):
            fills |= {mask_fill(nested)} - {0}
    if len(fills) > 1:
        raise ValueError(f"cannot convert several fills for masks, {sorted(fills)}: a pipeline has one mask_fill")
    return int(checks.number("the fill for masks", fills.pop())) if fills else 0
