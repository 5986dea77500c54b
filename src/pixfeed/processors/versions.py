"""Finds out where the installed transformers agrees with pixfeed. The caller has imported it."""

import base64
import functools
import io
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from pixfeed._util.checks import Size
from pixfeed.io import read

_Call = Callable[[Any], Any]

FOLLOWED = (5, 27)  # the version that the families describe
_OLDEST_SWEPT = (5, 18)
# Their rules for sizes have changed in ways that a few samples can miss.
_CHANGED = ("GraniteDocling", "MiniCPMV4_6")
_FIRST_WITH_LANCZOS = (0, 27)  # of torchvision
_ORIENTATION = 0x0112
_MARGINS = (1, 1.1, 0.9)  # a limit may fall either side of an image's size, as the sides are rounded first
_PAIRS = ((123, 167), (123, 167)), ((201, 78), (56, 56))  # of sizes: alike, and needing padding


def version(module: str = "transformers") -> tuple[int, ...]:
    return tuple(int(part) for part in sys.modules[module].__version__.split(".")[:2])


def needs_comparing(name: str, like: str, is_video: bool) -> bool:
    """Whether this class may treat RGB images unlike its family. A ValueError if comparing could not settle it."""
    is_swept = _OLDEST_SWEPT <= version() <= FOLLOWED and (
        like != "torch" or version("torchvision") >= _FIRST_WITH_LANCZOS
    )
    if (name in _CHANGED and version() < FOLLOWED) or (is_video and not (is_swept and version() == FOLLOWED)):
        raise ValueError("it does not follow this class in the installed transformers and torchvision")
    return not is_swept


def orients(fetch: Callable[[str], Any]) -> bool | None:
    """Whether this loader turns files upright. None if it reads them unlike pixfeed either way."""
    try:
        fetched = [np.asarray(fetch(base64.b64encode(data).decode())) for data in _sample_files()]
    except Exception:
        return None
    fetched = [each.transpose(1, 2, 0) if len(each) == 3 else each for each in fetched]
    for orient in True, False:
        if all(map(np.array_equal, fetched, (read(data, orient=orient, background=None) for data in _sample_files()))):
            return orient
    return None


def has_end_marker(jpeg: bytes) -> bool:
    """Whether any marker ends its last scan. pixfeed reads a file without one, and transformers may refuse it."""
    if jpeg.endswith(b"\xff\xd9"):
        return True
    return re.search(rb"\xff[^\x00\xd0-\xd7\xff]", jpeg[jpeg.rfind(b"\xff\xda") + 2 :]) is not None


def leading_orientation(file: Any) -> int | None:
    """What a file's first block of metadata says. torch's decoders look only there; others read XMP too."""
    exif = Image.Exif()
    try:
        with Image.open(file if isinstance(file, str) else io.BytesIO(file), formats=["JPEG", "PNG"]) as image:
            blocks = [data for marker, data in getattr(image, "applist", ()) if marker == "APP1"]
            exif.load(blocks[0] if blocks else image.info["exif"])
        return exif.get(_ORIENTATION)
    except Exception:  # the original loader then reads the file
        return None


@functools.cache
def _sample_files() -> list[bytes]:
    exif, files = Image.Exif(), []
    exif[_ORIENTATION] = 6
    for mode, container in ("RGB", "JPEG"), ("L", "JPEG"), ("RGBA", "PNG"), ("P", "PNG"):
        image = Image.fromarray(_noise((18, 21), 4 if mode == "RGBA" else 3)).convert(mode)
        image.save(file := io.BytesIO(), container, exif=exif, transparency=3 if mode == "P" else None)
        files.append(file.getvalue())
    return files


class Comparison:
    """Compares a processor with its original on noise, whenever a call is unlike all before it.

    Versions differ in their limits on size, which show only on images that reach them, and in how they list and pad.
    """

    def __init__(self) -> None:
        self._reached = np.zeros(8)  # the most and the least of each measure of size
        self._forms: set[tuple[Any, ...]] = set()
        self._differs = False

    def check(self, sizes: list[Size], counts: list[int] | None, returned: Any, ours: _Call, theirs: _Call) -> None:
        """`counts` has the number of images in each prompt, and `returned` is the call's return_tensors."""
        trials: list[Any] = []
        prompts = sorted({min(count, 2) for count in counts or ()})
        if (form := (returned, *prompts)) not in self._forms:
            for pair in _PAIRS:
                trials.append([list(pair[:count]) for count in prompts * 2] if prompts else list(pair))
        reached = self._reached
        for height, width in sizes:
            measures = np.array([height, width, height * width, height / width])
            if ((measures := np.append(measures, 1 / measures)) > reached).any():
                trials += [(round(height * margin), round(width * margin)) for margin in _MARGINS]
                reached = np.maximum(reached, measures)
        if self._differs or not all(_agree(_images(trial), ours, theirs) for trial in trials):
            self._differs = True
            raise ValueError(f"its results differ from those of transformers {sys.modules['transformers'].__version__}")
        self._reached = reached
        self._forms.add(form)


def _images(sizes: Any) -> Any:
    """For a size, or nested lists of them."""
    return list(map(_images, sizes)) if isinstance(sizes, list) else Image.fromarray(_noise(sizes))


def _noise(size: Size, channels: int = 3) -> Any:
    return np.random.default_rng(0).integers(0, 256, (*size, channels), np.uint8)


def _agree(images: Any, ours: _Call, theirs: _Call) -> bool:
    try:
        result = ours(images)
    except ValueError:
        return True  # such a call is left to the original
    try:
        return _alike(result, theirs(images))
    except Exception:
        return False


def _alike(ours: Any, theirs: Any) -> bool:
    if hasattr(theirs, "keys"):
        return set(ours) == set(theirs) and all(_alike(ours[key], theirs[key]) for key in ours)
    if isinstance(theirs, list | tuple):
        return isinstance(ours, list | tuple) and len(ours) == len(theirs) and all(map(_alike, ours, theirs))
    if type(ours) is not type(theirs):
        return False
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    is_same_form = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return is_same_form and (np.array_equal(ours, theirs) or np.allclose(ours, theirs, rtol=0, atol=1e-4))
