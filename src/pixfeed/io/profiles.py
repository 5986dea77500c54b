"""Embedded ICC colour profiles, through the Little CMS in Pillow."""

import functools
import io
from typing import TYPE_CHECKING

import numpy as np

from pixfeed._util.checks import Array

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

LARGEST_PROFILE = 2**24  # bytes; the most that a JPEG can hold
_SPACES = {b"GRAY": "L", b"RGB ": "RGB", b"CMYK": "CMYK"}


def colour_space(icc: bytes) -> str | None:
    """The Pillow mode that the profile describes."""
    return _SPACES.get(icc[16:20])


@functools.lru_cache(maxsize=8)
def description(icc: bytes) -> str | None:
    """The profile's name. None if there is no profile, or it is damaged."""
    if not icc:
        return None
    from PIL import ImageCms

    try:
        return ImageCms.getProfileDescription(ImageCms.getOpenProfile(io.BytesIO(icc))).strip() or "unnamed"
    except ImageCms.PyCMSError:
        return None


def to_srgb(pixels: Array, mode: str, icc: bytes) -> Array | None:
    """uint8 pixels in Pillow's `mode` as sRGB. None if the profile is damaged, or is for other channels."""
    from PIL import Image

    space = colour_space(icc)
    if (mode, space) == ("L", "RGB"):
        pixels, mode = pixels.repeat(3, axis=2), "RGB"
    if mode != space or (transform := _transform(icc, mode)) is None:
        return None
    picture = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    return np.asarray(transform.apply(picture))


@functools.lru_cache(maxsize=8)  # building one takes longer than applying it to a photo
def _transform(icc: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            ImageCms.getOpenProfile(io.BytesIO(icc)), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
