"""Crop-and-resize, padding and cropping as modules. They hold plain settings and no parameters."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import BatchLayout, CropFill, CropInterpolation, CropLike, Layout, PadMode
from pixfeed._util.pickling import public
from pixfeed.ops import crop_sampling, padding
from pixfeed.torch.crop_resize import crop_and_resize

Shape = tuple[int | None, ...]
_LAYOUTS = ("CHW", "NCHW", "HWC", "NHWC")


@public("pixfeed.torch")
class CropAndResize(nn.Module):
    """`crop_and_resize` with fixed options. Call it with `(images, boxes, box_indices)`."""

    def __init__(
        self,
        size: int | Size,
        *,
        interpolation: CropInterpolation = "bilinear",
        fill: CropFill = 0.0,
        layout: BatchLayout = "NHWC",
        like: CropLike | None = None,
        check_boxes: bool = True,
    ) -> None:
        super().__init__()
        sampling = crop_sampling.checked_sampling(interpolation, fill, layout, like)
        self.size = checks.size("size", size)
        self.options: dict[str, Any] = {
            "interpolation": interpolation,
            "fill": "edge" if sampling.clamp else sampling.fill,
            "layout": layout,
            "like": like,
            "check_boxes": checks.flag("check_boxes", check_boxes),
        }

    def forward(self, images: Tensor, boxes: Any, box_indices: Any) -> Tensor:
        return crop_and_resize(images, boxes, box_indices, self.size, **self.options)

    def output_shape(self, images_shape: Sequence[int | None], box_count: int | None = None) -> Shape:
        """The shape of the crops. None stands for a length that is not known yet."""
        shape = checks.items("images_shape", images_shape, 4, f"four lengths in layout {self.options['layout']}")
        count = None if box_count is None else checks.integer("box_count", box_count, least=0)
        return (count, shape[1], *self.size) if self.options["layout"] == "NCHW" else (count, *self.size, shape[3])

    def extra_repr(self) -> str:
        return ", ".join([str(self.size), *(f"{name}={value!r}" for name, value in self.options.items())])


@public("pixfeed.torch")
class Pad(nn.Module):
    """`pixfeed.pad` through torch's own op. As in torch, it pads the last two axes unless `layout` says otherwise."""

    def __init__(
        self,
        left: int,
        top: int | None = None,
        right: int | None = None,
        bottom: int | None = None,
        *,
        fill: float | Sequence[float] = 0,
        mode: PadMode = "constant",
        layout: Layout | BatchLayout = "CHW",
    ) -> None:
        super().__init__()
        self.sides = padding.checked_sides(left, top, right, bottom)
        # Padding ahead of a max-pool wants an infinite fill.
        self.fill = (float(fill),) if isinstance(fill, float) else checks.per_channel("fill", fill)
        self.mode = checks.choice("mode", mode, padding.PAD_MODES)
        self.layout = checks.choice("layout", layout, _LAYOUTS)

    def forward(self, x: Tensor) -> Tensor:
        y_axis = _height_axis(_tensor(x).shape, self.layout)
        self.output_shape(x.shape)
        if y_axis == x.ndim - 2:
            return self._pad_last_axes(x)
        return self._pad_last_axes(x.movedim(-1, -3)).movedim(-3, -1).contiguous()

    def _pad_last_axes(self, x: Tensor) -> Tensor:
        if x.ndim == 2:
            return self._pad_last_axes(x[None])[0]
        left, top, right, bottom = self.sides
        if self.mode == "constant":
            return _pad_with_fill(x, (left, right, top, bottom), self.fill)
        if self.mode == "edge":
            return nn.functional.pad(x, (left, right, top, bottom), "replicate")
        height, width = x.shape[-2:]
        if self.mode == "reflect" and max(left, right) < width and max(top, bottom) < height:
            return nn.functional.pad(x, (left, right, top, bottom), "reflect")
        # torch's op has no "symmetric", and takes no border as wide as the image.
        rows = x.index_select(-2, _copied(height, top, bottom, self.mode, x.device))
        return rows.index_select(-1, _copied(width, left, right, self.mode, x.device))

    def output_shape(self, shape: Sequence[int | None]) -> Shape:
        """The shape that an input of `shape` gives. None stands for a length that is not known yet."""
        y_axis = _height_axis(shape, self.layout)
        left, top, right, bottom = self.sides
        height, width = shape[y_axis], shape[y_axis + 1]
        if height == 0 or width == 0:
            raise ValueError(f"the input must not be empty, got shape {tuple(shape)}")
        height = None if height is None else top + height + bottom
        width = None if width is None else left + width + right
        padding.check_pixel_count(1 if height is None else height, 1 if width is None else width)
        return (*shape[:y_axis], height, width, *shape[y_axis + 2 :])

    def extra_repr(self) -> str:
        fill = self.fill if len(self.fill) > 1 else self.fill[0]
        return f"{', '.join(map(str, self.sides))}, fill={fill}, mode={self.mode!r}, layout={self.layout!r}"


@public("pixfeed.torch")
class Crop(nn.Module):
    """A copy of the pixel box (x1, y1, x2, y2) of the last two axes, unless `layout` says otherwise."""

    def __init__(self, box: padding.Box, *, layout: Layout | BatchLayout = "CHW") -> None:
        super().__init__()
        self.box = padding.checked_box(box)
        self.layout = checks.choice("layout", layout, _LAYOUTS)

    def forward(self, x: Tensor) -> Tensor:
        self.output_shape(_tensor(x).shape)
        return x[padding.box_index(self.box, _height_axis(x.shape, self.layout))].clone()

    def output_shape(self, shape: Sequence[int | None]) -> Shape:
        """The shape that an input of `shape` gives. None stands for a length that is not known yet."""
        y_axis = _height_axis(shape, self.layout)
        x1, y1, x2, y2 = self.box
        height, width = shape[y_axis], shape[y_axis + 1]
        padding.check_box_inside(self.box, y2 if height is None else height, x2 if width is None else width)
        return (*shape[:y_axis], y2 - y1, x2 - x1, *shape[y_axis + 2 :])

    def extra_repr(self) -> str:
        return f"{self.box}, layout={self.layout!r}"


def _tensor(x: Any) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"the input must be a tensor, got {type(x).__name__}")
    return x


def _height_axis(shape: Sequence[int | None], layout: str) -> int:
    if len(shape) not in ((4,) if layout.startswith("N") else (2, 3, 4)):
        ranks = "4" if layout.startswith("N") else "2, 3 or 4"
        raise ValueError(f"the input must have {ranks} dimensions in layout {layout}, got shape {tuple(shape)}")
    return len(shape) - (3 if len(shape) > 2 and layout.endswith("C") else 2)


def _pad_with_fill(x: Tensor, sides: Sequence[int], fill: tuple[float, ...]) -> Tensor:
    if not x.is_floating_point() and not x.is_complex():
        least, most = (0, 1) if x.dtype == torch.bool else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        if not all(least <= value <= most and value == int(value) for value in fill):
            raise ValueError(f"fill must be a value that {x.dtype} holds, got {fill if len(fill) > 1 else fill[0]}")
    if len(fill) == 1:
        return nn.functional.pad(x, sides, value=fill[0])
    if len(fill) != x.shape[-3]:
        raise ValueError(f"fill must be one number or one for each of the {x.shape[-3]} channels, got {fill}")
    planes = [nn.functional.pad(plane, sides, value=value) for plane, value in zip(x.unbind(-3), fill, strict=True)]
    return torch.stack(planes, -3)


def _copied(length: int, before: int, after: int, mode: str, device: torch.device) -> Tensor:
    """`padding.border_indices`, in operations that torch can trace."""
    period = length if mode == "wrap" else 2 * length if mode == "symmetric" else max(2 * length - 2, 1)
    phase = torch.arange(-before, length + after, device=device) % period
    return torch.where(phase < length, phase, period - phase - int(mode == "symmetric"))
