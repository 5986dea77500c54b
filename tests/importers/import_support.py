"""The images on which imported pipelines are compared with their libraries."""

import functools
import io

import numpy as np
from PIL import Image

from tests.support import encode, textured, to_pillow

# Odd margins on either axis, tall enough for Pillow to change its order of passes, tiny, and long and thin.
SIZES = ((123, 166), (201, 78), (64, 64), (57, 59), (5, 3), (1, 1), (24, 260))


@functools.cache
def files():
    """Encoded images: colour in every size, then grey, and each kind of transparency."""
    palette = io.BytesIO()
    to_pillow(textured(50, 71)).quantize(16).save(palette, "PNG", transparency=3)
    return (
        *(encode(textured(*size)) for size in SIZES),
        encode(textured(97, 131), "JPEG"),
        *(encode(textured(61, 83, channels)) for channels in (1, 2, 4)),
        palette.getvalue(),
    )


def opened(file):
    return Image.open(io.BytesIO(file))


def assert_equal_on_files(pipe, library, sources=None):
    """`library` takes the Pillow image as it is stored, and gives the expected tensor."""
    for file in sources or files():
        image = opened(file)
        np.testing.assert_array_equal(pipe(file), np.asarray(library(image)), f"{image}", strict=True)
