"""A recipe under conversion. What a transform becomes depends on what it gets: Pillow, uint8 or floats."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import pixfeed as pf
from pixfeed._util import checks
from pixfeed._util.configs import PILLOW_FILTERS
from pixfeed.importers.conversion import Conversion, unit_normalize
from pixfeed.ops.conventions import resize_rule
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize, Resizing
from pixfeed.steps.foreign import ApplyTransform

_FLOAT32, _UINT8 = "torch.float32", "torch.uint8"
_GIVEN_PIL = "it works on tensors, but gets a Pillow image; if the transform is fed tensors, pass input='tensor'"
_GIVEN_TENSOR = "it works on Pillow images, but gets a tensor; if the transform is fed Pillow images, pass input='pil'"


@dataclass(kw_only=True)
class Chain(Conversion):
    """The steps so far, and what torchvision would hold after them. The first methods each convert one transform."""

    is_pil: bool
    is_array: bool = False  # a NumPy array, which ToTensor takes as it takes a Pillow image
    is_tv_image: bool = False  # v2 looks some settings up by the image's class
    is_float: bool = False
    is_grey: bool = False
    version: str = "v1"  # of the transform at hand
    odd_result: Any = None  # of a step in Python, if no native step can take it, so that the next joins that step
    like: str | None = None
    may_read_grey: bool = True
    reads_grey: bool = False
    # After a FiveCrop or TenCrop: each view's steps, where they go among the others, and how the crops are handed on.
    crops: tuple[list[Step], ...] = ()
    crops_place: int = 0
    crop_size: tuple[int, int] | None = None
    crops_come_as: Literal["tuple", "stack"] | None = None

    @property
    def arithmetic(self) -> Literal["pillow", "tensor"]:
        return "pillow" if self.is_pil else "tensor"

    def resize(self, transform: Any) -> None:
        self.steps.append(pf.Resize(_size(transform.size), max_size=transform.max_size, **self.resampling(transform)))

    def pad(self, transform: Any) -> None:
        self._pad(transform, transform.padding)

    def random_crop(self, transform: Any) -> None:
        if transform.padding and self.version == "v2":
            left, right, top, bottom = transform.padding
            self._pad(transform, (left, top, right, bottom))
        elif transform.padding:
            self._pad(transform, transform.padding)
        if transform.pad_if_needed:
            checks.choice("padding_mode with pad_if_needed", transform.padding_mode, ("constant",))
            self.steps.append(pf.RandomCrop(transform.size, pad_if_needed=True, fill=self.fill(transform)))
        else:
            self.steps.append(pf.RandomCrop(transform.size))

    def five_crop(self, transform: Any) -> None:
        if self.crops:
            raise ValueError("it follows another FiveCrop or TenCrop")
        self.crop_size = height, width = checks.size("size", _size(transform.size))
        across, down, corner = pf.Flip(), pf.Flip(direction="vertical"), pf.Crop((0, 0, width, height))
        # A flip before and after brings any corner to the top left, and costs nothing.
        crops: list[list[Step]] = [[*flips, corner, *flips] for flips in ([], [across], [down], [across, down])]
        crops.append([pf.CenterCrop((height, width))])
        if hasattr(transform, "vertical_flip"):
            crops += [[down if transform.vertical_flip else across, *crop] for crop in crops]
        self.crops, self.crops_place, self.crops_come_as = tuple(crops), len(self.steps), "tuple"

    def grayscale(self, transform: Any) -> None:
        """Reading as grey is quicker, and gives the same values if nothing has mixed pixels yet."""
        self.is_grey = transform.num_output_channels == 1
        only_picked = all(map(_only_picks, self.steps))
        if self.is_grey and self.is_pil and self.may_read_grey and only_picked:
            self.reads_grey = True
        else:
            self.steps.append(pf.Grayscale(transform.num_output_channels, arithmetic=self.arithmetic))

    def rgb(self, _: Any) -> None:
        if self.is_grey:
            self.is_grey = False
            self.steps.append(pf.Grayscale(3, arithmetic=self.arithmetic))

    def to_tensor(self, transform: Any) -> None:
        """ToTensor, PILToTensor and timm's Maybe forms of them, which like v2's pass a tensor on."""
        name = type(transform).__name__
        if not self.is_pil and self.version == "v1" and not name.startswith("Maybe"):
            raise ValueError(_GIVEN_TENSOR)
        if self.is_pil and "PIL" not in name:
            self.is_array = False
            self._to_float(Normalize(arithmetic="divide"))
        self.is_pil = False

    def to_image(self, _: Any) -> None:
        self.is_pil, self.is_array, self.is_tv_image = False, False, True

    def to_pure_tensor(self, _: Any) -> None:
        self.is_tv_image = False

    def to_pil(self, transform: Any) -> None:
        if self.is_float or transform.mode not in (None, "L" if self.is_grey else "RGB"):
            raise ValueError("it must be given uint8, and keep the image's mode")
        self.is_pil, self.is_array, self.is_tv_image = True, False, False

    def to_dtype(self, transform: Any) -> None:
        dtype = self.for_this_image(transform.dtype)
        if dtype is not None:
            self._cast(str(dtype), Normalize(scale=None if transform.scale else 1, arithmetic="multiply"))

    def convert_dtype(self, transform: Any) -> None:
        self._cast(str(transform.dtype), Normalize(arithmetic="multiply" if self.version == "v2" else "divide"))

    def normalize(self, transform: Any) -> None:
        if not self.is_float:
            raise ValueError("it needs floats; put ToTensor(), or ToImage() and ToDtype(torch.float32), before it")
        mean, std = _plain(transform.mean), _plain(transform.std)
        last = self.steps[-1] if self.steps else None
        if not isinstance(last, Normalize) or (last.mean, last.std) != (0, 1):
            self.steps.append(Normalize(mean, std, scale=1, arithmetic="divide"))
        elif last.scale is None:
            self.steps[-1] = unit_normalize(mean, std, last.arithmetic)
        else:
            self.steps[-1] = dataclasses.replace(last, mean=mean, std=std)

    def preset(self, preset: Any) -> None:
        """What weights' .transforms() gives. That for detection only makes floats."""
        if getattr(preset, "resize_size", None) is not None:
            self.steps.append(pf.Resize(_size(preset.resize_size), **self.resampling(preset)))
        if hasattr(preset, "crop_size"):
            self.steps.append(pf.CenterCrop(_size(preset.crop_size)))
        self.is_pil = False
        self._to_float(Normalize(arithmetic="divide"))
        if hasattr(preset, "mean"):
            self.normalize(preset)

    def erase(self, value: Any, **settings: Any) -> None:
        if not self.is_float and isinstance(value, str):
            raise ValueError("its noise needs floats, and would wrap round on 8-bit values; put it after Normalize")
        if not self.is_float:
            value = [math.trunc(each) for each in checks.per_channel("value", value)]
        self.steps.append(pf.RandomErasing(value=value, **settings))

    def add_on_bytes(self, step: Step) -> None:
        if self.is_float:
            raise ValueError("it works on 8-bit values; put it before ToTensor() or ToDtype(torch.float32)")
        self.steps.append(step)

    def steps_of_views(self) -> list[list[Step]]:
        drawn = [step for step in self.steps if step._is_random and not isinstance(step, ApplyTransform)]
        if self.crops and drawn:
            raise ValueError(f"cannot convert {type(drawn[0]).__name__} beside crops: each view would draw for itself")
        return [
            [*self.steps[: self.crops_place], *crop, *self.steps[self.crops_place :]] for crop in self.crops or [[]]
        ]

    def resampling(self, transform: Any, interpolation: Any = None) -> dict[str, Any]:
        mode = transform.interpolation if interpolation is None else interpolation
        name = getattr(mode, "value", mode)
        if isinstance(name, tuple | list):
            raise ValueError("its interpolation is chosen at random")
        name = PILLOW_FILTERS.get(name, name)
        if self.is_pil:  # Pillow has one nearest rule, and always antialiases
            return {"like": self._own_like("pillow"), "interpolation": name.removesuffix("-exact")}
        if name == "lanczos" and self.version == "v1":
            raise ValueError("only v2 has lanczos for tensors")
        like = "torch" if self.version == "v2" else "torch-v1"
        rule = resize_rule(like, name, bool(getattr(transform, "antialias", True)))
        return {**rule._asdict(), "like": self._own_like(like)}

    def _own_like(self, like: str) -> str | None:
        """The first resize leaves its convention to the pipeline, so that `replace(like=...)` works as on any other."""
        self.like = self.like or like
        return None if like == self.like else like

    def _pad(self, transform: Any, padding: Any) -> None:
        sides = list(padding) if isinstance(padding, list | tuple) else [padding]
        left, top, right, bottom = (sides * 4)[:4]
        fill = self.fill(transform) if transform.padding_mode == "constant" else 0
        self.steps.append(pf.Pad(left, top, right, bottom, fill=fill, mode=transform.padding_mode))

    def fill(self, transform: Any) -> tuple[float, ...]:
        fill = self.for_this_image(transform.fill)
        values = checks.per_channel("fill", 0 if fill is None else fill)
        if self.is_float:
            return values
        if not all(0 <= each < 256 for each in values):
            raise ValueError(f"fill must be from 0 to 255, got {checks.shown(fill)}")
        return tuple(map(int, values))

    def for_this_image(self, setting: Any) -> Any:
        """v2 takes a dict from classes to values, for samples that hold masks and boxes too."""
        if not isinstance(setting, dict):
            return setting
        by_name = {
            key if isinstance(key, str) else f"{key.__module__.partition('.')[0]}.{key.__name__}": value
            for key, value in setting.items()
        }
        own = "PIL.Image" if self.is_pil else "torchvision.Image" if self.is_tv_image else "torch.Tensor"
        if own not in by_name and "others" not in by_name:
            raise ValueError(f"it has a value neither for {own} nor for 'others'")
        return by_name.get(own, by_name.get("others"))

    def _cast(self, dtype: str, scaling: Normalize) -> None:
        if self.is_pil:
            raise ValueError(_GIVEN_PIL)
        if dtype == _FLOAT32:
            self._to_float(scaling)
        elif dtype != _UINT8 or self.is_float:
            raise ValueError(f"only uint8 to float32 is supported, got {dtype}; for the output, use replace(dtype=...)")

    def _to_float(self, scaling: Normalize) -> None:
        if not self.is_float:
            self.is_float = True
            self.steps.append(scaling)


Converter = Callable[[Chain, Any], None]


def _only_picks(step: Step) -> bool:
    kinds = "Pad", "CenterCrop", "RandomCrop", "RandomFlip", "RandomRotation", "RandomAffine"
    blends = getattr(step, "interpolation", "nearest") != "nearest" or isinstance(getattr(step, "fill", 0), tuple)
    return (isinstance(step, Resizing) or step._kind() in kinds) and not blends


def _plain(values: Any) -> Any:
    """Statistics may be a tensor, which v2 turns into a list of tensors."""
    if isinstance(values, list | tuple):
        return [_plain(each) for each in values]
    return values.tolist() if hasattr(values, "tolist") else values


def _size(size: Any) -> Any:
    """torchvision writes one side as a list of one."""
    return size[0] if isinstance(size, list | tuple) and len(size) == 1 else size
