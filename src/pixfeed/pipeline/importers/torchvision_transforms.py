"""torchvision's transforms, told apart by the names of their classes. A subclass may do anything, so it is unknown."""

import enum
import functools
from collections.abc import Callable, Iterator
from typing import Any

from pixfeed import _checks
from pixfeed.pipeline.importers.torchvision_steps import Chain
from pixfeed.pipeline.pipeline import Pipeline

_LIBRARIES = {
    "torchvision.transforms.transforms": "v1",
    "torchvision.transforms._presets": "v1",
    "timm.data.transforms": "v1",
    "torch.nn.modules.container": "v1",
    "torch.nn.modules.linear": "v1",
}
_CONVERTERS: dict[str, Callable[[Chain, Any], None]] = {
    "Resize": Chain.resize,
    "CenterCrop": Chain.center_crop,
    "Pad": Chain.pad,
    "RandomResizedCrop": Chain.random_resized_crop,
    "RandomCrop": Chain.random_crop,
    "RandomHorizontalFlip": Chain.random_flip,
    "Grayscale": Chain.grayscale,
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


def from_torchvision(transform: Any, *, input: str = "pil") -> Pipeline:
    """Raises ValueError naming every step that has no exact counterpart."""
    chain = Chain(is_pil=_checks.choice("input", input, ("pil", "tensor")) == "pil")
    if isinstance(transform, enum.Enum | functools.partial | type) or not callable(transform):
        raise TypeError(
            f"transform must be a torchvision transform or weights.transforms(), got {_checks.shown(transform)}"
        )
    steps = list(_flattened(transform))
    unknown = [_label(index, step) for index, step in enumerate(steps) if _name(step) not in _CONVERTERS]
    if unknown:
        raise ValueError(
            f"cannot convert {', '.join(unknown)}: pixfeed has no such step. Convert the rest, and run that one as "
            "Apply(lambda image, rng: step(image), input='pil') if it works on Pillow images"
        )
    for index, step in enumerate(steps):
        chain.version = str(_version(step))
        try:
            _CONVERTERS[str(_name(step))](chain, step)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot convert {_label(index, step)}: {error}") from None
    return Pipeline(chain.steps, like=chain.like or "pillow", output_channels="L" if chain.is_grey else "RGB")


def _version(transform: Any) -> str | None:
    module = type(transform).__module__
    return "v2" if module.startswith("torchvision.transforms.v2.") else _LIBRARIES.get(module)


def _name(transform: Any) -> str | None:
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
