"""Parses a COCO file's annotations, in the forms that exporters write them."""

import contextlib
import json
import math
import mmap
from collections.abc import Callable, Sequence
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.datasets.annotated import outlines
from pixfeed.datasets.annotated.objects import Objects

_MOST_CATEGORY_BYTES = 1 << 24
_TAKEN = object()  # stands in the parsed file for an annotation that has gone into the arrays

Corners = tuple[float, float, float, float]


class Reader:
    """Moves each annotation into the arrays as soon as it is parsed, so that they never all exist as dicts."""

    def __init__(self, masks: bool, crowds: bool, refuse: Callable[[str, object], None]) -> None:
        self.objects = Objects()
        self.image_ids: dict[Any, int] = {}  # numbered as they are met, because "images" may come later in the file
        self.mask_sizes: dict[tuple[int, Size], str] = {}  # by that number and a size, an annotation with such runs
        self._masks, self._crowds, self._refuse = masks, crowds, refuse
        self._seen = 0
        self._boxes_only: list[tuple[int, Any]] = []  # the place and id of each annotation that has no outline

    def parse(self, text: str) -> dict[str, Any]:
        try:
            record = json.loads(text, object_hook=self._take)
        except json.JSONDecodeError as error:
            raise ValueError(f"not valid JSON: {error}") from None
        if not isinstance(record, dict) or "images" not in record:
            raise ValueError('expected a COCO annotation file: an object with "images" and "annotations"')
        annotations = record.get("annotations") or []
        if not isinstance(annotations, list):
            raise ValueError(f'"annotations" must be a list, got {checks.shown(annotations)}')
        for number, entry in enumerate(annotations):
            if entry is not _TAKEN:
                raise ValueError(
                    f'annotations[{number}] must be an object with "image_id" and "category_id", '
                    f"got {checks.shown(entry)}"
                )
        if len(annotations) != self._seen:
            raise ValueError('it has objects with "image_id" and "category_id" outside its "annotations"')
        for place in self._boxes_only if self.objects.has_outlines else ():
            self._refuse(_named(*place), outlines.BOX_AMONG_OUTLINES)
        return record

    def _take(self, entry: dict[str, Any]) -> Any:
        if "image_id" not in entry or "category_id" not in entry:
            return entry
        try:
            self._add(entry)
        except (ValueError, TypeError, OverflowError) as error:
            self._refuse(_named(self._seen, entry.get("id")), error)
        self._seen += 1
        return _TAKEN

    def _add(self, entry: dict[str, Any]) -> None:
        crowd = whole('"iscrowd"', entry.get("iscrowd") or 0)
        if crowd not in (0, 1):
            raise ValueError(f'"iscrowd" must be 0 or 1, got {checks.shown(crowd)}')
        if crowd and not self._crowds:
            return
        points = list(map(float, entry.get("keypoints") or ()))
        if len(points) % 3:
            raise ValueError(f'"keypoints" must be x, y and visibility for each point, got {len(points)} numbers')
        outline = entry.get("segmentation")
        polygons, runs = _parts(outline) if outline and (self._masks or not entry.get("bbox")) else ([], [])
        box = _corners(entry["bbox"]) if entry.get("bbox") else _bounds(polygons, runs, points)
        label = whole('"category_id"', entry["category_id"])
        image = self.image_ids.setdefault(entry["image_id"], len(self.image_ids))
        if not self._masks:
            polygons, runs = [], []
        elif not (outline or crowd) and box[0] < box[2] and box[1] < box[3]:
            self._boxes_only.append((self._seen, entry.get("id")))
        for each in runs:
            self.mask_sizes.setdefault((image, each["size"]), _named(self._seen, entry.get("id")))
        self.objects.add(image, label, box, flag=bool(crowd), polygons=polygons, run_lengths=runs, points=points)


def category_names(path: str) -> dict[int, str]:
    """By id, in order; nothing for a file of another kind. Only they are parsed, since the rest may take a minute."""
    with contextlib.suppress(OSError, ValueError, TypeError, LookupError, RecursionError), open(path, "rb") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            file.seek(data.rfind(b'"categories"'))
        text = file.read(_MOST_CATEGORY_BYTES).decode(errors="replace").partition(":")[2].lstrip()
        categories, _ = json.JSONDecoder().raw_decode(text)
        return dict(sorted((whole("id", each["id"]), str(each["name"])) for each in categories))
    return {}


def whole(name: str, value: Any) -> int:
    """Exporters write whole numbers as 3, 3.0, "3" or "3.0"."""
    number = value
    if isinstance(value, str) and (digits := value.strip().removesuffix(".0")).isdecimal():
        number = int(digits)
    if (isinstance(number, int) or (isinstance(number, float) and number.is_integer())) and abs(number) < 2**63:
        return int(number)
    raise ValueError(f"{name} must be a whole number, got {checks.shown(value)}")


def _named(place: int, annotation_id: Any) -> str:
    return f"annotations[{place}]" + ("" if annotation_id is None else f" (id {checks.shown(annotation_id)})")


def _corners(box: Any) -> Corners:
    try:
        x, y, width, height = map(float, box if isinstance(box, list) else ())
    except (TypeError, ValueError):
        raise ValueError(f'"bbox" must be [x, y, width, height], got {checks.shown(box)}') from None
    if not (math.isfinite(x + y + width + height) and width >= 0 and height >= 0):
        raise ValueError(f'"bbox" must be finite, with no negative width or height, got {checks.shown(box)}')
    return x, y, x + width, y + height


def _parts(outline: Any) -> tuple[list[list[float]], list[dict[str, Any]]]:
    """A "segmentation" as polygons and run-length masks. Polygons of fewer than three points cover nothing."""
    is_several = isinstance(outline, list) and isinstance(outline[0], list | dict) and not _are_points(outline)
    polygons, runs = [], []
    for part in outline if is_several else [outline]:
        if isinstance(part, dict):
            sides = checks.items("the size of its mask", part.get("size"), 2, "[height, width]")
            size = checks.size("the size of its mask", [whole("the size of its mask", side) for side in sides])
            runs.append({"size": size, "counts": part.get("counts")})
            continue
        if not isinstance(part, list) or (len(part) % 2 and not _are_points(part)):
            raise ValueError(f'"segmentation" must be lists of x, y, x, y ..., got {checks.shown(outline)}')
        values = [value for point in part for value in point] if _are_points(part) else part
        if len(values) >= 6:
            polygons.append(list(map(float, values)))
    return polygons, runs


def _are_points(values: list[Any]) -> bool:
    """Whether a polygon is written as [[x, y], [x, y], ...]."""
    return bool(values) and isinstance(values[0], list) and all(len(point) == 2 for point in values)


def _bounds(polygons: list[list[float]], runs: list[dict[str, Any]], points: Sequence[float]) -> Corners:
    """The box of an annotation that gives only its mask, or its keypoints."""
    values = [value for part in (*polygons, *map(outlines.run_length_bounds, runs)) for value in part]
    if not (polygons or runs or points):
        raise ValueError('it has neither a "bbox" nor a "segmentation"')
    seen = [value for start in range(0, len(points), 3) if points[start + 2] for value in points[start : start + 2]]
    values = values or seen or [0, 0]
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
