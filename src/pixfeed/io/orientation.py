"""EXIF orientation: finding it in metadata that may be broken, and applying it."""

import contextlib
import io
import re
import struct

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable
from pixfeed.io.ifd import Directory

ORIENTATION_TAG = 274
LARGEST_METADATA = 2**20  # bytes searched for an orientation


def valid(orientation: int) -> int:
    return orientation if 1 <= orientation <= 8 else 1


def from_metadata(exif: bytes, xmp: bytes = b"") -> int:
    """The orientation that Pillow's `exif_transpose` would apply: EXIF's, else XMP's, else 1."""
    if exif:
        with contextlib.suppress(Unreadable, struct.error):
            directory = Directory(io.BytesIO(exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")))
            if ORIENTATION_TAG in directory.entries:
                return valid(directory.integer(ORIENTATION_TAG, 1))
    match = re.search(rb'tiff:Orientation(?:="|>)(\d)', xmp) if xmp else None
    return valid(int(match[1])) if match else 1


def upright_size(height: int, width: int, orientation: int) -> tuple[int, int]:
    return (width, height) if orientation > 4 else (height, width)


def reversed_axes(orientation: int) -> tuple[bool, bool]:
    """Whether the upright image's rows, and its columns, are stored last to first."""
    return orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)


def upright(pixels: Array, orientation: int) -> Array:
    """A view of the stored pixels the right way up."""
    if orientation == 1:
        return pixels
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    rows, columns = reversed_axes(orientation)
    return pixels[:: -1 if rows else 1, :: -1 if columns else 1]
