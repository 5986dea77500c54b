"""What the transforms that timm's create_transform adds to torchvision's become."""

import math
from typing import Any

import numpy as np

import pixfeed as pf
from pixfeed._util import checks
from pixfeed._util.names import TwoSideSizing
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.ops.effects import checked_filter
from pixfeed.steps.augment import timm_policies


def _resize(chain: Chain, transform: Any) -> None:
    if transform.random_scale_prob or transform.random_aspect_prob or transform.longest not in (0, 1):
        raise ValueError("it must not be random, and its longest must be 0 or 1")
    sizing: TwoSideSizing = "contain" if transform.longest else "cover"
    chain.steps.append(pf.Resize(transform.size, sizing=sizing, **chain.resampling(transform)))


def _center_crop(chain: Chain, transform: Any) -> None:
    checks.choice("padding_mode", transform.padding_mode, ("constant",))
    chain.steps.append(pf.CenterCrop(transform.size, fill=chain.fill(transform)))


def _listed(filters: Any) -> Any:
    return filters if isinstance(filters, tuple | list) else [filters]


def _erasing(chain: Chain, transform: Any) -> None:
    chain.erase(
        "random" if transform.per_pixel else "random-color" if transform.rand_color else 0,
        p=transform.probability,
        scale=(transform.min_area, transform.max_area),
        ratio=[round(math.exp(each), 12) for each in transform.log_aspect_ratio],
        count=(transform.min_count, transform.max_count),
    )


def _crop(chain: Chain, transform: Any) -> None:
    filters = _listed(transform.interpolation)
    shape = {"scale": transform.scale, "ratio": transform.ratio}
    crops = [pf.RandomResizedCrop(transform.size, **shape, **chain.resampling(transform, each)) for each in filters]
    chain.steps.append(crops[0] if len(crops) == 1 else pf.RandomChoice(crops))


def _common(operations: Any, name: str) -> Any:
    first, *others = (getattr(operation, name) for operation in operations)
    if any(other != first for other in others):
        raise ValueError(f"its operations must share one {name}")
    return first


def _style(operations: Any) -> dict[str, Any]:
    if _common(operations, "hparams").get("translate_pct", 0.45) != 0.45:
        raise ValueError("its translate_pct must be 0.45")
    settings = _common(operations, "kwargs")
    names = sorted(checked_filter("interpolation", each) for each in _listed(settings["resample"]))
    if len(names) > 1 and names != ["bicubic", "bilinear"]:
        raise ValueError(f"it must have one filter, or choose between bilinear and bicubic; got {names}")
    return {"interpolation": "random" if len(names) > 1 else names[0], "fill": settings["fillcolor"]}


def _config(head: str, **sections: tuple[float, float | None]) -> str:
    """Each section is its value, and the default at which it is left out."""
    stated = {key: value for key, (value, default) in sections.items() if value != default}
    return "-".join([head, *(key + np.format_float_positional(value, trim="-") for key, value in stated.items())])


def _rand_augment(chain: Chain, transform: Any) -> None:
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
    chain.add_on_bytes(pf.TimmRandAugment(config, transforms=own, **_style(operations)))


def _auto_augment(chain: Chain, transform: Any) -> None:
    graded = {"AutoContrast": 0, "Equalize": 0, "Invert": 0}  # the rest use their magnitude
    policy = [[(op.name, op.prob, graded.get(op.name, op.magnitude)) for op in pair] for pair in transform.policy]
    names = [name for name in timm_policies.POLICIES if timm_policies.timm_policy(name) == policy]
    if not names:
        raise ValueError(f"its policy must be one of {', '.join(timm_policies.POLICIES)}")
    operations = [operation for pair in transform.policy for operation in pair]
    config = _config(names[0], mstd=(_common(operations, "magnitude_std"), 0))
    chain.add_on_bytes(pf.TimmAutoAugment(config, **_style(operations)))


CONVERTERS: dict[str, Converter] = {
    "MaybeToTensor": Chain.to_tensor,
    "MaybePILToTensor": Chain.to_tensor,
    "ResizeKeepRatio": _resize,
    "CenterCropOrPad": _center_crop,
    "RandomResizedCropAndInterpolation": _crop,
    "timm.RandAugment": _rand_augment,
    "timm.AutoAugment": _auto_augment,
    "timm.RandomErasing": _erasing,
}
