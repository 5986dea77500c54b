"""torchvision's transforms, told apart by the names of their classes. A subclass may do anything, so it is unknown."""

import dataclasses
import enum
import functools
from collections.abc import Iterable, Iterator
from typing import Any

from pixfeed._util import checks
from pixfeed.importers import torchvision_augment, torchvision_detection
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.steps.augment import RandomApply, RandomChoice
from pixfeed.steps.base import Step
from pixfeed.steps.recipe import Recipe

_LIBRARIES = {
    "torchvision.transforms.transforms": "v1",
    "torchvision.transforms.autoaugment": "v1",
    "torchvision.transforms._presets": "v1",
    "timm.data.transforms": "v1",
    "torch.nn.modules.container": "v1",
    "torch.nn.modules.linear": "v1",
}
_TIMMS_OWN = ("timm.data.auto_augment", "timm.data.random_erasing")  # whose names are torchvision's too
# Classes that self-supervised scripts define for themselves. Their code may be anything, so they only get a hint.
_OWN_CLASSES = {
    "GaussianBlur": "which calls Pillow's blur, write pf.GaussianBlur(None, sigma=(least, most))",
    **dict.fromkeys(("Solarize", "Solarization"), "write pf.RandomSolarize(128, p=p)"),
    **dict.fromkeys(("TwoCropsTransform", "DataAugmentationDINO"), "convert each Compose in it, and use pf.Views"),
}


def _random_apply(chain: Chain, transform: Any) -> None:
    chain.steps.append(RandomApply(_nested(chain, transform.transforms), p=transform.p))


def _random_choice(chain: Chain, transform: Any) -> None:
    chain.steps.append(RandomChoice([_nested(chain, [each]) for each in transform.transforms], p=transform.p))


# By the name of the transform's class. A family of transforms has its table in a file of its own.
_CONVERTERS: dict[str, Converter] = {
    **torchvision_augment.CONVERTERS,
    **torchvision_detection.CONVERTERS,
    "RandomApply": _random_apply,
    "RandomChoice": _random_choice,
    "Resize": Chain.resize,
    "CenterCrop": Chain.center_crop,
    "Pad": Chain.pad,
    "RandomResizedCrop": Chain.random_resized_crop,
    "RandomCrop": Chain.random_crop,
    "RandomHorizontalFlip": Chain.random_flip,
    "ToTensor": Chain.to_tensor,
    "PILToTensor": Chain.pil_to_tensor,
    "ToImage": Chain.to_image,
    "ToPureTensor": Chain.to_pure_tensor,
    "ToPILImage": Chain.to_pil,
    "ToDtype": Chain.to_dtype,
    "ConvertImageDtype": Chain.convert_dtype,
    "Normalize": Chain.normalize,
    "Identity": Chain.keep,
    "RGB": Chain.rgb,
    # What weights' .transforms() gives.
    "ImageClassification": Chain.classification_preset,
    "SemanticSegmentation": Chain.segmentation_preset,
    "ObjectDetection": Chain.detection_preset,
    # What timm's create_transform adds.
    "MaybeToTensor": Chain.maybe_to_tensor,
    "MaybePILToTensor": Chain.maybe_pil_to_tensor,
    "ResizeKeepRatio": Chain.resize_keep_ratio,
    "CenterCropOrPad": Chain.center_crop_or_pad,
}


def from_torchvision(transform: Any, *, input: str = "pil") -> Recipe:
    """Raises ValueError naming every step that has no exact counterpart."""
    chain = Chain(is_pil=checks.choice("input", input, ("pil", "tensor")) == "pil")
    if isinstance(transform, enum.Enum | functools.partial | type) or not callable(transform):
        raise TypeError(
            f"transform must be a torchvision transform or weights.transforms(), got {checks.shown(transform)}"
        )
    steps = list(_flattened(transform))
    if unknown := [(index, each) for index, step in enumerate(steps) for each in _unknown(step)]:
        raise ValueError(_refusal(unknown))
    for index, step in enumerate(steps):
        try:
            _convert(chain, step)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot convert {_label(index, step)}: {error}") from None
    channels, for_masks = "L" if chain.is_grey else "RGB", torchvision_detection.mask_options(steps)
    return Recipe(chain.steps, like=chain.like or "pillow", output_channels=channels, **for_masks)


def _convert(chain: Chain, transform: Any) -> None:
    chain.version = str(_version(transform))
    _CONVERTERS[str(_name(transform))](chain, transform)


def _nested(chain: Chain, transforms: Iterable[Any]) -> list[Step]:
    """The steps of a branch that only some samples take."""
    branch = dataclasses.replace(chain, steps=[])
    for transform in (inner for each in transforms for inner in _flattened(each)):
        try:
            _convert(branch, transform)
        except (TypeError, ValueError) as error:
            raise ValueError(f"in its {type(transform).__name__}, {error}") from None
    if (branch.is_pil, branch.is_float, branch.is_grey) != (chain.is_pil, chain.is_float, chain.is_grey):
        raise ValueError("it must not change the image's type or number of channels for only some samples")
    chain.like = branch.like
    return branch.steps


def _unknown(transform: Any) -> Iterator[Any]:
    for step in _flattened(transform):
        if _name(step) not in _CONVERTERS:
            yield step
        elif _name(step) in ("RandomApply", "RandomChoice"):
            yield from (each for inner in step.transforms for each in _unknown(inner))


def _refusal(unknown: list[tuple[int, Any]]) -> str:
    kinds = dict.fromkeys(type(each).__name__ for _, each in unknown)
    hints = "".join(f". If {kind} is the usual one, {_OWN_CLASSES[kind]}" for kind in kinds if kind in _OWN_CLASSES)
    return (
        f"cannot convert {', '.join(_label(*each) for each in unknown)}: it is not among the torchvision and timm "
        "classes that pixfeed knows. Convert the rest, and run that one as "
        f"Apply(lambda image, rng: step(image), input='pil') if it works on Pillow images{hints}"
    )


def _version(transform: Any) -> str | None:
    module = type(transform).__module__
    return "v2" if module.startswith("torchvision.transforms.v2.") else _LIBRARIES.get(module)


def _name(transform: Any) -> str | None:
    if type(transform).__module__ in _TIMMS_OWN:
        return f"timm.{type(transform).__name__}"
    return type(transform).__name__ if _version(transform) else None


def _label(index: int, transform: Any) -> str:
    return f"{getattr(transform, '__name__', type(transform).__name__)} (step {index})"


def _flattened(transform: Any) -> Iterator[Any]:
    name = _name(transform)
    if name in ("Compose", "Sequential"):
        for inner in transform.transforms if name == "Compose" else transform:
            yield from _flattened(inner)
    else:
        yield transform
