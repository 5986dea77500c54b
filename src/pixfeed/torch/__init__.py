"""Differentiable crop-and-resize, padding and cropping for PyTorch. Nothing is compiled against torch."""

from pixfeed._util import extras

extras.require("torch", "torch", "pixfeed.torch")

from pixfeed.torch.crop_resize import crop_and_resize  # noqa: E402
from pixfeed.torch.layers import Crop, CropAndResize, Pad  # noqa: E402

__all__ = ["Crop", "CropAndResize", "Pad", "crop_and_resize"]
