"""What the transforms of torchvision's detection and segmentation recipes become."""

from collections.abc import Iterable, Iterator
from typing import Any

from pixfeed._util import checks
from pixfeed.importers.torchvision_augment import alike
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


def _sanitize(chain: Chain, transform: Any) -> None:
    chain.steps.append(_step(transform, "min_size", "min_area"))


def _box_format(chain: Chain, transform: Any) -> None:
    step = detection.ConvertBoundingBoxFormat(transform.format)
    if step.format != "XYXY" or any(isinstance(each, type(step)) for each in chain.steps):
        chain.steps.append(step)


CONVERTERS: dict[str, Converter] = {
    "RandomShortestSize": _resizing("min_size", "max_size"),
    "RandomResize": _resizing("min_size", "max_size"),
    "ScaleJitter": _resizing("target_size", "scale_range"),
    "RandomZoomOut": _zoom_out,
    "RandomIoUCrop": _iou_crop,
    "RandomPhotometricDistort": alike(
        detection.RandomPhotometricDistort, "brightness", "contrast", "saturation", "hue", "p"
    ),
    "SanitizeBoundingBoxes": _sanitize,
    "ClampBoundingBoxes": Chain.keep,  # a target's boxes always are
    "ConvertBoundingBoxFormat": _box_format,
}


def mask_options(transforms: Iterable[Any]) -> dict[str, Any]:
    """The pipeline options that treat a target's masks as these transforms treat a tv_tensors.Mask."""
    nested = list(_with_nested(transforms))
    return {"mask_fill": _mask_fill(nested), "mask_nearest": _mask_nearest(nested)}


def _with_nested(transforms: Iterable[Any]) -> Iterator[Any]:
    for transform in transforms:
        yield transform
        if isinstance(inner := getattr(transform, "transforms", None), Iterable):
            yield from _with_nested(inner)


def _mask_fill(transforms: list[Any]) -> int | None:
    """A fill for masks alone wins over one for everything. None if the latter are colours, or disagree."""
    own, shared = set(), set()
    for transform in transforms:
        never_pads = type(transform).__name__ == "RandomCrop" and not (transform.padding or transform.pad_if_needed)
        if hasattr(transform, "fill") and not never_pads:
            fills = transform.fill if isinstance(transform.fill, dict) else {"others": transform.fill}
            own |= {fill for kind, fill in fills.items() if getattr(kind, "__name__", None) == "Mask"} - {None}
            shared.add(checks.per_channel("fill", fills.get("others") or 0))
    if len(own) > 1:
        raise ValueError(f"cannot convert several fills for masks, {sorted(own)}: a pipeline has one mask_fill")
    values = own or {value for fill in shared for value in fill} or {0}
    return int(checks.number("the fill for masks", values.pop())) if len(values) == 1 else None


def _mask_nearest(transforms: list[Any]) -> str | None:
    """v2 resizes a mask as a tensor, even beside a Pillow image. Only RandomResizedCrop ignores "nearest-exact"."""
    rules = set()
    for transform in transforms:
        kind = type(transform)
        if ".v2." in kind.__module__ and hasattr(transform, "antialias"):
            is_exact = getattr(transform.interpolation, "value", transform.interpolation) == "nearest-exact"
            rules.add("torch-exact" if is_exact and kind.__name__ != "RandomResizedCrop" else "torch")
    return min(rules, default=None)
