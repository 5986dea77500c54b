"""What torchvision's and timm's augmentations become."""

import math
from typing import Any

import numpy as np

import pixfeed as pf
from pixfeed._util import checks
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.ops.effects import checked_filter
from pixfeed.steps.augment import timm_policies
from pixfeed.steps.base import Step
from pixfeed.steps.random import RandomFlip, RandomResizedCrop


def _add_on_bytes(chain: Chain, step: Step) -> None:
    if chain.is_float:
        raise ValueError("it works on 8-bit values; put it before ToTensor() or ToDtype(torch.float32)")
    chain.steps.append(step)


def alike(kind: Any, *names: str) -> Converter:
    """For a step that takes the transform's settings as they are."""

    def convert(chain: Chain, transform: Any) -> None:
        settings = {name: getattr(transform, name) for name in names}
        if getattr(kind, "arithmetic", None) == "pillow":
            settings["arithmetic"] = chain.arithmetic
        if hasattr(transform, "fill"):
            settings |= chain.warp_style(transform, settings.get("arithmetic") != "pillow")
        if "threshold" in settings and chain.is_float:
            settings["threshold"] *= 255
        chain.steps.append(kind(**settings))

    return convert


def _noise(chain: Chain, transform: Any) -> None:
    if chain.is_pil or not (transform.clip or chain.is_float):
        raise ValueError("it needs a tensor, and without clip one of floats")
    chain.steps.append(pf.GaussianNoise(transform.mean, transform.sigma, transform.clip))


def _vertical_flip(chain: Chain, transform: Any) -> None:
    chain.steps.append(RandomFlip(transform.p, direction="vertical"))


def _erase(chain: Chain, value: Any, **settings: Any) -> None:
    if not chain.is_float and isinstance(value, str):
        raise ValueError("its noise needs floats, and would wrap round on 8-bit values; put it after Normalize")
    if not chain.is_float:
        value = [math.trunc(each) for each in checks.per_channel("value", value)]
    chain.steps.append(pf.RandomErasing(value=value, **settings))


def _erasing(chain: Chain, transform: Any) -> None:
    value = "random" if transform.value is None else transform.value
    _erase(chain, value, p=transform.p, scale=transform.scale, ratio=transform.ratio)


def _timm_erasing(chain: Chain, transform: Any) -> None:
    _erase(
        chain,
        "random" if transform.per_pixel else "random-color" if transform.rand_color else 0,
        p=transform.probability,
        scale=(transform.min_area, transform.max_area),
        ratio=[round(math.exp(each), 12) for each in transform.log_aspect_ratio],
        count=(transform.min_count, transform.max_count),
    )


def _timm_crop(chain: Chain, transform: Any) -> None:
    filters = (
        transform.interpolation if isinstance(transform.interpolation, tuple | list) else [transform.interpolation]
    )
    shape = {"scale": transform.scale, "ratio": transform.ratio}
    crops = [RandomResizedCrop(transform.size, **shape, **chain.resampling(transform, each)) for each in filters]
    chain.steps.append(crops[0] if len(crops) == 1 else pf.RandomChoice(crops))


def _common(operations: Any, name: str) -> Any:
    first, *others = (getattr(operation, name) for operation in operations)
    if any(other != first for other in others):
        raise ValueError(f"its operations must share one {name}")
    return first


def _timm_style(operations: Any) -> dict[str, Any]:
    if _common(operations, "hparams").get("translate_pct", 0.45) != 0.45:
        raise ValueError("its translate_pct must be 0.45")
    settings = _common(operations, "kwargs")
    filters = settings["resample"] if isinstance(settings["resample"], tuple | list) else [settings["resample"]]
    names = sorted(checked_filter("interpolation", each) for each in filters)
    if len(names) > 1 and names != ["bicubic", "bilinear"]:
        raise ValueError(f"it must have one filter, or choose between bilinear and bicubic; got {names}")
    return {"interpolation": "random" if len(names) > 1 else names[0], "fill": settings["fillcolor"]}


def _config(head: str, **sections: tuple[float, float | None]) -> str:
    """Each section is its value, and the default at which it is left out."""
    stated = {key: value for key, (value, default) in sections.items() if value != default}
    return "-".join([head, *(key + np.format_float_positional(value, trim="-") for key, value in stated.items())])


def _timm_rand_augment(chain: Chain, transform: Any) -> None:
    operations, weights = transform.ops, transform.choice_weights
    names = tuple(operation.name for operation in operations)
    is_named = weights is None and names in (timm_policies.USUAL, timm_policies.INCREASING)
    config = _config(
        "rand",
        m=(_common(operations, "magnitude"), None),
        n=(transform.num_layers, 2),
        p=(_common(operations, "prob"), 0.5),
        mstd=(min(_common(operations, "magnitude_std"), 101), 0),
        mmax=(_common(operations, "magnitude_max") or 10, 10),
        inc=(int(is_named and names == timm_policies.INCREASING), 0),
    )
    own = None if is_named else names if weights is None else dict(zip(names, map(float, weights), strict=True))
    _add_on_bytes(chain, pf.TimmRandAugment(config, transforms=own, **_timm_style(operations)))


def _timm_auto_augment(chain: Chain, transform: Any) -> None:
    graded = {"AutoContrast": 0, "Equalize": 0, "Invert": 0}  # the rest use their magnitude
    policy = [[(op.name, op.prob, graded.get(op.name, op.magnitude)) for op in pair] for pair in transform.policy]
    names = [name for name in timm_policies.POLICIES if timm_policies.timm_policy(name) == policy]
    if not names:
        raise ValueError(f"its policy must be one of {', '.join(timm_policies.POLICIES)}")
    operations = [operation for pair in transform.policy for operation in pair]
    config = _config(names[0], mstd=(_common(operations, "magnitude_std"), 0))
    _add_on_bytes(chain, pf.TimmAutoAugment(config, **_timm_style(operations)))


CONVERTERS: dict[str, Converter] = {
    "ColorJitter": alike(pf.ColorJitter, "brightness", "contrast", "saturation", "hue"),
    "GaussianBlur": alike(pf.GaussianBlur, "kernel_size", "sigma"),
    "GaussianNoise": _noise,
    "JPEG": lambda chain, transform: _add_on_bytes(chain, pf.JPEG(transform.quality)),
    "RandomGrayscale": alike(pf.RandomGrayscale, "p"),
    "RandomInvert": alike(pf.RandomInvert, "p"),
    "RandomAutocontrast": alike(pf.RandomAutocontrast, "p"),
    "RandomEqualize": alike(pf.RandomEqualize, "p"),
    "RandomSolarize": alike(pf.RandomSolarize, "threshold", "p"),
    "RandomPosterize": alike(pf.RandomPosterize, "bits", "p"),
    "RandomAdjustSharpness": alike(pf.RandomAdjustSharpness, "sharpness_factor", "p"),
    "RandomRotation": alike(pf.RandomRotation, "degrees", "expand", "center"),
    "RandomAffine": alike(pf.RandomAffine, "degrees", "translate", "scale", "shear", "center"),
    "RandomPerspective": alike(pf.RandomPerspective, "distortion_scale", "p"),
    "ElasticTransform": alike(pf.ElasticTransform, "alpha", "sigma"),
    "AugMix": alike(pf.AugMix, "severity", "mixture_width", "chain_depth", "alpha", "all_ops"),
    "RandAugment": alike(pf.RandAugment, "num_ops", "magnitude", "num_magnitude_bins"),
    "TrivialAugmentWide": alike(pf.TrivialAugmentWide, "num_magnitude_bins"),
    "AutoAugment": alike(pf.AutoAugment, "policy"),
    "RandomVerticalFlip": _vertical_flip,
    "RandomErasing": _erasing,
    "RandomResizedCropAndInterpolation": _timm_crop,
    "timm.RandAugment": _timm_rand_augment,
    "timm.AutoAugment": _timm_auto_augment,
    "timm.RandomErasing": _timm_erasing,
}
