"""What each of torchvision's transforms becomes, and how its masks are treated."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import pixfeed as pf
from pixfeed._util import checks
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.steps.augment.base import Warping
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Resizing

# pixfeed's step of the same name takes these transforms' settings.
_ALIKE = """
    AugMix AutoAugment CenterCrop ColorJitter ElasticTransform GaussianBlur RandAugment RandomAdjustSharpness
    RandomAffine RandomAutocontrast RandomEqualize RandomGrayscale RandomInvert RandomPerspective
    RandomPhotometricDistort RandomPosterize RandomResize RandomResizedCrop RandomRotation RandomShortestSize
    RandomZoomOut SanitizeBoundingBoxes ScaleJitter TrivialAugmentWide
"""


def _alike(chain: Chain, transform: Any, **changed: Any) -> None:
    """Only the filter, the fill and the arithmetic depend on what reaches the transform."""
    kind = getattr(pf, type(transform).__name__)
    settings = {
        each.name: getattr(transform, each.name) for each in dataclasses.fields(kind) if hasattr(transform, each.name)
    }
    if issubclass(kind, Resizing):
        settings |= {"antialias": None, **chain.resampling(transform)}
    if getattr(kind, "arithmetic", None) == "pillow":
        settings["arithmetic"] = chain.arithmetic
    if "fill" in settings:
        warps_tensor = issubclass(kind, Warping) and settings.get("arithmetic") != "pillow"
        is_unfilled = warps_tensor and chain.for_this_image(transform.fill) is None
        settings["fill"] = None if is_unfilled else chain.fill(transform)
    chain.steps.append(kind(**settings | changed))


def _noise(chain: Chain, transform: Any) -> None:
    if chain.is_pil or not (transform.clip or chain.is_float):
        raise ValueError("it needs a tensor, and without clip one of floats")
    _alike(chain, transform)


def _erasing(chain: Chain, transform: Any) -> None:
    value = "random" if transform.value is None else transform.value
    chain.erase(value, p=transform.p, scale=transform.scale, ratio=transform.ratio)


def _box_format(chain: Chain, transform: Any) -> None:
    step = pf.ConvertBoundingBoxFormat(transform.format)
    if step.format != "XYXY" or any(isinstance(each, type(step)) for each in chain.steps):
        chain.steps.append(step)


def _nested(chain: Chain, transforms: Iterable[Any]) -> list[Step]:
    branch = chain.branch(transforms)
    kept = ("is_pil", "is_float", "is_grey", "crops")
    if branch.odd_result is not None or any(getattr(branch, name) != getattr(chain, name) for name in kept):
        raise ValueError("it must not change the image's type or number of channels for only some samples")
    chain.like = branch.like
    return branch.steps


def _random_apply(chain: Chain, transform: Any) -> None:
    if steps := _nested(chain, transform.transforms):
        chain.steps.append(pf.RandomApply(steps, p=transform.p))


def _options(chain: Chain, transform: Any) -> list[list[Step]]:
    return [_nested(chain, [each]) for each in transform.transforms]


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(_ALIKE.split(), _alike),
    **dict.fromkeys(("Identity", "ClampBoundingBoxes"), lambda chain, each: None),  # a target's boxes always are
    **dict.fromkeys(("ImageClassification", "SemanticSegmentation", "ObjectDetection"), Chain.preset),
    "RandomIoUCrop": lambda chain, each: _alike(chain, each, sampler_options=each.options),
    "RandomSolarize": lambda chain, each: _alike(
        chain, each, threshold=each.threshold * (255 if chain.is_float else 1)
    ),
    "RandomHorizontalFlip": lambda chain, each: chain.steps.append(pf.RandomFlip(each.p)),
    "RandomVerticalFlip": lambda chain, each: chain.steps.append(pf.RandomFlip(each.p, direction="vertical")),
    "RandomChoice": lambda chain, each: chain.steps.append(pf.RandomChoice(_options(chain, each), p=each.p)),
    "RandomOrder": lambda chain, each: chain.steps.append(pf.RandomOrder(_options(chain, each))),
    "UniformTemporalSubsample": lambda chain, each: chain.steps.insert(0, pf.UniformClip(each.num_samples)),
    "JPEG": lambda chain, each: chain.add_on_bytes(pf.JPEG(each.quality)),
    "RandomApply": _random_apply,
    "GaussianNoise": _noise,
    "RandomErasing": _erasing,
    "ConvertBoundingBoxFormat": _box_format,
    "Resize": Chain.resize,
    "FiveCrop": Chain.five_crop,
    "TenCrop": Chain.five_crop,
    "Pad": Chain.pad,
    "RandomCrop": Chain.random_crop,
    "Grayscale": Chain.grayscale,
    "RGB": Chain.rgb,
    "ToTensor": Chain.to_tensor,
    "PILToTensor": Chain.to_tensor,
    "ToImage": Chain.to_image,
    "ToPureTensor": Chain.to_pure_tensor,
    "ToPILImage": Chain.to_pil,
    "ToDtype": Chain.to_dtype,
    "ConvertImageDtype": Chain.convert_dtype,
    "Normalize": Chain.normalize,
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
