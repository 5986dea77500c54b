"""A model's JSON files: finding them, reading them, and the rule for settings that are not known."""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from pixfeed._util import checks, hub
from pixfeed._util.files import PathLike, read_text
from pixfeed._util.names import Interpolation
from pixfeed.errors import LimitError

Values = dict[str, Any]

MODEL, PREPROCESSOR, PROCESSOR = "config.json", "preprocessor_config.json", "processor_config.json"
PILLOW_FILTERS: dict[int, Interpolation] = {
    0: "nearest",
    1: "lanczos",
    2: "bilinear",
    3: "bicubic",
    4: "box",
    5: "hamming",
}

_ABOUT_PIXELS = (
    "^do_|size|resampl|interpol|filter|alias|crop|pad|scal|norm|mean|std|flip|rotat|colou?r|channel|rgb|bgr|mode$"
    "|pixel|transform|layout"
)


class ImageProcessorFiles(NamedTuple):
    stated: Values  # the image processor's settings
    whole: Values  # those of the processor that holds it
    where: str  # the file that has `stated`


class ModelFiles(hub.ModelSource):
    """Reads a model's JSON files."""

    def where(self, filename: str) -> str:
        return os.path.join(self.location, filename)

    def read(self, filename: str) -> Values | None:
        path = self.path(filename)
        return None if path is None else read_json(path, self.where(filename))

    def image_processor(self) -> ImageProcessorFiles | None:
        """As in transformers, a whole processor's file comes first."""
        whole = self.read(PROCESSOR) or {}
        if whole.get("image_processor") is not None:
            return image_processor_in(whole, self.where(PROCESSOR))
        stated = self.read(PREPROCESSOR)
        return None if stated is None else ImageProcessorFiles(stated, whole, self.where(PREPROCESSOR))


def image_processor_in(values: Mapping[str, Any], where: str) -> ImageProcessorFiles:
    """From the contents of either of transformers' files."""
    if values.get("image_processor") is None:
        return ImageProcessorFiles(dict(values), {}, where)
    with blaming(where):
        return ImageProcessorFiles(section(dict(values), "image_processor"), dict(values), where)


def read_json(path: PathLike, where: str) -> Values:
    text = read_text(path)
    with blaming(where):
        try:
            values = json.loads(text, parse_float=_whole_as_int)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"not valid JSON ({error})") from None
        if not isinstance(values, dict):
            raise ValueError(f"must hold a JSON object, got {checks.shown(values)}")
    return values


def _whole_as_int(text: str) -> float:
    """JSON has one kind of number, and some writers save a size as 32.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**31 else value


@contextlib.contextmanager
def blaming(where: str) -> Iterator[None]:
    """A value of the wrong type in a file is not the caller's TypeError."""
    try:
        yield
    except LimitError as error:
        raise LimitError(where, error.cause) from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from None


def refuse_unknown(settings: Values, known: Collection[str]) -> None:
    """An unknown setting passes only if it is off, private, or a remark: text under a name that is not about pixels."""
    unknown = [
        f"{name!r} ({checks.shown(value)})"
        for name, value in settings.items()
        if name not in known
        and not (value is None or value is False or name.startswith("_"))
        and (not isinstance(value, str) or re.search(_ABOUT_PIXELS, name.lower()))
    ]
    if unknown:
        raise ValueError(f"unknown setting that may change pixels: {', '.join(unknown)}")


def section(settings: Values, name: str) -> Values:
    """The object under `name`; an empty one if it is missing or null."""
    value = settings.get(name)
    if not isinstance(value, dict | None):
        raise ValueError(f"{name} must be a JSON object, got {checks.shown(value)}")
    return value or {}


def crop_share(name: str, value: Any) -> float:
    """The part of the resized image that a centre crop keeps. Above 1, the crop pads."""
    share = checks.number(name, value)
    if share < 1e-6:
        raise ValueError(f"{name} must be above zero, got {value}")
    return share
