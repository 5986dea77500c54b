"""What each torchvision transform becomes. That depends on what reaches it: a Pillow image, uint8 or floats."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pixfeed._util import checks
from pixfeed._util.names import TwoSideSizing
from pixfeed.importers.conversion import Conversion
from pixfeed.importers.settings import PILLOW_FILTERS, unit_normalize
from pixfeed.ops.conventions import resize_rule
from pixfeed.steps.augment.colour_steps import Grayscale
from pixfeed.steps.augment.warp_steps import RandomAffine, RandomRotation
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import CenterCrop, Normalize, Resize, Resizing
from pixfeed.steps.foreign import ApplyTransform
from pixfeed.steps.framing import Crop, Flip, Pad
from pixfeed.steps.random import RandomCrop, RandomFlip, RandomResizedCrop

_FLOAT32, _UINT8 = "torch.float32", "torch.uint8"
_GIVEN_PIL = "it works on tensors, but gets a Pillow image; if the transform is fed tensors, pass input='tensor'"
_GIVEN_TENSOR = "it works on Pillow images, but gets a tensor; if the transform is fed Pillow images, pass input='pil'"


@dataclass(kw_only=True)
class Chain(Conversion):
    """The steps so far, and what torchvision would hold after them. Most methods convert one transform."""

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

    def steps_of_views(self) -> list[list[Step]]:
        drawn = [step for step in self.steps if step._is_random and not isinstance(step, ApplyTransform)]
        if self.crops and drawn:
            raise ValueError(f"cannot convert {type(drawn[0]).__name__} beside crops: each view would draw for itself")
        return [
            [*self.steps[: self.crops_place], *crop, *self.steps[self.crops_place :]] for crop in self.crops or [[]]
        ]

    def keep(self, _: Any) -> None:
        pass

    def resize(self, transform: Any) -> None:
        self.steps.append(Resize(_size(transform.size), max_size=transform.max_size, **self.resampling(transform)))

    def resize_keep_ratio(self, transform: Any) -> None:
        if transform.random_scale_prob or transform.random_aspect_prob or transform.longest not in (0, 1):
            raise ValueError("it must not be random, and its longest must be 0 or 1")
        sizing: TwoSideSizing = "contain" if transform.longest else "cover"
        self.steps.append(Resize(transform.size, sizing=sizing, **self.resampling(transform)))

    def center_crop(self, transform: Any) -> None:
        self.steps.append(CenterCrop(transform.size))

    def center_crop_or_pad(self, transform: Any) -> None:
        checks.choice("padding_mode", transform.padding_mode, ("constant",))
        self.steps.append(CenterCrop(transform.size, fill=self.fill(transform)))

    def pad(self, transform: Any) -> None:
        self._pad(transform, transform.padding)

    def random_resized_crop(self, transform: Any) -> None:
        resampling = self.resampling(transform)
        self.steps.append(RandomResizedCrop(transform.size, scale=transform.scale, ratio=transform.ratio, **resampling))

    def random_crop(self, transform: Any) -> None:
        if transform.padding and self.version == "v2":
            left, right, top, bottom = transform.padding
            self._pad(transform, (left, top, right, bottom))
        elif transform.padding:
            self._pad(transform, transform.padding)
        if transform.pad_if_needed:
            checks.choice("padding_mode with pad_if_needed", transform.padding_mode, ("constant",))
            self.steps.append(RandomCrop(transform.size, pad_if_needed=True, fill=self.fill(transform)))
        else:
            self.steps.append(RandomCrop(transform.size))

    def random_flip(self, transform: Any) -> None:
        self.steps.append(RandomFlip(transform.p))

    def five_crop(self, transform: Any) -> None:
        if self.crops:
            raise ValueError("it follows another FiveCrop or TenCrop")
        self.crop_size = height, width = checks.size("size", _size(transform.size))
        across, down, corner = Flip(), Flip(direction="vertical"), Crop((0, 0, width, height))
        # A flip before and after brings any corner to the top left, and costs nothing.
        crops: list[list[Step]] = [[*flips, corner, *flips] for flips in ([], [across], [down], [across, down])]
        crops.append([CenterCrop((height, width))])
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
            self.steps.append(Grayscale(transform.num_output_channels, arithmetic=self.arithmetic))

    def rgb(self, _: Any) -> None:
        if self.is_grey:
            self.is_grey = False
            self.steps.append(Grayscale(3, arithmetic=self.arithmetic))

    def to_tensor(self, transform: Any) -> None:
        self._refuse_tensor_in_v1()
        self.maybe_to_tensor(transform)

    def maybe_to_tensor(self, _: Any) -> None:
        if self.is_pil:
            self.is_pil = self.is_array = False
            self._to_float(Normalize(arithmetic="divide"))

    def pil_to_tensor(self, _: Any) -> None:
        self._refuse_tensor_in_v1()
        self.is_pil = False

    def maybe_pil_to_tensor(self, _: Any) -> None:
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
        dtype = self._for_this_image(transform.dtype)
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

    def classification_preset(self, preset: Any) -> None:
        self.steps += [
            Resize(_size(preset.resize_size), **self.resampling(preset)),
            CenterCrop(_size(preset.crop_size)),
        ]
        self.detection_preset(preset)
        self.normalize(preset)

    def segmentation_preset(self, preset: Any) -> None:
        if preset.resize_size is not None:
            self.steps.append(Resize(_size(preset.resize_size), **self.resampling(preset)))
        self.detection_preset(preset)
        self.normalize(preset)

    def detection_preset(self, _: Any) -> None:
        self.is_pil = False
        self._to_float(Normalize(arithmetic="divide"))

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
        mode = transform.padding_mode
        self.steps.append(
            Pad(left, top, right, bottom, fill=self.fill(transform) if mode == "constant" else 0, mode=mode)
        )

    def warp_style(self, transform: Any, on_tensor: bool) -> dict[str, Any]:
        has_fill = not on_tensor or self._for_this_image(transform.fill) is not None
        return {"fill": self.fill(transform) if has_fill else None, "interpolation": transform.interpolation}

    def fill(self, transform: Any) -> tuple[float, ...]:
        fill = self._for_this_image(transform.fill)
        values = checks.per_channel("fill", 0 if fill is None else fill)
        if self.is_float:
            return values
        if not all(0 <= each < 256 for each in values):
            raise ValueError(f"fill must be from 0 to 255, got {checks.shown(fill)}")
        return tuple(map(int, values))

    def _for_this_image(self, setting: Any) -> Any:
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

    def _refuse_tensor_in_v1(self) -> None:
        if not self.is_pil and self.version == "v1":
            raise ValueError(_GIVEN_TENSOR)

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
    moves = isinstance(step, Resizing | Pad | CenterCrop | RandomCrop | RandomFlip | RandomRotation | RandomAffine)
    return (
        moves
        and getattr(step, "interpolation", "nearest") == "nearest"
        and not isinstance(getattr(step, "fill", 0), tuple)
    )


def _plain(values: Any) -> Any:
    """Statistics may be a tensor, which v2 turns into a list of tensors."""
    if isinstance(values, list | tuple):
        return [_plain(each) for each in values]
    return values.tolist() if hasattr(values, "tolist") else values


def _size(size: Any) -> Any:
    """torchvision writes one side as a list of one."""
    return size[0] if isinstance(size, list | tuple) and len(size) == 1 else size
