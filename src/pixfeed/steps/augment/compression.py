"""Steps that pass the image through a lossy codec. The core links none, so they run in Python."""

import io
from typing import Annotated, Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.io import read
from pixfeed.steps.apply import PythonStep


def checked_qualities(name: str, value: Any) -> tuple[int, int]:
    given = (value, value) if checks.is_scalar(value) else checks.items(name, value, 2, "(least, most)")
    least = checks.integer(name, given[0], least=1, most=100)
    return least, checks.integer(name, given[1], least=least, most=100)


def drawn_quality(qualities: Any, seed: int) -> int:
    least, most = qualities
    return int(least + seed % (most - least + 1))


def recompressed(image: Array, container: str, quality: int, order: Literal["RGB", "BGR"] = "RGB") -> Array:
    """For colour or grey bytes. Pillow encodes, because simplejpeg's rougher DCT gives other values than the peers'."""
    from PIL import Image

    (height, width, channels), data = image.shape, io.BytesIO()
    modes = ("RGB", order) if channels == 3 else ("L", "L")
    picture = Image.frombytes(modes[0], (width, height), np.ascontiguousarray(image).data, "raw", modes[1])
    picture.save(data, container, quality=quality)
    decoded: Array = read(data.getvalue(), mode=order if channels == 3 else "L")
    return decoded.reshape(image.shape)


class JPEG(PythonStep):
    """Compress and decompress the 8-bit image, at a `quality` of 1 to 100 or a random one from (least, most)."""

    quality: Annotated[int | tuple[int, int], checked_qualities]

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        if image.dtype != np.uint8 or image.shape[2] not in (1, 3):
            raise ValueError(f"JPEG needs RGB or grey bytes, got {checks.shown(image)}")
        return recompressed(image, "JPEG", drawn_quality(self.quality, seed)), target
